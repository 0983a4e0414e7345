"""Live progress on standard error: a line for each ending and, on a terminal, a bar weighted by compute."""

import sys
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

from scaleplan.experiments.sweep.rows import Row
from scaleplan.quantities import format_flops
from scaleplan.runs.ledger import SETTLED, Attempt
from scaleplan.runs.places import quoted


class Display:
    def __init__(self, shown: bool) -> None:
        self._shown, self._trouble = shown, ""
        self._bar: Any = None
        self._lines: list[str] = []
        self._wanted: set[str] = set()
        self._done, self._done_flops = 0, 0.0

    def begin(self, rows: Sequence[Row]) -> None:
        self._wanted, self._done, self._done_flops = {row.run_id for row in rows}, 0, 0.0
        if self._shown and rows and sys.stderr.isatty():
            from tqdm import tqdm

            layout = "{percentage:3.0f}%|{bar:16}| {elapsed}<{remaining} {desc}"
            total = sum(row.flops for row in rows)
            self._bar = tqdm(total=total, bar_format=layout, leave=False, smoothing=0, dynamic_ncols=True)

    def say(self, line: str) -> None:
        if self._shown:
            self._lines.append(line)

    def ended(self, attempt: Attempt) -> None:
        if attempt.status in SETTLED and attempt.run_id in self._wanted:
            self._done += 1
            self._done_flops += attempt.planned_flops
        outcome = f"loss {attempt.loss:.4f}" if attempt.status == "finished" else attempt.note
        took = "" if attempt.wall_seconds is None else f" in {clock(attempt.wall_seconds)}"
        self.say(f"[{self._done}/{len(self._wanted)}] {quoted(attempt.run)} {attempt.status}{took}: {outcome}")

    def running(self, reports: Mapping[Attempt, Mapping[str, Any]], queued: int, charged: float) -> None:
        if self._bar is None:
            return
        shares = {attempt: min(line.get("tokens", 0) / attempt.planned_tokens, 1) for attempt, line in reports.items()}
        under_way = sum(share * attempt.planned_flops for attempt, share in shares.items())
        parts = [f"{format_flops(charged)} FLOPs charged", *[f"{queued} queued"] * bool(queued)]
        for attempt, share in shares.items():
            loss = reports[attempt].get("loss")
            parts.append(f"{quoted(attempt.run)} {share:.0%}" + (f" at {loss:.4g}" if loss else ""))
        self._bar.n = min(self._done_flops + under_way, self._bar.total)
        self._bar.set_description_str(", ".join(parts))

    def flush(self, trouble: str = "") -> None:
        if trouble and trouble != self._trouble:
            self.say(trouble)
        self._trouble = trouble
        if self._lines:
            with suppress(OSError):  # a closed terminal or a full disk under the log must not end the sweep
                (self._bar.write if self._bar else print)("\n".join(self._lines), file=sys.stderr)
            self._lines.clear()

    def close(self) -> None:
        self.flush()
        if self._bar is not None:
            self._bar.close()
            self._bar = None


def clock(seconds: float) -> str:
    if seconds < 100:
        return f"{seconds:.1f} s"
    return f"{seconds / 60:.1f} min" if seconds < 6000 else f"{seconds / 3600:.1f} h"

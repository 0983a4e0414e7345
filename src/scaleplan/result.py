"""What every result can do: show itself, and turn into plain JSON."""

from dataclasses import fields
from typing import Any, ClassVar

import numpy as np


class Result:
    """A base for frozen dataclasses. Fields declared with `repr=False` are working parts, and stay out of the JSON."""

    view: ClassVar[str]
    """The module of `scaleplan.views` whose `describe` lays this result out."""

    def __str__(self) -> str:
        from scaleplan import views

        return views.as_text(self)

    def _repr_html_(self) -> str:
        from scaleplan import views

        return views.as_html(self)

    def public(self) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in fields(self) if field.repr}  # type: ignore[arg-type]

    def to_dict(self) -> dict[str, Any]:
        """What `--json` prints: the public attributes as plain values, at full precision."""
        import msgspec

        plain: dict[str, Any] = msgspec.json.decode(self.to_json())
        return plain

    def to_json(self) -> bytes:
        import msgspec

        return msgspec.json.format(msgspec.json.encode(self.public(), enc_hook=_plain))


def _plain(value: Any) -> Any:
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    raise NotImplementedError(f"{type(value).__name__} has no JSON form")

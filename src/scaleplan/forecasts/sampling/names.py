"""The headers of tables of outcomes, and of tables of strategies."""

from collections.abc import Iterable
from functools import lru_cache

from scaleplan.runs import headers

# In lower case, without separators or a leading "number of". The earlier of two wins.
_SPELLINGS = {
    "model": "model modelname modelid llm system agent policy engine",
    "problem": "problemid taskid questionid instanceid docid promptid exampleid itemid problemidx problemindex qid "
    "problem question task item example prompt id",
    "samples": "samples attempts trials generations rollouts tries totalsamples samplecount total n",
    "correct": "correct iscorrect iscorrects correctsamples correctcount passed ispassed passes pass successes success "
    "solved resolved exactmatch correctness outcome result c",
    "accuracy": "accuracy acc passrate successrate solverate passat1 pass1",
    "sample": "sample sampleid sampleidx sampleindex attempt trial completionid rollout",
    "answer": "extractedanswer predictedanswer modelanswer finalanswer prediction predicted pred answer",
    "verifier": "verifier verifierscore verifieraccepted verifierpassed accepted rewardmodelscore rmscore reward",
    "difficulty": "difficulty level difficultylevel",
    "params": "activeparams params parameters modelsize",
    "train_tokens": "traintokens trainingtokens pretrainingtokens",
    "strategy": "strategy method",
    "flops": "flops flop flopsperproblem inferenceflops compute",
    "tokens": "tokens tokensperproblem",
    "problems": "problems questions",
}
ALIASES = {name: spellings.split() for name, spellings in _SPELLINGS.items()}
BENCHMARKS = ("benchmark", "dataset", "task")
SETTINGS = (*ALIASES["model"], *BENCHMARKS, "temperature", "temp", "topp", "topk", "checkpoint", "step", "shots")
"""Samples that differ in one of these come from another model or test, and are kept apart."""
PARTS = ("subject", "category", "topic", "domain", "subset", "split")
"""Parts of a benchmark, each of which may number its problems from the start."""


def recognise(columns: Iterable[str]) -> dict[str, str]:
    """The header of each standard column that is there."""
    spelt = {spelling: header for header in reversed(list(columns)) for spelling in _spellings(header)}
    found = {name: [spelt[alias] for alias in aliases if alias in spelt] for name, aliases in ALIASES.items()}
    return {name: among[0] for name, among in found.items() if among}


def are_outcomes(names: Iterable[str]) -> bool:
    """By standard names: counts, a row for each sample, or rates with the samples that they rest on."""
    return "correct" in (has := set(names)) or ({"accuracy", "samples"} <= has and not are_strategies(has))


def are_strategies(names: Iterable[str]) -> bool:
    return {"strategy", "accuracy"} <= (has := set(names)) and not has & {"correct", "problem"}


def looks_like_outcomes(columns: Iterable[str]) -> bool:
    """Whether these headers are of a table for `sampling`, and not of training runs."""
    written = list(columns)
    found = recognise(written)
    if any(map(headers.is_loss, written)):
        return {"problem", "correct"} <= found.keys() and len(found["correct"]) > 1  # beside a loss, C is compute
    costed = are_strategies(found) and bool(found.keys() & {"flops", "tokens"})
    lists = headers.squash(found.get("correct", "")) == "iscorrects"
    return costed or lists or (are_outcomes(found) and bool(found.keys() & {"problem", "samples"}))


@lru_cache(maxsize=4096)
def _spellings(header: str) -> tuple[str, ...]:
    words = headers.words(header.partition("(")[0].partition("[")[0])
    words = words[:-1] if words[-1:] in (("%",), ("percent",)) else words
    whole, counted = "".join(words), "".join(word for word in words if word not in ("n", "num", "number", "of", "nb"))
    # `num_trials` counts samples, but `sample_number` names one.
    return whole, counted, *(whole.removeprefix(start) for start in ("num", "n") if len(whole) > 5)

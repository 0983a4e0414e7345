"""The ways of counting a model's parameters."""

from scaleplan.errors import InputError, unknown

PARAM_COUNTS = {
    "total": "all parameters, with embeddings and head",
    "with-head": "parameters with the head, without input embeddings",
    "non-embedding": "parameters without embeddings or head",
}


def agreed_count(stated: str | None, known: str | None, source: str) -> str | None:
    """The one convention of what the user `stated` and what `source` is `known` to use. Two are never mixed."""
    if stated is not None and stated not in PARAM_COUNTS:
        raise unknown("way of counting parameters called", stated, PARAM_COUNTS)
    if stated and known and stated != known:
        raise InputError(
            f"The parameter count is given as {stated}, but {source} counts {known}. A law does not carry over from "
            f"one count to another: give sizes as {known}, or fit runs that are counted as {stated}."
        )
    return stated or known

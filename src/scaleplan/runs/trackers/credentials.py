"""Keeping credentials out of whatever is made from a tracker. People do log their whole configuration."""

import os

import polars as pl

from scaleplan.runs import headers

_SECRET_WORDS = {"secret", "secrets", "password", "passwd", "pwd", "passphrase", "credential", "credentials", "apikey"}
_SECRET_WORDS |= {"auth", "authorization", "cookie", "webhook", "accesstoken", "dsn"}
_IN_TEXT = (
    r"(?i)(?<before>://)[^/\s]*(?<after>@)"
    r"|(?<name>(?:token|key|secret|password|sig|signature|credential)[\"']?\s*[=:]\s*[\"']?"
    r"|--\S*(?:token|key|password) |bearer )[^\s&\"',]+"
    r"|\b(?:hf_|sk-|wandb_v1_|gh[pos]_|github_pat_|xox[bp]-|dapi)[\w-]{20,}|\bAKIA[A-Z0-9]{16}"
)
REDACTED = "[redacted]"


def is_secret(name: str) -> bool:
    """`hub_token` and `api_key` are secrets; `tokens`, `pad_token_id` and `key_dim` are not."""
    words = headers.words(name)
    last = words[-1:] in (("token",), ("key",)) and not {"per", "n", "num"}.intersection(words[-2:-1])
    return last or bool(_SECRET_WORDS.intersection(words)) or words[-3:] == ("access", "key", "id")


def redact(text: str) -> str:
    return str(_redacted(pl.Series([text]))[0])


def without_credentials(table: pl.DataFrame) -> pl.DataFrame:
    """Drop the columns that are named as secrets, and blank out what looks like one in any other text."""
    kept = [cells for cells in table if not is_secret(cells.name) or headers.is_loss(cells.name) or _counts(cells)]
    return pl.DataFrame([_redacted(cells) if cells.dtype == pl.String else cells for cells in kept])


def _counts(cells: pl.Series) -> bool:
    return cells.dtype.is_numeric() and headers.meaning(cells.name) is not None


def _redacted(text: pl.Series) -> pl.Series:
    values = text.unique().drop_nulls()
    clean = values
    for name, secret in os.environ.items():
        if len(secret) >= 8 and is_secret(name) and name not in ("PWD", "SSH_AUTH_SOCK"):
            clean = clean.str.replace_all(secret, REDACTED, literal=True)
    clean = clean.str.replace_all(_IN_TEXT, f"${{before}}${{name}}{REDACTED}${{after}}")
    return text if clean.equals(values) else text.replace(values, clean)

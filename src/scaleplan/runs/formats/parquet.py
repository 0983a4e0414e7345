"""Parquet files."""

import polars as pl

from scaleplan.runs import limits
from scaleplan.runs.formats.content import Content
from scaleplan.runs.formats.frames import read_frame
from scaleplan.runs.sheet import Sheet


def read_parquet(content: Content) -> Sheet:
    scan = pl.scan_parquet(content.data, glob=False, hive_partitioning=False)
    limits.check_shape(content.name, scan.select(pl.len()).collect().item(), len(scan.collect_schema()))
    return read_frame(scan.collect(), content.name)

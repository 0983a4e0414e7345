"""What was collected, and what the audit will make of it."""

from scaleplan.runs.collecting import Collection
from scaleplan.runs.places import counted
from scaleplan.views.page import Page
from scaleplan.views.runs import columns


def describe(collection: Collection) -> Page:
    title = f"Collected {counted(collection.runs, 'run')} in {counted(collection.rows, 'row')} from {collection.source}"
    blocks = [columns(collection.table, collection.origins)] if collection.origins else []
    left_out = any(finding.message.startswith("Left out row") for finding in collection.findings)
    conclusion = "Rows named as left out are in the table. A fit will pass over them." if left_out else ""
    return Page(title, blocks, collection.findings, conclusion)

"""Gather the runs of W&B, MLflow, TensorBoard, Hugging Face Trainer or Lightning into one table.

examples:
  scaleplan collect logs/ -o runs.csv
  scaleplan collect wandb:team/project --column loss=eval/loss -o runs.csv
  scaleplan collect mlflow.db --checkpoints drop -o runs.csv
"""

import sys
from argparse import ArgumentParser, Namespace

from scaleplan.cli.output import add_json_option, show
from scaleplan.cli.reading import add_reading_options, reading_keywords
from scaleplan.runs.collecting import collect
from scaleplan.runs.writing import encode_table


def add_options(parser: ArgumentParser) -> None:
    parser.add_argument(
        "source", nargs="+", metavar="SOURCE", help="a folder of logs, a file, wandb:ENTITY/PROJECT or mlflow:URL"
    )
    parser.add_argument("-o", "--output", metavar="FILE", help="where to write the table (default: standard output)")
    add_json_option(parser)
    add_reading_options(parser)


def run(arguments: Namespace) -> None:
    collection = collect(arguments.source, **reading_keywords(arguments))
    if arguments.output:
        collection.save(arguments.output)
    if arguments.output or arguments.json:
        show(collection, arguments)
    else:
        sys.stdout.buffer.write(encode_table(collection.table))
        print(collection, file=sys.stderr)

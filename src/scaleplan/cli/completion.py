"""Print a script that makes your shell complete commands, options and file names.

examples:
  scaleplan completion bash > ~/.local/share/bash-completion/completions/scaleplan
  scaleplan completion zsh > ~/.zfunc/_scaleplan
  scaleplan completion fish > ~/.config/fish/completions/scaleplan.fish
"""

import re
from argparse import ArgumentParser, Namespace

import shtab

from scaleplan.cli import COMMANDS, build_parser

_PATHS = {"FILE", "SOURCE", "RUNS", "CONFIG", "OUTCOMES", "DESIGN", "PLAN [RUN]"}


def add_options(parser: ArgumentParser) -> None:
    parser.add_argument("shell", choices=("bash", "zsh", "fish"))


def run(arguments: Namespace) -> None:
    parser, commands = build_parser(COMMANDS)
    for command in commands:
        for action in command._actions:
            if action.metavar in _PATHS:
                vars(action)["complete"] = shtab.FILE
    script = shtab.complete(parser, arguments.shell)
    # shtab writes a list of files in a form that zsh takes for one file.
    print(re.sub(r'(?m)^( +")\(\*\):+', r"\1*:", script) if arguments.shell == "zsh" else script)

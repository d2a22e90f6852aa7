"""`dqdl completion`: print the code that makes a shell complete the command."""

from __future__ import annotations

import argparse

import argcomplete


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "shell",
        choices=("bash", "zsh", "fish"),
        help='in its start-up file, write eval "$(dqdl completion bash)", the same for zsh after compinit, '
        "or dqdl completion fish | source",
    )


def run(arguments: argparse.Namespace) -> int:
    print(argcomplete.shellcode(["dqdl"], shell=arguments.shell))
    return 0

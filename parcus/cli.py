"""The `parcus` command: arguments in, library calls out."""

import argparse
import sys
from collections.abc import Sequence
from pathlib import Path

from parcus import project


def main(arguments: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(prog="parcus", description="A companion to the PARCUS paper.")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    purpose = "write the notebooks, their parameters, the results and the manual into a folder"
    init = commands.add_parser("init", help=purpose, description=purpose)
    init.add_argument("folder", type=Path, help="a file that you have changed there is kept")
    init.set_defaults(run=_init)
    options = parser.parse_args(arguments)
    try:
        options.run(options)
    except (OSError, ValueError) as error:
        sys.exit(f"parcus: {error}")


def _init(options: argparse.Namespace) -> None:
    folder = options.folder.expanduser()
    written, kept = project.init(folder)
    for name in kept:
        print(f"Kept your {name}, which differs from the package's.")
    print(f"Wrote {len(written):,} files into {folder}. Start there with notebooks/00_start.ipynb.")


if __name__ == "__main__":
    main()

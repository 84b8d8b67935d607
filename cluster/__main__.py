"""With no command, runs a tour on throwaway servers. An interrupted command can be run again."""

import argparse
import sys
from pathlib import Path

import psycopg

from cluster.job import RebalanceError
from cluster.move import Shard, move
from cluster.split import split


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m cluster", description=__doc__)
    commands = parser.add_subparsers(dest="command")
    splitting = commands.add_parser("split", help="split a partition into NAME_a and NAME_b")
    moving = commands.add_parser("move", help="move a partition to another shard")
    for command in (splitting, moving):
        command.add_argument("partition")
        command.add_argument("--coordinator", required=True, metavar="DSN")
        command.add_argument("--cancel", action="store_true", help="undo it, if not yet cut over")
    splitting.add_argument("--shard", required=True, metavar="DSN")
    splitting.add_argument("--at", metavar="KEY", help="NAME_b's first key; default: the median")
    for end in ("--source", "--target"):
        moving.add_argument(end, required=True, nargs=2, metavar=("SHARD", "DSN"))
    args = parser.parse_args()

    if args.command == "split":
        split(args.coordinator, args.partition, args.shard, print, at=args.at, cancel=args.cancel)
    elif args.command == "move":
        source, target = Shard(*args.source), Shard(*args.target)
        move(args.coordinator, args.partition, source, target, print, cancel=args.cancel)
    else:
        run_tour()


def run_tour() -> None:
    # Only the tour needs the harness, so that `cluster/` alone is enough to split and move.
    sys.path.insert(0, str(Path(__file__).resolve().parent.parent / "dev"))
    from cluster.tour import tour
    from harness import HarnessError

    try:
        tour()
    except HarnessError as error:
        sys.exit(f"error: {error}")


if __name__ == "__main__":
    try:
        main()
    except (RebalanceError, psycopg.Error) as error:
        sys.exit(f"error: {error}")
    except KeyboardInterrupt:
        sys.exit(130)

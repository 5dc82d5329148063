"""Runs conformance cases and races on the port."""

import argparse
import sys
from pathlib import Path

from .files import CONFORMANCE, read, usual_schedules
from .run import run
from .scheduler import FaultError


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m kit", description=__doc__)
    own = [CONFORMANCE / "cases", CONFORMANCE / "races"]
    parser.add_argument("places", nargs="*", type=Path, default=own, help="files or folders")
    parser.add_argument("--schedules", type=int, help="how many seeded schedules for each")
    arguments = parser.parse_args()
    try:
        cases = {file: case for place in arguments.places for file, case in read(place).items()}
    except ValueError as error:
        parser.error(str(error))

    # This tier has none of the optional parts.
    able = {file: case for file, case in cases.items() if not case.get("needs")}
    failed = 0
    for file, case in able.items():
        try:
            run(case, usual_schedules(case) if arguments.schedules is None else arguments.schedules)
        except FaultError as fault:
            print(f"{file}: {fault}", file=sys.stderr)
            failed += 1
    skipped = len(cases) - len(able)
    print(f"port: {len(able) - failed} of {len(able)} pass; {skipped} more need optional parts")
    sys.exit(1 if failed or not able else 0)


if __name__ == "__main__":
    main()

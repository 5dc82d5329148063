"""Puts each fault of faults.toml into the port, and fails unless the case that it names fails."""

import importlib
import shutil
import sys
import tempfile
import tomllib
from pathlib import Path

from port.pool import Pool

from .files import CONFORMANCE, read, usual_schedules
from .run import run
from .scheduler import FaultError
from .subject import Json

HERE = Path(__file__).resolve().parents[1]


def seed(name: str, edits: list[Json], folder: Path) -> type[Pool]:
    """Imports a copy of the port with these edits, which shares the types of the real one."""
    package = name.replace("-", "_")
    copy = shutil.copytree(HERE / "port", folder / package)
    for edit in edits:
        file = copy / edit["file"]
        source = file.read_text()
        if source.count(edit["old"]) != 1:
            sys.exit(f"{name}: {edit['file']} does not have this exactly once:\n{edit['old']}")
        file.write_text(source.replace(edit["old"], edit["new"]))
    sys.modules[f"{package}.values"] = sys.modules["port.values"]
    importlib.invalidate_caches()
    faulty: type[Pool] = importlib.import_module(f"{package}.pool").Pool
    return faulty


def catches(case: Json, schedules: int, faulty: type[Pool]) -> str | None:
    try:
        run(case, schedules, faulty)
    except FaultError as fault:
        return str(fault).splitlines()[0][:110]
    return None


def main() -> None:
    faults = tomllib.loads((HERE / "faults.toml").read_text())
    missed = []
    with tempfile.TemporaryDirectory() as folder:
        sys.path.append(folder)
        for name, fault in faults.items():
            faulty = seed(name, fault["edits"], Path(folder))
            (case,) = read(CONFORMANCE / f"{fault['caught_by']}.json").values()
            verdict = catches(case, usual_schedules(case), faulty)
            print(f"{name}: {verdict or 'NOT CAUGHT'}")
            # A race goes unseen with no preemption. An edit that merely breaks the port does not.
            is_race = fault["caught_by"].startswith("races/")
            if not verdict or verdict.startswith("schedule") != is_race:
                missed.append(name)
    if missed:
        sys.exit(f"not caught as faults.toml says: {', '.join(missed)}")
    print(f"seeded: all {len(faults)} faults are caught")


if __name__ == "__main__":
    main()

"""Reads case files. `validate.py` checks their whole shape, so this checks only what may be new."""

import json
from pathlib import Path

from .subject import Json

VERSIONS = (1, 2)
CASE_SCHEDULES = 2
RACE_SCHEDULES = 100
#: The fields of a step, or of a racing thread, that this runner knows.
FIELDS = {
    *("do", "task", "by", "as", "priority", "wait_ms", "body", "ms", "then_ms", "core", "max"),
    *("allow", "capacity", "threads", "steps", "gives", "expect", "java"),
}
CONFORMANCE = Path(__file__).resolve().parents[2] / "conformance"


def read(place: Path) -> dict[Path, Json]:
    """Reads one file or a folder. Raises `ValueError`, naming the file."""
    files = sorted(place.glob("*.json")) if place.is_dir() else [place]
    if not files:
        raise ValueError(f"{place}: holds no .json file")
    return {file: _read_one(file) for file in files}


def _read_one(file: Path) -> Json:
    try:
        case = json.loads(file.read_bytes())
    except (OSError, ValueError) as error:
        raise ValueError(f"{file}: {error}") from error
    if not isinstance(case, dict) or case.get("version") not in VERSIONS:
        raise ValueError(f"{file}: is no case of a version in {VERSIONS}")
    if missing := sorted({"pool", "steps"} - case.keys()):
        raise ValueError(f"{file}: lacks {missing}")
    if not case.get("needs") and (unknown := sorted(_fields(case["steps"]) - FIELDS)):
        raise ValueError(f"{file}: this runner does not know the fields {unknown}")
    return case


def _fields(items: list[Json]) -> set[str]:
    nested = [_fields(item.get("threads", []) + item.get("steps", [])) for item in items]
    return {field for item in items for field in item}.union(*nested)


def usual_schedules(case: Json) -> int:
    has_race = any(step["do"] == "race" for step in case["steps"])
    return RACE_SCHEDULES if has_race else CASE_SCHEDULES

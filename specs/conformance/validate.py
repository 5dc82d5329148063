"""Checks case files against schema.json, naming the file and the field of each fault."""

import json
import sys
from pathlib import Path

from jsonschema import Draft202012Validator


def faults(validator: Draft202012Validator, file: str) -> list[str]:
    try:
        case = json.loads(Path(file).read_bytes())
    except (OSError, ValueError) as error:
        return [f"{file}: {error}"]
    return [f"{file}: {error.json_path}: {error.message}" for error in validator.iter_errors(case)]


schema = json.loads(Path(__file__).with_name("schema.json").read_bytes())
Draft202012Validator.check_schema(schema)
files = sys.argv[1:] or sys.exit("usage: validate.py CASE...")
found = [fault for file in files for fault in faults(Draft202012Validator(schema), file)]
if found:
    sys.exit("\n".join(found))
print(f"schema: {len(files)} cases are valid")

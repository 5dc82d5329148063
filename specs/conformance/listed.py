"""Checks that ../java.md lists every case with a `difference`, and no other."""

import json
import re
import sys
from fnmatch import filter as matching
from pathlib import Path

here = Path(__file__).parent
cases = {file.stem: json.loads(file.read_bytes()) for file in here.glob("cases/*.json")}
differing = {name for name, case in cases.items() if "difference" in case}

rows = [line.split("|") for line in (here.parent / "java.md").read_text().splitlines()]
patterns = [it for row in rows if len(row) == 6 for it in re.findall("`(.+?)`", row[4])]
listed = {name for pattern in patterns for name in matching(differing, pattern)}

faults = [f"java.md does not list the case {name}" for name in sorted(differing - listed)]
faults += [f"java.md: no case {it} differs" for it in patterns if not matching(differing, it)]
if faults:
    sys.exit("\n".join(faults))
print(f"java.md: lists all {len(differing)} cases that differ")

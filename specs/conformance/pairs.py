"""Writes a race for each pair of operations in each scene.

These state little of their own: the rules that hold in every case judge them.
"""

import json
import sys
from collections.abc import Iterator
from itertools import combinations_with_replacement
from pathlib import Path
from typing import Any

Json = dict[str, Any]

KEEP_ALIVE_MS = 10
LONG_MS = 1000
ADMISSIONS = ["ok", "full", "shut_down", "no_thread"]
JOINS = ["value", "cancelled", "not_held"]
#: The operations that the task `a` makes, and those that are done to it.
BY_A = ("follow-up", "fork", "inner-scope", "inner-group")
ON_A = ("release", "panic", "interrupt")


def do(verb: str, **fields: object) -> Json:
    return {"do": verb, **fields}


def hold(*tasks: str) -> list[Json]:
    return [do("submit" if task == "a" else "execute", task=task) for task in tasks]


def brief(verb: str, task: str) -> Json:
    return do(verb, task=task, body="return", gives=ADMISSIONS)


ONE: Json = {"core": 1, "max": 1, "queue_capacity": 1}
ELASTIC: Json = {"core": 0, "max": 2, "queue_capacity": 0}

# Where a scene holds a task, that is `a`.
SCENES: dict[str, tuple[Json, list[Json]]] = {
    "empty": (ONE, []),
    "idle": (ELASTIC, [do("execute", task="done", body="return")]),
    "busy": (ELASTIC, hold("a")),
    "busy-without-handle": (ELASTIC, [do("execute", task="a")]),
    "full": (ONE, hold("a", "b")),
    "evicting": (ONE | {"when_full": "discard_oldest"}, hold("a", "b")),
    "blocked": (ONE | {"when_full": "block"}, hold("a", "b", "c")),
    "above-max": (ELASTIC, [*hold("a", "b"), do("resize", core=0, max=1)]),
    "draining": (ONE | {"core": 2, "max": 2}, [*hold("a", "b"), do("detach")]),
}


def operations(task: str) -> dict[str, list[Json]]:
    """What one thread may do, with `task` as the name of the task that it submits."""
    submit, join = brief("submit", task), do("join", task=task, gives=JOINS)
    pair = {"tasks": [f"{task}1", f"{task}2"], "body": "return"}
    scope = do("scope", **pair, gives=ADMISSIONS)
    group = do("group", **pair, gives=[*ADMISSIONS, "cancelled", "interrupted"])
    within = do("shutdown_within", ms=0, then_ms=LONG_MS, gives=["ok", "interrupted"])
    return {
        "execute": [brief("execute", task)],
        "join": [submit, join],
        "cancel": [submit, do("cancel", task=task, gives=[True, False, "not_held"])],
        "wait": [brief("execute", task) | {"priority": 1, "wait_ms": KEEP_ALIVE_MS}],
        "scope": [scope],
        "group": [group],
        "follow-up": [brief("execute", task)],
        "fork": [submit, join],
        "inner-scope": [scope],
        "inner-group": [group],
        "interrupt": [do("cancel", task="a", gives=[False])],
        "release": [do("release", task="a")],
        "panic": [do("panic", task="a")],
        "expire": [do("advance", ms=KEEP_ALIVE_MS)],
        "refuse": [do("refuse_threads"), brief("execute", task)],
        "grow": [do("resize", core=3, max=3), do("prestart")],
        "shrink": [do("resize", core=0, max=1), do("set_queue_capacity", capacity=0)],
        "idle": [do("wait_idle", ms=LONG_MS)],
        "shutdown": [do("shutdown"), do("await_termination", ms=LONG_MS)],
        "stop": [do("shutdown_now"), do("await_termination", ms=LONG_MS)],
        "within": [within],
        "drop": [do("drop", gives=["ok", "not_held"])],
    }


def thread(operation: str, name: str) -> Json:
    by = {"by": "a"} if operation in BY_A else {}
    return {**by, "as": name, "steps": operations(name)[operation]}


def races() -> Iterator[tuple[str, Json]]:
    for scene, (pool, setup) in SCENES.items():
        held = [step["task"] for step in setup if "task" in step and "body" not in step]
        for first, second in combinations_with_replacement(operations("x"), 2):
            on_a = [it for it in (first, second) if it in BY_A + ON_A]
            if on_a and (not held or on_a == [first, first] or {first, second} <= {*BY_A}):
                continue
            if "interrupt" in on_a and setup[0]["do"] != "submit":
                continue
            ending: Json = {"active": 0, "queued": 0}
            # The join of a task that a stop has returned waits for whoever holds the job.
            if first != "join" or second not in ("stop", "within"):
                ending["calls"] = {"x": "ok", "y": "ok"}
            releases = [{"steps": [do("release", task=task)]} for task in held]
            steps = [
                *setup,
                do("race", threads=[thread(first, "x"), thread(second, "y")]),
                do("race", threads=releases, expect=ending),
            ]
            yield (
                f"{scene}-{first}-{second}",
                {
                    "version": 2,
                    "about": f"`{first}` races with `{second}` in the scene `{scene}`.",
                    "needs": [f"{it}s" for it in ("scope", "group") if it in first + second],
                    "pool": pool | {"keep_alive_ms": KEEP_ALIVE_MS},
                    "steps": steps,
                },
            )


def main() -> None:
    if len(sys.argv) != 2:
        sys.exit("usage: pairs.py FOLDER")
    folder = Path(sys.argv[1])
    folder.mkdir(parents=True, exist_ok=True)
    written = dict(races())
    for name, race in written.items():
        (folder / f"{name}.json").write_text(json.dumps(race, indent=1) + "\n")
    print(f"pairs: wrote {len(written)} races")


if __name__ == "__main__":
    main()

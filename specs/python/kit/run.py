"""Takes the steps of one case, and compares what is seen with what the case expects."""

import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial

from port.pool import Pool

from .judge import Judge, ensure
from .scheduler import FaultError, Scheduler
from .subject import Json, Result, Subject

#: Longer than any wait that a case can ask for.
LONGEST_MS = 2**32


@contextmanager
def at(place: str) -> Iterator[None]:
    try:
        yield
    except FaultError as fault:
        raise FaultError(f"{place}: {fault}") from None


def run(case: Json, schedules: int, make_pool: type[Pool] = Pool) -> None:
    """Runs the case with no preemption, and then under so many seeded schedules."""
    Run(case, None, make_pool).take_steps()
    for seed in range(schedules):
        with at(f"schedule {seed}"):
            Run(case, seed, make_pool).take_steps()


def compare(expected: Json, seen: Json, path: str) -> None:
    for name, value in expected.items():
        if isinstance(value, dict):
            compare(value, seen.get(name, {}), f"{path}.{name}")
        else:
            # As JSON, since Python takes `True` and 1 to be equal.
            wanted, found = json.dumps(value), json.dumps(seen.get(name))
            ensure(wanted == found, f"{path}.{name}: expected {wanted}, found {found}")


def may_give(step: Json, result: Result) -> bool:
    if "gives" in step:
        return json.dumps(result) in map(json.dumps, step["gives"])
    return not isinstance(result, str) or result in ("ok", "value")


class Run:
    def __init__(self, case: Json, seed: int | None, make_pool: type[Pool]) -> None:
        self._steps = case["steps"]
        self._scheduler = Scheduler(seed)
        self._subject = Subject(make_pool, case["pool"], self._scheduler)
        self._judge = Judge(self._subject, case["pool"]["max"])
        #: What each call has given so far, by its `as` or else by its place in the case.
        self._calls: dict[str, Result] = {}

    def take_steps(self) -> None:
        for index, step in enumerate(self._steps):
            place = f"steps[{index}]"
            with at(place):
                seen = self._step(step, place)
                self._judge.rest(seen)
            compare(step.get("expect", {}), seen, f"{place}.expect")
        with at("after the last step"):
            self._finish()

    def _step(self, step: Json, place: str) -> Json:
        name = step.get("as", place)
        self._calls[name] = "ok"
        unnamed = []
        match step["do"]:
            case "advance":
                self._scheduler.advance(step["ms"])
            case "release" | "panic" if not self._subject.record(step["task"]).held:
                self._calls[name] = "not_held"
            case "race":
                for index, thread in enumerate(step["threads"]):
                    label = f"threads[{index}]"
                    unnamed += [] if "as" in thread else [label]
                    self._start(thread, label, partial(self._race, thread, label))
            case _:
                self._start(step, place, partial(self._act, step, step.get("by")))
        self._scheduler.settle()
        for record in self._subject.records.values():
            if record.held:
                record.orders.append(partial(self._subject.look_for_interrupt, record))
        self._scheduler.settle()
        for label in unnamed:
            ensure(self._calls[label] == "ok", f"{label} is {self._calls[label]}")
        return self._subject.observe() | {"result": self._calls[name], "calls": self._calls}

    def _start(self, caller: Json, place: str, work: Callable[[], Result]) -> None:
        """Has `work` done by the task that `by` names, or else by a new thread."""
        name = caller.get("as", place)

        def main() -> None:
            try:
                self._calls[name] = work()
            except FaultError as fault:
                self._scheduler.report(str(fault))
            except Exception as error:
                # The pool would take it for the task's own panic.
                self._scheduler.report(f"the call raised {error!r}")

        self._calls[name] = "blocked"
        if "by" not in caller:
            self._scheduler.start(main)
        elif (record := self._subject.record(caller["by"])).held:
            record.orders.append(main)
        else:
            self._calls[name] = "not_held"

    def _race(self, thread: Json, label: str) -> Result:
        for index, step in enumerate(thread["steps"]):
            self._scheduler.preempt()
            result = self._act(step, thread.get("by"))
            ensure(may_give(step, result), f"{label}.steps[{index}] gave {json.dumps(result)}")
        return "ok"

    def _act(self, step: Json, by: str | None) -> Result:
        """Takes a step on this thread, without waiting for rest."""
        match step["do"]:
            case "advance":
                self._scheduler.jump(step["ms"])
            case "refuse_threads" | "allow_threads" as verb:
                self._scheduler.refuses_threads = verb == "refuse_threads"
            case "wake_spuriously":
                self._scheduler.jolts += 1
            case "release" | "panic" as verb:
                self._subject.record(step["task"]).end(verb)
            case _:
                return self._judge.call(step, by)
        return "ok"

    def _finish(self) -> None:
        """Shuts down, ends every task, and lets every timed wait run out."""
        records = self._subject.records
        self._start({}, "end", partial(self._act, {"do": "shutdown"}, None))
        for record in records.values():
            record.end("release")
        # Twice, since a `shutdown_within` whose time runs out returns tasks and waits again.
        for _ in range(2):
            self._scheduler.advance(LONGEST_MS)
            for name in records:
                self._subject.call({"do": "drop_returned", "task": name})
        self._scheduler.settle()
        self._judge.end(self._subject.observe())

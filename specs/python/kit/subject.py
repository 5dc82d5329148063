"""The pool under test and the tasks that a case gives it. Only this file knows the port's API."""

import math
from collections import Counter, deque
from collections.abc import Callable
from dataclasses import asdict, dataclass, field
from typing import Any

from port.pool import Pool
from port.values import CancelledError, OwnWorkerError, RejectedError, Settings, Stage, Task

from .scheduler import Scheduler, Thread

Json = dict[str, Any]
Result = str | bool | int | list[str]

#: The port's name for each field of a case's `pool`, where the two differ.
SETTINGS = {"queue_capacity": "capacity", "keep_alive_ms": "keep_alive"}


class OrderedError(Exception):
    """The panic that a case orders."""


@dataclass
class Record:
    """What has become of one task. The scheduler runs one thread at a time, so it needs no lock."""

    task: Task | None = None
    caller: Thread | None = None
    #: `blocked`, `waiting`, `refused` or `returned`.
    admission: str = "blocked"
    #: How far the body got.
    progress: str | None = None
    runs: int = 0
    has_handle: bool = False
    #: Whether a join has given *cancelled*, as it may on a worker for a task that was returned.
    given_up: bool = False
    saw_interrupt: bool = False
    #: Whether the case has done something that may drop or interrupt this task in particular.
    targeted: bool = False
    held: bool = False
    orders: deque[Callable[[], None]] = field(default_factory=deque)

    def status(self) -> str:
        dropped = self.task is not None and self.task.stage is Stage.CANCELLED
        return self.progress or (
            "dropped" if dropped and self.admission == "waiting" else self.admission
        )

    def resolution(self) -> str:
        if self.given_up:
            return "cancelled"
        if self.task is not None and self.task.stage is Stage.ENDED:
            return "value" if self.task.error is None else "panicked"
        return "cancelled" if self.task and self.task.stage is Stage.CANCELLED else "pending"

    def end(self, how: str) -> None:
        """Has the task end as soon as it can, even if it has yet to start."""

        def order() -> None:
            self.progress = "panicked" if how == "panic" else "finished"
            if how == "panic":
                raise OrderedError

        self.orders.append(order)


class Subject:
    def __init__(self, make_pool: type[Pool], pool: Json, scheduler: Scheduler) -> None:
        def hook(name: str) -> Callable[[], None]:
            def call() -> None:
                scheduler.preempt()
                self.hooks[name] += 1
                if name == pool.get("panicking_hook"):
                    raise OrderedError

            return call

        fields: Json = {"keep_alive": 60_000}
        fields |= {SETTINGS.get(key, key): pool[key] for key in pool if key != "panicking_hook"}
        settings = Settings(
            **fields,
            before_task=hook("before"),
            after_task=hook("after"),
            on_terminated=hook("terminated"),
        )
        self.scheduler = scheduler
        self.pool = make_pool(settings, scheduler)
        self.hooks: Counter[str] = Counter()
        self.records: dict[str, Record] = {}
        self.owned = True

    def record(self, name: str) -> Record:
        return self.records.setdefault(name, Record())

    def look_for_interrupt(self, record: Record) -> None:
        record.saw_interrupt |= self.pool.interrupted()

    def _body(self, record: Record) -> None:
        record.runs += 1
        on_caller = record.caller is self.scheduler.current
        running = record.progress = "running_on_caller" if on_caller else "running"
        self.look_for_interrupt(record)
        while record.progress == running:
            record.held = True
            self.scheduler.wait_for(lambda: bool(record.orders))
            record.held = False
            record.orders.popleft()()

    def call(self, step: Json) -> Result:
        try:
            result = self._call_on_task(step) if "task" in step else self._call_on_pool(step)
        except OrderedError:
            return "panicked"
        except CancelledError:
            self.record(step["task"]).given_up = True
            return "cancelled"
        except OwnWorkerError:
            return "own_worker"
        return "ok" if result is None else result

    def _submit(self, step: Json, record: Record) -> Result | None:
        if "body" in step:
            record.end(step["body"])
        keeps_handle = step["do"] == "submit"
        record.caller = self.scheduler.current
        record.task = Task(lambda: self._body(record), step.get("priority", 0), keeps_handle)
        try:
            self.pool.submit(record.task, step.get("wait_ms"))
        except RejectedError as refusal:
            record.admission = "refused"
            return refusal.reason
        # A stop may have returned the task before its submission did.
        if record.admission == "blocked":
            record.admission = "waiting"
        record.has_handle = keeps_handle
        return None

    def _call_on_task(self, step: Json) -> Result | None:
        record = self.record(step["task"])
        match step["do"], record.task:
            case "execute" | "submit", _:
                return self._submit(step, record)
            case "join", Task() as task if record.has_handle:
                self.pool.join(task)
                return "value"
            case "cancel", Task() as task if record.has_handle:
                record.targeted = True
                return self.pool.cancel(task)
            case "run_returned", Task() as task if record.admission == "returned":
                record.admission, record.caller = "waiting", self.scheduler.current
                self.pool.run_returned(task)
            case "drop_returned", Task() as task if record.admission == "returned":
                record.admission = "waiting"
                self.pool.cancel(task)
            case "join" | "cancel" | "run_returned" | "drop_returned", _:
                return "not_held"
            case unknown, _:
                raise NotImplementedError(f"there is no step `{unknown}`")
        return None

    def _call_on_pool(self, step: Json) -> Result | None:
        pool = self.pool
        match step["do"]:
            case "sleep":
                return "ok" if pool.sleep(step["ms"]) else "interrupted"
            case "prestart":
                return pool.prestart()
            case "resize":
                try:
                    pool.configure(core=step["core"], max=step["max"])
                except ValueError:
                    return "invalid"
            case "set_keep_alive":
                pool.configure(keep_alive=step["ms"])
            case "set_core_timeout":
                pool.configure(core_timeout=step["allow"])
            case "set_queue_capacity":
                pool.configure(capacity=math.inf if step["capacity"] is None else step["capacity"])
            case "shutdown":
                pool.shutdown()
            case "shutdown_now":
                return self._receive(pool.shutdown_now())
            case "shutdown_within":
                outcome, returned = pool.shutdown_within(step["ms"], step["then_ms"])
                self._receive(returned)
                return "ok" if outcome == "drained" else outcome
            case "drop" | "detach" if not self.owned:
                return "not_held"
            case "drop":
                with pool:
                    self.owned = False
            case "detach":
                self.owned = False
                pool.detach()
            case "wait_idle":
                return "ok" if pool.wait_idle(step.get("ms", 0)) else "timed_out"
            case "await_termination":
                return "ok" if pool.await_termination(step.get("ms", 0)) else "timed_out"
            case unknown:
                raise NotImplementedError(f"there is no step `{unknown}`")
        return None

    def _receive(self, tasks: list[Task]) -> list[str]:
        names = {record.task: name for name, record in self.records.items()}
        for task in tasks:
            record = self.records[names[task]]
            record.admission, record.targeted = "returned", True
        return [names[task] for task in tasks]

    def observe(self) -> Json:
        records = {name: it for name, it in sorted(self.records.items()) if it.task}
        return {
            "state": self.pool.state().name.lower(),
            **asdict(self.pool.stats()),
            "spawned": self.scheduler.spawned,
            **{f"{hook}_hooks": self.hooks[hook] for hook in ("before", "after", "terminated")},
            "interrupted": [name for name, it in records.items() if it.saw_interrupt],
            "tasks": {name: it.status() for name, it in records.items()},
            "handles": {name: it.resolution() for name, it in records.items() if it.has_handle},
        }

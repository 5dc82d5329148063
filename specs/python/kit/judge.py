"""The rules that hold in every case and under every schedule, judged from outside the pool."""

from collections import Counter

from .scheduler import FaultError
from .subject import Json, Result, Subject

#: The handle of a task that has come to this end.
RESOLUTIONS = {"finished": "value", "panicked": "panicked", "dropped": "cancelled"}


def ensure(holds: object, fault: str) -> None:
    if not holds:
        raise FaultError(fault)


class Judge:
    def __init__(self, subject: Subject, highest_max: int) -> None:
        self._subject = subject
        self._highest_max = highest_max
        self._may_stop = False
        self._gave_up = False
        self._never_run: list[str] = []

    def call(self, step: Json, by: str | None) -> Result:
        """Makes a call, and judges what it claims at the moment when it returns."""
        self._highest_max = max(self._highest_max, step.get("max", 0))
        self._may_stop |= step["do"] in ("shutdown_now", "shutdown_within")
        accepted, drop_waits = self._unfinished(), by is None and not self._gave_up
        result = self._subject.call(step)
        match step["do"], result:
            case "await_termination" | "shutdown_within", "ok" | "interrupted":
                self._termination()
            case "drop", "ok" if drop_waits:
                self._termination()
            case "shutdown_within", "timed_out":
                self._gave_up = True
            case "wait_idle", "ok":
                left = accepted & self._unfinished()
                if self._may_stop:
                    # A stop hands the waiting tasks back only after the pool has let go of them.
                    left = {name for name in left if self._subject.records[name].progress}
                ensure(not left, f"`wait_idle` succeeded before {sorted(left)} ended")
            case "join", "value" | "panicked":
                status = self._subject.records[step["task"]].status()
                ensure(RESOLUTIONS.get(status) == result, f"G7: the joined task is {status}")
            case "cancel", True:
                self._never_run.append(step["task"])
        return result

    def _unfinished(self) -> set[str]:
        records = self._subject.records.items()
        return {name for name, it in records if it.status() in ("waiting", "running")}

    def _termination(self) -> None:
        threads = self._subject.scheduler.alive(workers=True)
        hooks = self._subject.hooks["terminated"]
        ensure(threads == 0, f"G5: {threads} threads outlive termination")
        ensure(hooks == 1, f"G5: the terminated hook ran {hooks} times")

    def rest(self, seen: Json) -> None:
        unexplained = 0
        for name, status in seen["tasks"].items():
            record = self._subject.records[name]
            barred = record.admission in ("refused", "returned") or name in self._never_run
            ensure(record.runs <= (not barred), f"G1: `{name}` ran once too often")
            may_see = record.targeted or self._may_stop
            ensure(may_see or not record.saw_interrupt, f"G6: nobody interrupted `{name}`")
            must_see = seen["state"] == "stop" and status == "running" and record.held
            ensure(record.saw_interrupt or not must_see, f"G6: `{name}` does not see the stop")
            is_job = status == "returned" or (record.given_up and self._may_stop)
            if record.has_handle and not is_job:
                handle = seen["handles"][name]
                fits = handle == RESOLUTIONS.get(status, "pending")
                ensure(fits, f"G7: `{name}` is {status}, and its handle {handle}")
            unexplained += status == "dropped" and not record.targeted

        count, queued, threads = Counter(seen["tasks"].values()), seen["queued"], seen["threads"]
        is_open = seen["state"] in ("running", "shutdown")
        workers = self._subject.scheduler.alive(workers=True)
        for holds, fault in [
            (unexplained <= seen["discarded"], "G1: a task is lost"),
            (seen["largest"] <= self._highest_max, "G2: there were more workers than max"),
            (queued == 0 or threads > 0, "G3: a task waits with no worker"),
            (queued == 0 or seen["active"] == threads, "G4: a task waits beside an idle worker"),
            (is_open or queued == 0, "G5: a stopped pool has a queue"),
            (threads == workers, "G12: `threads` is not the number of threads"),
            (not is_open or queued == count["waiting"], "G12: `queued` is wrong"),
            (seen["completed"] == seen["after_hooks"], "G12: `completed` is wrong"),
            (seen["rejected"] == count["refused"], "G12: `rejected` is wrong"),
            (seen["discarded"] <= count["dropped"], "G12: `discarded` is too high"),
        ]:
            if not holds:
                raise FaultError(f"{fault}: {seen}")

    def end(self, seen: Json) -> None:
        """After a shutdown and the end of every task, nothing may be left."""
        self.rest(seen)
        self._termination()
        callers = self._subject.scheduler.alive(workers=False)
        ensure(callers == 0, f"{callers} calls never return")
        ensure(not self._unfinished(), f"G1: {sorted(self._unfinished())} never end")
        ensure("pending" not in seen["handles"].values(), "G7: a handle never resolves")
        ensure(seen["state"] == "terminated", f"G5: the state is {seen['state']}")

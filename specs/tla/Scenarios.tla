----------------------------- MODULE Scenarios -----------------------------
(* What the pool's users and the system do in each configuration. Callers    *)
(* run at the same time, and each makes its calls in order. Wherever a       *)
(* worker may time out it can do so at any moment, and so can any wake-up.   *)
EXTENDS Guarantees

Submit(k) == [call |-> "execute", task |-> k, whenFull |-> "refuse", scoped |-> FALSE]
SubmitOrBlock(k) == [Submit(k) EXCEPT !.whenFull = "block"]
SubmitOrWait(k) == [Submit(k) EXCEPT !.whenFull = "wait"]
SubmitOrEvict(k) == [Submit(k) EXCEPT !.whenFull = "evict"]
SubmitInScope(k) == [Submit(k) EXCEPT !.scoped = TRUE]
Later(k) == [call |-> "defer", task |-> k, scoped |-> FALSE]
Due(k) == [call |-> "release", task |-> k]
DropOf(k) == [call |-> "drop", task |-> k]
Within(k) == [call |-> "within", task |-> k]
CancelOf(k) == [call |-> "cancel", task |-> k]
Set(changes) == [call |-> "configure", changes |-> changes]
Prestart == [call |-> "prestart"]
Gently == [call |-> "shutdown", strict |-> TRUE]
Drain == [call |-> "shutdown", strict |-> FALSE]
Now == [call |-> "shutdownNow"]

Sized(core, max, capacity) ==
    [core |-> core, max |-> max, capacity |-> capacity, growth |-> "auto",
     coreTimeout |-> FALSE, expires |-> TRUE]

(* refusals: how many spawns the system may refuse, at any moment.            *)
(* panics:   the tasks that may panic and so end their worker.                *)
(* joins:    the tasks that any running task may join.                        *)
Calm(settings, callers) ==
    [settings |-> settings, callers |-> callers, refusals |-> 0, panics |-> {}, joins |-> {}]

Refusing(n, scenario) == [scenario EXCEPT !.refusals = n]
Panicking(tasks, scenario) == [scenario EXCEPT !.panics = tasks]
Joining(tasks, scenario) == [scenario EXCEPT !.joins = tasks]

-----------------------------------------------------------------------------
(* Two submitters race for the core slot, the queue and the slot beyond. *)
Admit == Calm(Sized(1, 2, 1), << <<Submit(1), Submit(3)>>, <<Submit(2)>> >>)

(* Two submitters race for the only slot. *)
OneSlot == Calm(Sized(1, 1, 0), << <<Submit(1)>>, <<Submit(2)>> >>)

(* The pool may be empty at any moment, and then be refused its threads. *)
Refusals == Refusing(2, Calm(Sized(0, 2, Unbounded), << <<Submit(1)>>, <<Submit(2)>> >>))

(* One worker may time out while the slot of another is only reserved. *)
Expiry == Refusing(1, Calm(Sized(1, 2, 0), << <<Submit(1), Submit(2), Submit(3)>> >>))

(* Submissions race workers that start without a task. *)
Prestarted == Refusing(1, Calm(Sized(2, 2, 0), << <<Prestart>>, <<Submit(1), Submit(2)>> >>))

(* Two idle workers, and tasks faster than they wake. *)
Relayed == Calm(Sized(2, 2, Unbounded), << <<Prestart, Submit(1), Submit(2)>> >>)

Graceful == Refusing(1, Calm(Sized(1, 2, 0), << <<Submit(1)>>, <<Submit(2)>>, <<Gently>> >>))

(* A task queues behind a reserved slot, and the pool shuts down before that slot is filled. *)
ClosedOnASlot ==
    Calm([Sized(2, 2, Unbounded) EXCEPT !.expires = FALSE],
         << <<Submit(1), Submit(2)>>, <<Submit(3), Gently>> >>)

Abrupt == Calm(Sized(2, 2, 1), << <<Submit(1), Submit(2), Submit(3)>>, <<Now>> >>)

BothShutdowns ==
    Refusing(1, Calm(Sized(1, 1, 1), << <<Submit(1), Submit(2)>>, <<Gently>>, <<Now>> >>))

Panics ==
    Panicking({1, 2}, Refusing(1, Calm(Sized(1, 1, 1), << <<Submit(1), Submit(2)>>, <<Gently>> >>)))

PanicAndStop == Panicking({1}, Calm(Sized(1, 1, 1), << <<Submit(1), Submit(2)>>, <<Now>> >>))

Raised ==
    Calm(Sized(1, 1, 2), << <<Submit(1), Submit(2), Submit(3)>>, <<Set([core |-> 2, max |-> 2])>> >>)

Lowered ==
    Calm(Sized(2, 2, 1), << <<Submit(1), Submit(2), Submit(3)>>, <<Set([core |-> 1, max |-> 1])>> >>)

CoreTimeout ==
    Calm(Sized(1, 1, 1), << <<Submit(1), Submit(2)>>, <<Set([coreTimeout |-> TRUE])>> >>)

(* Two blocked submitters, whose only worker may time out and not come back. *)
Blocking ==
    Refusing(1, Calm(Sized(0, 1, 0), << <<Submit(1), SubmitOrBlock(2)>>, <<SubmitOrBlock(3)>> >>))

(* A blocked submitter may give up just as it is promised a place. *)
Handover ==
    Calm(Sized(1, 1, 0), << <<Submit(1), SubmitOrWait(2)>>, <<SubmitOrBlock(3)>> >>)

BlockedAtShutdown ==
    Calm(Sized(1, 1, 0), << <<Submit(1), SubmitOrBlock(2)>>, <<SubmitOrBlock(3)>>, <<Gently>> >>)

(* Waiting tasks are evicted, cancelled and joined. *)
Withdrawals ==
    Joining({2, 3}, Calm(Sized(1, 1, 1), << <<Submit(1), Submit(2), SubmitOrEvict(3)>>,
                                            <<SubmitOrBlock(4)>>, <<CancelOf(2)>> >>))

ThreeWorkers == Calm(Sized(1, 3, Unbounded), << <<Submit(1), Submit(2)>>, <<Submit(3)>> >>)

ThreeWorkersStopped ==
    Calm(Sized(3, 3, Unbounded), << <<Submit(1), Submit(2), Submit(3), Now>> >>)

(* A worker is replaced while max is lowered beneath it. *)
PanicAndResize ==
    Panicking({1}, Calm(Sized(2, 2, 1),
        << <<Submit(1), Submit(2), Set([core |-> 1, max |-> 1])>> >>))

(* Workers are added for a backlog while the pool shuts down. *)
RaisedAtShutdown ==
    Refusing(1, Calm(Sized(1, 1, 1),
        << <<Submit(1), Submit(2), Gently>>, <<Set([core |-> 2, max |-> 2])>> >>))

(* The queue's bound changes under a blocked submitter. *)
Unbinding ==
    Calm(Sized(1, 1, 0), << <<Submit(1), SubmitOrBlock(2)>>, <<Set([capacity |-> Unbounded])>> >>)

(* A task submits another while the pool drains, and a second worker may sleep until both end. *)
Drained ==
    Refusing(1, Calm(Sized(2, 2, Unbounded), << <<Submit(1), Drain>>, <<Within(1), Submit(2)>> >>))

(* After shutdown() only the scoped task is a follow-up. It has one of its own. *)
ScopeAtShutdown ==
    Calm(Sized(1, 1, 1), << <<Submit(1), Gently>>, <<Within(1), SubmitInScope(2), Submit(3)>>,
                            <<Within(2), SubmitInScope(4)>> >>)

(* A stop overtakes a drain, and the worker that a follow-up is adding. *)
DrainStopped ==
    Calm(Sized(1, 2, Unbounded), << <<Submit(1), Drain, Now>>, <<Within(1), Submit(2)>> >>)

(* The first deferred task of an empty pool races a shutdown and a refused spawn. *)
DeferredAtShutdown == Refusing(1, Calm(Sized(0, 1, 0), << <<Later(1), Due(1)>>, <<Gently>> >>))

(* The last worker stays for a task that is then given up, while another worker comes and goes. *)
DeferredDropped == Calm(Sized(0, 2, 0), << <<Later(1), DropOf(1)>>, <<Submit(2), Submit(3)>> >>)

DeferredStopped == Panicking({1}, Calm(Sized(0, 1, 1),
    << <<Later(1), Later(2), Due(1), Due(2)>>, <<Drain, Now>> >>))

(* Two tasks fall due at once behind a busy worker, and both choose the last core slot. *)
DueTogetherUpTo(max) ==
    Calm([Sized(2, max, Unbounded) EXCEPT !.expires = FALSE],
         << <<Submit(1)>>, <<Within(1), Later(2), Later(3), Due(2)>>, <<Within(1), Due(3)>> >>)

DueTogether == DueTogetherUpTo(2)

(* With a third worker to be had. It is too large to search whole, so only a flawed rule uses it. *)
DueTogetherBelowMax == DueTogetherUpTo(3)
=============================================================================

------------------------------ MODULE Control ------------------------------
(* The setters, both shutdowns, the sweep over the workers that all three  *)
(* make, and try_terminate.                                                *)
EXTENDS Workers

Configure(t) ==
    /\ Goto(t, "beginSweep")
    /\ \E s \in {Call(t).changes @@ books.settings} :
         /\ books' = [books EXCEPT !.settings = s, !.line = {}]
         /\ ghost' = [ghost EXCEPT !.highest = Greater(@, s.max)]
         /\ Log(t, "Configure", [step |-> "Configured", core |-> s.core, max |-> s.max])
    /\ asleep' = asleep \ Blocked
    /\ UNCHANGED <<ctl, roster, lock>>

(* The state moves under the queue lock, so no task is queued after it has. *)
Close(t, state) ==
    /\ ctl' = [ctl EXCEPT !.state = Greater(@, state)]
    /\ asleep' = asleep \ (Blocked \union AwaitingSpawn)
    /\ Goto(t, "beginSweep")
    /\ UNCHANGED <<roster, lock>>

ShutDown(t) ==
    /\ Close(t, Shutdown)
    /\ books' = [books EXCEPT !.line = {}]
    /\ UNCHANGED ghost
    /\ Log(t, "ShutDown", [step |-> "Advanced", to |-> "Shutdown"])

ShutDownNow(t) ==
    /\ Close(t, Stop)
    /\ books' = [books EXCEPT !.line = {}, !.queue = <<>>]
    /\ ghost' = [Told(ghost, Range(books.queue), "returned") EXCEPT !.returned = @ \o books.queue]
    /\ Log(t, "ShutDownNow", [step |-> "Advanced", to |-> "Stop"])

-----------------------------------------------------------------------------
(* t holds the main lock for as long as `rest` is not empty. *)
SweepOn(t, rest) ==
    /\ roster' = [roster EXCEPT !.holder = IF rest = {} THEN None ELSE t]
    /\ Become(t, [Blank EXCEPT !.calls = thread[t].calls, !.sweep = rest,
                               !.pc = IF rest # {} THEN "sweep"
                                      ELSE IF Call(t).call = "configure" THEN "survey"
                                      ELSE "tryTerminate",
                               !.goal = "backlog", !.then = "return"])
    /\ ghost' = [ghost EXCEPT !.stopped = @ \/ (rest = {} /\ Call(t).call = "shutdownNow")]

ToSweep == roster.members

BeginSweep(t) ==
    /\ UNCHANGED <<ctl, books, lock, asleep>>
    /\ roster.holder = None
    /\ SweepOn(t, ToSweep)
    /\ Silent(t, "BeginSweep")

InterruptIdle(t, w) ==
    /\ lock' = [lock EXCEPT ![w].interrupted = TRUE]
    /\ asleep' = asleep \ {w}
    /\ Log(t, "InterruptIdle", [step |-> "TryLockWon", worker |-> w])

SkipBusy(t, w) ==
    /\ UNCHANGED <<lock, asleep>>
    /\ Log(t, "SkipBusy", [step |-> "TryLockLost", worker |-> w])

(* try_lock, interrupt and unlock are one compare-and-swap. *)
TryLock(t, w) ==
    /\ UNCHANGED <<ctl, books>>
    /\ SweepOn(t, thread[t].sweep \ {w})
    /\ IF lock[w].held = "idle" THEN InterruptIdle(t, w) ELSE SkipBusy(t, w)

InterruptBusy(t, w) ==
    /\ lock' = [lock EXCEPT ![w].interrupted = TRUE]
    /\ Log(t, "InterruptBusy", [step |-> "Interrupted", worker |-> w])

SkipIdle(t) == UNCHANGED lock /\ Silent(t, "SkipIdle")

(* shutdown_now tries each worker as a busy one first, and then as an idle one. *)
TryInterrupt(t, w) ==
    /\ thread' = [thread EXCEPT ![t].pc = "tryLock", ![t].child = w]
    /\ UNCHANGED <<ctl, books, roster, asleep, ghost>>
    /\ IF lock[w].held = "busy" /\ ~lock[w].interrupted THEN InterruptBusy(t, w) ELSE SkipIdle(t)

Sweep(t) ==
    \E w \in thread[t].sweep :
        IF Call(t).call = "shutdownNow" THEN TryInterrupt(t, w) ELSE TryLock(t, w)

-----------------------------------------------------------------------------
(* The winner runs the terminated hook, with no lock held. *)
Tidy(t) ==
    /\ ctl' = [ctl EXCEPT !.state = Tidying]
    /\ ghost' = [ghost EXCEPT !.hooks = @ + 1]
    /\ Goto(t, "terminate")
    /\ Log(t, "Tidy", [step |-> "Advanced", to |-> "Tidying"])

NotYet(t) == Become(t, Resumed(thread[t])) /\ UNCHANGED <<ctl, ghost>> /\ Silent(t, "NotYet")

(* By G3 no task waits when the count is 0, so the queue needs no look. *)
Deserted == ctl.count = 0 /\ roster.members = {}

TryTerminate(t) ==
    /\ UNCHANGED <<books, roster, lock, asleep>>
    /\ roster.holder = None
    /\ IF ctl.state \in {Shutdown, Stop} /\ Deserted THEN Tidy(t) ELSE NotYet(t)

Terminate(t) ==
    /\ ctl' = [ctl EXCEPT !.state = Terminated]
    /\ Become(t, Resumed(thread[t]))
    /\ UNCHANGED <<books, roster, lock, asleep, ghost>>
    /\ Log(t, "Terminate", [step |-> "Advanced", to |-> "Terminated"])
=============================================================================

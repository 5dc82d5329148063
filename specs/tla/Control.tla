------------------------------ MODULE Control ------------------------------
(* The setters, both shutdowns, the sweep over the workers that all three  *)
(* make, and try_terminate.                                                *)
EXTENDS Workers

Configure(t) ==
    /\ Goto(t, "beginSweep")
    /\ \E s \in {Call(t).changes @@ books.settings} :
         /\ books' = [PromiseAll(books) EXCEPT !.settings = s]
         /\ ghost' = [ghost EXCEPT !.highest = Greater(@, s.max)]
         /\ Log(t, "Configure")
    /\ asleep' = asleep \ Blocked
    /\ UNCHANGED <<ctl, roster, lock>>

(* The state moves under the queue lock, so every later verdict sees it. *)
Close(t, state) ==
    /\ ctl' = [ctl EXCEPT !.state = Greater(@, state)]
    /\ asleep' = asleep \ (Blocked \union AwaitingSpawn)
    /\ Goto(t, "beginSweep")
    /\ UNCHANGED <<roster, lock>>

ShutDown(t) ==
    /\ Close(t, Shutdown)
    /\ books' = [PromiseAll(books) EXCEPT !.strict = @ \/ Call(t).strict]
    /\ UNCHANGED ghost
    /\ Log(t, "ShutDown")

ShutDownNow(t) ==
    /\ Close(t, Stop)
    /\ books' = [PromiseAll(books) EXCEPT !.queue = <<>>, !.deferred = 0]
    /\ ghost' = [Told(ghost, Range(books.queue), "returned") EXCEPT !.returned = @ \o books.queue]
    /\ Log(t, "ShutDownNow")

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
    /\ Log(t, "BeginSweep")

InterruptIdle(t, w) ==
    /\ lock' = [lock EXCEPT ![w].interrupted = TRUE]
    /\ asleep' = asleep \ {w}
    /\ Log(t, "InterruptIdle")

SkipBusy(t, w) ==
    /\ UNCHANGED <<lock, asleep>>
    /\ Log(t, "SkipBusy")

(* try_lock, interrupt and unlock are one compare-and-swap. *)
TryLock(t, w) ==
    /\ UNCHANGED <<ctl, books>>
    /\ SweepOn(t, thread[t].sweep \ {w})
    /\ IF lock[w].held = "idle" THEN InterruptIdle(t, w) ELSE SkipBusy(t, w)

InterruptBusy(t, w) ==
    /\ lock' = [lock EXCEPT ![w].interrupted = TRUE]
    /\ Log(t, "InterruptBusy")

SkipIdle(t) == UNCHANGED lock /\ Log(t, "SkipIdle")

(* shutdown_now tries each worker as a busy one first, and then as an idle one. *)
TryInterrupt(t, w) ==
    /\ thread' = [thread EXCEPT ![t].pc = "tryLock", ![t].child = w]
    /\ UNCHANGED <<ctl, books, roster, asleep, ghost>>
    /\ IF lock[w].held = "busy" THEN InterruptBusy(t, w) ELSE SkipIdle(t)

Sweep(t) ==
    \E w \in thread[t].sweep :
        IF Call(t).call = "shutdownNow" THEN TryInterrupt(t, w) ELSE TryLock(t, w)

-----------------------------------------------------------------------------
(* The winner runs the terminated hook, with no lock held. *)
Tidy(t) ==
    /\ ctl' = [ctl EXCEPT !.state = Tidying]
    /\ ghost' = [ghost EXCEPT !.hooks = @ + 1]
    /\ Goto(t, "terminate")
    /\ Log(t, "Tidy")

NotYet(t) == Become(t, Resumed(thread[t])) /\ UNCHANGED <<ctl, ghost>> /\ Log(t, "NotYet")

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
    /\ Log(t, "Terminate")
=============================================================================

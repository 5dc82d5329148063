----------------------------- MODULE AddWorker -----------------------------
(* add_worker: reserve a slot, register, start the thread, and roll back   *)
(* if that fails. Also the end of a worker's record.                       *)
EXTENDS Admission

Cleared(me) ==
    [me EXCEPT !.seen = <<>>, !.limit = 0, !.latest = Running, !.child = None, !.then = "none"]

(* G4: tasks may have queued while threads were refused, so a submitter looks for a backlog. *)
Surveying(me) == [Cleared(me) EXCEPT !.pc = "survey", !.goal = "backlog", !.refused = FALSE]

(* G4: other releases may have chosen the same slot. *)
Released(me) == Surveying(me)

Ensuring(me) == [Cleared(me) EXCEPT !.pc = "ensureWorker", !.goal = "none"]

Added(me) ==
    IF me.goal = "replace" THEN [Blank EXCEPT !.pc = "replaced"]
    ELSE IF me.goal = "ensure" THEN Ensuring(me)
    ELSE IF me.goal = "release" THEN Released(me)
    ELSE IF me.goal = "prestart" THEN [Cleared(me) EXCEPT !.pc = "survey", !.added = @ + 1]
    ELSE Surveying(me)

(* G3: a worker that cannot be replaced stays. *)
NotReplaced == [Blank EXCEPT !.pc = "next"]

NotAdded(me) ==
    IF me.goal = "replace" THEN NotReplaced
    ELSE IF me.goal = "ensure" THEN Ensuring(me)
    ELSE IF me.goal = "release" THEN Released(me)
    ELSE IF me.goal = "task" THEN [Cleared(me) EXCEPT !.pc = "execute", !.goal = "none"]
    ELSE Returned(me)

Resumed(me) ==
    CASE me.then = "added"    -> Added(me)
      [] me.then = "notAdded" -> NotAdded(me)
      [] me.then = "return"   -> Returned(me)
      [] me.then = "exit"     -> Blank

HasBacklog == Load(books) > books.started + SpareSpawns

(* With core time-out on, workers may leave as fast as prestart adds them. *)
WantsWorker(me) == IF me.goal = "prestart" THEN me.added < books.settings.core ELSE HasBacklog

(* Decides under the queue lock whether to add a worker without a task. *)
(* After Shutdown, that is only for tasks that wait. *)
Survey(t) ==
    LET me == thread[t]
        limit == IF me.goal = "prestart" THEN books.settings.core ELSE EagerLimit(books.settings)
    IN  /\ Become(t, IF WantsWorker(me)
                     THEN [me EXCEPT !.pc = "reserve", !.limit = limit,
                                     !.latest = IF HasBacklog THEN Shutdown ELSE Running,
                                     !.seen = <<ctl.state, ctl.count>>]
                     ELSE Returned(me))
        /\ UNCHANGED <<ctl, books, roster, lock, asleep, ghost>>
        /\ Log(t, "Survey")

-----------------------------------------------------------------------------
Decline(t) ==
    /\ Become(t, NotAdded(thread[t]))
    /\ UNCHANGED ctl
    /\ Log(t, "Decline")

LoseRace(t) ==
    /\ thread' = [thread EXCEPT ![t].seen = <<ctl.state, ctl.count>>]
    /\ UNCHANGED ctl
    /\ Log(t, "LoseRace")

Reserve(t) ==
    /\ ctl' = [ctl EXCEPT !.count = @ + 1]
    /\ Become(t, [Cleared(thread[t]) EXCEPT !.pc = "register"])
    /\ Log(t, "Reserve")

CasSucceeds(me) == me.seen = <<ctl.state, ctl.count>>

(* One turn of the compare-and-swap loop, with no lock held. *)
TryReserve(t) ==
    /\ UNCHANGED <<books, roster, lock, asleep, ghost>>
    /\ IF thread[t].seen[1] > thread[t].latest \/ thread[t].seen[2] >= thread[t].limit
       THEN Decline(t)
       ELSE IF CasSucceeds(thread[t]) THEN Reserve(t) ELSE LoseRace(t)

-----------------------------------------------------------------------------
Register(t) ==
    LET w == Len(thread) + 1
    IN  /\ roster' = [roster EXCEPT !.members = @ \union {w}, !.shared = @ \union {w}]
        /\ thread' = Append([thread EXCEPT ![t].pc = "enrol", ![t].child = w], Blank)
        /\ lock' = Append(lock, [held |-> "notStarted", interrupted |-> FALSE])
        /\ Log(t, "Register")

(* A replacement has no slot of its own to give back. *)
Abandoned(me) ==
    [me EXCEPT !.then = "notAdded",
               !.pc = IF me.goal # "replace" THEN "rollBack"
                      ELSE IF me.child = None THEN "tryTerminate" ELSE "unregister"]

RegisterTooLate(t) ==
    /\ Become(t, Abandoned(thread[t]))
    /\ UNCHANGED <<roster, lock>>
    /\ Log(t, "RegisterTooLate")

(* G4: tasks may have queued because this slot was taken. Only Stop has emptied the queue. *)
IsTooLate(me) == ctl.state >= Stop

TryRegister(t) ==
    /\ UNCHANGED <<ctl, books, asleep, ghost>>
    /\ roster.holder = None
    /\ IF IsTooLate(thread[t]) THEN RegisterTooLate(t) ELSE Register(t)

(* Lays out the first task, and calls the system. The thread may run from here on. *)
Enrol(t) ==
    LET w == thread[t].child
        start == [worker |-> w,
                  first  |-> IF thread[t].goal = "task" THEN Call(t).task ELSE None,
                  phase  |-> IF thread[t].goal = "replace" THEN "inheriting" ELSE "reserved"]
    IN  /\ books' = [books EXCEPT !.starting = @ \union {start}]
        /\ thread' = [thread EXCEPT ![t].pc = "spawn", ![w].pc = "begin"]
        /\ asleep' = asleep \ AwaitingSpawn
        /\ UNCHANGED <<ctl, roster, lock, ghost>>
        /\ Log(t, "Enrol")

(* G11: workers that went idle within core size wait without a time-out. *)
Stirred == IF books.started = Floor(books.settings) THEN Range(books.idle) ELSE {}

(* Taken by the spawner or by the new thread, whichever comes first. *)
Start(t, w) ==
    /\ UNCHANGED <<ctl, roster, lock, thread>>
    /\ \E s \in {StartOf(w)} :
         LET starting == (books.starting \ {s}) \union {[s EXCEPT !.phase = "started"]}
         IN  IF s.phase = "inheriting"
             THEN /\ books' = [books EXCEPT !.starting = starting]
                  /\ UNCHANGED <<asleep, ghost>>
             ELSE /\ books' = [PromiseAll(books) EXCEPT
                                    !.starting = starting, !.started = @ + 1, !.stays = FALSE,
                                    !.active = IF s.first = None THEN @ ELSE @ + 1]
                  /\ asleep' = asleep \ (AwaitingSpawn \union Blocked \union Stirred \union Dismissed)
                  /\ ghost' = Told(ghost, {s.first}, "accepted")
    /\ Log(t, "Start")

SpawnRefused(t) ==
    LET w == thread[t].child
    IN  /\ ghost.refusals < Scenario.refusals
        /\ ghost' = [ghost EXCEPT !.refusals = @ + 1]
        /\ books' = [books EXCEPT !.starting = {s \in @ : s.worker # w}]
        /\ thread' = [thread EXCEPT ![t] = Abandoned([@ EXCEPT !.refused = TRUE]), ![w] = Blank]
        /\ UNCHANGED <<ctl, roster, lock, asleep>>
        /\ Log(t, "SpawnRefused")

RollBack(t) ==
    /\ ctl' = [ctl EXCEPT !.count = @ - 1]
    /\ asleep' = asleep \ AwaitingSpawn
    /\ Goto(t, IF thread[t].child = None THEN "tryTerminate" ELSE "unregister")
    /\ UNCHANGED <<books, roster, lock, ghost>>
    /\ Log(t, "RollBack")

-----------------------------------------------------------------------------
(* G5: whoever removes the last record tries to terminate the pool. *)
AfterUnregister(me, w) ==
    IF roster.members = {w} THEN [me EXCEPT !.pc = "tryTerminate", !.child = None] ELSE Resumed(me)

Unregister(t, w, me) ==
    /\ roster' = [roster EXCEPT !.members = @ \ {w}, !.shared = @ \ {w}]
    /\ roster.holder = None
    /\ Become(t, AfterUnregister(me, w))
    /\ lock' = [lock EXCEPT ![w] = [held |-> "none", interrupted |-> FALSE]]
    /\ UNCHANGED <<ctl, books, asleep, ghost>>
    /\ Log(t, "Unregister")

(* A thread can be done before its spawn has returned. The record goes when both are. *)
LeaveRecord(t, w, me) ==
    /\ roster' = [roster EXCEPT !.shared = @ \ {w}]
    /\ roster.holder = None
    /\ Become(t, Resumed(me))
    /\ UNCHANGED <<ctl, books, lock, asleep, ghost>>

SpawnReturns(t) ==
    LET w == thread[t].child
        me == [thread[t] EXCEPT !.then = "added"]
    IN  IF w \in roster.shared THEN LeaveRecord(t, w, me) /\ Log(t, "SpawnReturns")
        ELSE Unregister(t, w, me)

Exit(t) ==
    LET me == [Blank EXCEPT !.then = "exit"]
    IN  IF t \in roster.shared THEN LeaveRecord(t, t, me) /\ Log(t, "Exit")
        ELSE Unregister(t, t, me)

(* Once the thread has counted itself as started, the spawn stands, whatever it reports. *)
Spawn(t) ==
    IF InFlight(thread[t].child) THEN Start(t, thread[t].child) \/ SpawnRefused(t)
    ELSE SpawnReturns(t)
=============================================================================

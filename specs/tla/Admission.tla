----------------------------- MODULE Admission -----------------------------
(* execute and cancel. The verdict, and what follows from it, are one step *)
(* under the queue lock.                                                   *)
EXTENDS State

Just(kind) == [kind |-> kind, limit |-> 0]
GrowTo(limit) == [kind |-> "grow", limit |-> limit]
MayGrowTo(me, limit) == ~me.refused /\ ctl.count < limit

(* G3: a reserved slot may come to nothing, so no task is queued on the strength of it. *)
WithNoWorker(me) ==
    IF ctl.count > 0 THEN Just("await")
    ELSE IF me.refused THEN Just("noThread")
    ELSE GrowTo(1)

(* G8: a worker that is being started without a task may have room for this one. *)
WithNoRoom == IF SpareSpawns > 0 THEN Just("await") ELSE Just("full")

Verdict(me, s) ==
    IF ctl.state # Running THEN Just("shutDown")
    ELSE IF MayGrowTo(me, s.core) THEN GrowTo(s.core)
    ELSE IF books.started = 0 THEN WithNoWorker(me)
    ELSE IF MayGrowTo(me, EagerLimit(s)) /\ Load(books) >= books.started THEN GrowTo(EagerLimit(s))
    ELSE IF HasRoom(books) THEN Just("queue")
    ELSE IF MayGrowTo(me, s.max) THEN GrowTo(s.max)
    ELSE WithNoRoom

(* Puts t's task behind `queue`, and wakes `woke` for it. *)
Push(t, queue, woke) ==
    /\ books' = WithSearcher([books EXCEPT !.queue = Append(queue, Call(t).task)], woke)
    /\ asleep' = asleep \ {t, woke}
    /\ Become(t, Returned(thread[t]))
    /\ UNCHANGED <<ctl, roster, lock>>

SearcherFor(t) == NextSearcher([books EXCEPT !.queue = Append(@, Call(t).task)])

Enqueue(t) ==
    /\ Push(t, books.queue, SearcherFor(t))
    /\ ghost' = Told(ghost, {Call(t).task}, "accepted")
    /\ Log(t, "Enqueue", [step |-> "Queued", task |-> Call(t).task, woke |-> SearcherFor(t)])

(* The oldest tasks go, except those that free workers are about to take. *)
Evict(t) ==
    LET spared == Served(books) - books.active
        upTo == Len(books.queue) - books.settings.capacity + 1
        victims == SubSeq(books.queue, spared + 1, upTo)
    IN  /\ Push(t, SelectSeq(books.queue, LAMBDA k : k \notin Range(victims)), SearcherFor(t))
        /\ ghost' = Told(Told(ghost, Range(victims), "evicted"), {Call(t).task}, "accepted")
        /\ Log(t, "Evict", [step |-> "Evicted", task |-> Call(t).task, victims |-> victims,
                            woke |-> SearcherFor(t)])

Grow(t, limit) ==
    /\ Become(t, [thread[t] EXCEPT !.pc = "reserve", !.goal = "task", !.limit = limit,
                                   !.seen = <<ctl.state, ctl.count>>])
    /\ asleep' = asleep \ {t}
    /\ UNCHANGED <<ctl, books, roster, lock, ghost>>
    /\ Log(t, "Grow", [step |-> "Grow", task |-> Call(t).task, limit |-> limit])

AwaitSpawn(t) ==
    /\ Goto(t, "awaitSpawn")
    /\ asleep' = asleep \union {t}
    /\ UNCHANGED <<ctl, books, roster, lock, ghost>>
    /\ Log(t, "AwaitSpawn", [step |-> "AwaitSpawn"])

Block(t) ==
    /\ Become(t, [thread[t] EXCEPT !.pc = "blocked", !.blocked = TRUE, !.refused = FALSE])
    /\ books' = [books EXCEPT !.line = @ \union {t}]
    /\ asleep' = asleep \union {t}
    /\ UNCHANGED <<ctl, roster, lock, ghost>>
    /\ Log(t, "Block", [step |-> "Full"])

GiveBack(t, why) ==
    /\ Become(t, Returned(thread[t]))
    /\ asleep' = asleep \ {t}
    /\ ghost' = Told(ghost, {Call(t).task}, why)
    /\ UNCHANGED <<ctl, books, roster, lock>>

RefuseFull(t) == GiveBack(t, "full") /\ Log(t, "RefuseFull", [step |-> "Full"])

RefuseNoThread(t) ==
    GiveBack(t, "noThread") /\ Log(t, "RefuseNoThread", [step |-> "RefusedNoThread"])

RefuseShutDown(t) ==
    GiveBack(t, "shutDown") /\ Log(t, "RefuseShutDown", [step |-> "RefusedShutDown"])

Execute(t) ==
    \E verdict \in {Verdict(thread[t], books.settings)} :
        CASE verdict.kind = "queue"    -> Enqueue(t)
          [] verdict.kind = "grow"     -> Grow(t, verdict.limit)
          [] verdict.kind = "await"    -> AwaitSpawn(t)
          [] verdict.kind = "noThread" -> RefuseNoThread(t)
          [] verdict.kind = "shutDown" -> RefuseShutDown(t)
          [] verdict.kind = "full"     ->
                IF Call(t).whenFull = "block" THEN Block(t)
                ELSE IF Call(t).whenFull = "evict" /\ books.settings.capacity > 0 THEN Evict(t)
                ELSE RefuseFull(t)

-----------------------------------------------------------------------------
(* The books become `b`, and one submitter in line is woken if `worth` it. *)
WakeOneIf(worth, b) ==
    \E one \in OneOf(IF worth THEN b.line ELSE {}) :
        /\ books' = [b EXCEPT !.line = @ \ one]
        /\ asleep' = asleep \ (one \intersect Blocked)

OfferRoom(b) == WakeOneIf(HasRoom(b), b)

(* This submitter may have been woken for a place that it did not take. *)
PassOn(b) == OfferRoom(b)

LeaveLine(t) ==
    /\ Become(t, Returned(thread[t]))
    /\ PassOn([books EXCEPT !.line = @ \ {t}])
    /\ UNCHANGED <<ctl, roster, lock, ghost>>
    /\ Silent(t, "LeaveLine")

(* Accepted, and in no worker's hands. *)
Waits(k) ==
    \/ k \in Range(books.queue)
    \/ \E s \in books.starting : s.first = k /\ s.phase = "started"

Withdrawn(k) ==
    IF k \in Range(books.queue) THEN [books EXCEPT !.queue = Without(@, k)]
    ELSE [books EXCEPT
            !.active = @ - 1,
            !.starting = {IF s.first = k THEN [s EXCEPT !.first = None] ELSE s :
                          s \in books.starting}]

Withdraw(t) ==
    /\ OfferRoom(Withdrawn(Call(t).task))
    /\ ghost' = Told(ghost, {Call(t).task}, "cancelled")
    /\ Log(t, "Withdraw", [step |-> "Withdrawn", task |-> Call(t).task])

TooLate(t) == UNCHANGED <<books, asleep, ghost>> /\ Silent(t, "TooLate")

Cancel(t) ==
    /\ Become(t, Returned(thread[t]))
    /\ UNCHANGED <<ctl, roster, lock>>
    /\ IF Waits(Call(t).task) THEN Withdraw(t) ELSE TooLate(t)
=============================================================================

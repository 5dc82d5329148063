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

IsFollowUp(t) == IsTask(t) /\ (Call(t).scoped \/ ~books.strict)

(* G13: the last state in which t's submission is let in. *)
Latest(t) == IF IsFollowUp(t) THEN Shutdown ELSE Running

(* G8: the places that are promised to those ahead of t. A newcomer is behind all. *)
Ahead(b, t) ==
    Cardinality({i \in DOMAIN b.line : b.line[i] \in b.promised /\ \A j \in 1..i : b.line[j] # t})

Verdict(me, s, room) ==
    IF MayGrowTo(me, s.core) THEN GrowTo(s.core)
    ELSE IF books.started = 0 THEN WithNoWorker(me)
    ELSE IF MayGrowTo(me, EagerLimit(s)) /\ Load(books) >= books.started THEN GrowTo(EagerLimit(s))
    ELSE IF room THEN Just("queue")
    ELSE IF MayGrowTo(me, s.max) THEN GrowTo(s.max)
    ELSE WithNoRoom

(* In the steps that follow, `b` is the books as taking the verdict has left them. *)

(* Puts t's task behind `queue`, and picks a searcher. *)
Push(t, b, queue) ==
    /\ books' = WithSearcher([b EXCEPT !.queue = Append(queue, Call(t).task)], NextSearcher(b))
    /\ asleep' = asleep \ (Woken(b) \union {t, NextSearcher(b)})
    /\ Become(t, Returned(thread[t]))
    /\ UNCHANGED <<ctl, roster, lock>>

Enqueue(t, b) ==
    /\ Push(t, b, b.queue)
    /\ ghost' = Told(ghost, {Call(t).task}, "accepted")
    /\ Log(t, "Enqueue")

(* The oldest tasks go, except those that free workers are about to take. *)
Victims(b) ==
    LET first == Served(b) - b.active + 1
        upTo == Greater(first, Len(b.queue) + 1 - b.settings.capacity)
    IN  IF upTo > Len(b.queue) THEN {} ELSE {b.queue[i] : i \in first..upTo}

Evict(t, b) ==
    /\ Push(t, b, SelectSeq(b.queue, LAMBDA k : k \notin Victims(b)))
    /\ ghost' = Told(Told(ghost, Victims(b), "evicted"), {Call(t).task}, "accepted")
    /\ Log(t, "Evict")

Grow(t, b, limit) ==
    /\ Become(t, [thread[t] EXCEPT !.pc = "reserve", !.goal = "task", !.limit = limit,
                                   !.latest = ctl.state, !.seen = <<ctl.state, ctl.count>>])
    /\ books' = b
    /\ asleep' = asleep \ (Woken(b) \union {t})
    /\ UNCHANGED <<ctl, roster, lock, ghost>>
    /\ Log(t, "Grow")

AwaitSpawn(t, b) ==
    /\ Goto(t, "awaitSpawn")
    /\ books' = b
    /\ asleep' = (asleep \ Woken(b)) \union {t}
    /\ UNCHANGED <<ctl, roster, lock, ghost>>
    /\ Log(t, "AwaitSpawn")

(* A submitter keeps its turn until it leaves the line. *)
Block(t, b) ==
    /\ Become(t, [thread[t] EXCEPT !.pc = "blocked", !.blocked = TRUE, !.refused = FALSE])
    /\ books' = [b EXCEPT !.line = IF thread[t].blocked THEN @ ELSE Append(@, t),
                          !.waiting = @ \union {t}]
    /\ asleep' = (asleep \ Woken(b)) \union {t}
    /\ UNCHANGED <<ctl, roster, lock, ghost>>
    /\ Log(t, "Block")

GiveBack(t, b, why) ==
    /\ Become(t, Returned(thread[t]))
    /\ books' = b
    /\ asleep' = asleep \ (Woken(b) \union {t})
    /\ ghost' = Told(ghost, {Call(t).task}, why)
    /\ UNCHANGED <<ctl, roster, lock>>

RefuseFull(t, b) == GiveBack(t, b, "full") /\ Log(t, "RefuseFull")
RefuseNoThread(t, b) == GiveBack(t, b, "noThread") /\ Log(t, "RefuseNoThread")
RefuseShutDown(t) == GiveBack(t, books, "shutDown") /\ Log(t, "RefuseShutDown")

(* A wait for room may be ended by a time-out or an interrupt. *)
GiveUp(t) ==
    /\ thread[t].pc = "blocked" /\ Call(t).whenFull = "wait"
    /\ GiveBack(t, books, "gaveUp") /\ Log(t, "GiveUp")

Judge(t) ==
    \E b \in {[Unpromised(Offered(books), t) EXCEPT !.followUp = @ \/ ctl.state = Shutdown]} :
    \E verdict \in {Verdict(thread[t], b.settings, HasRoom(b, Ahead(b, t)))} :
        CASE verdict.kind = "queue"    -> Enqueue(t, b)
          [] verdict.kind = "grow"     -> Grow(t, b, verdict.limit)
          [] verdict.kind = "await"    -> AwaitSpawn(t, b)
          [] verdict.kind = "noThread" -> RefuseNoThread(t, b)
          [] verdict.kind = "full"     ->
                IF Call(t).whenFull \in {"block", "wait"} THEN Block(t, b)
                ELSE IF Call(t).whenFull = "evict" /\ Victims(b) # {} THEN Evict(t, b)
                ELSE RefuseFull(t, b)

Execute(t) == IF ctl.state > Latest(t) THEN RefuseShutDown(t) ELSE Judge(t)

-----------------------------------------------------------------------------
Store(b) == books' = b /\ asleep' = asleep \ Woken(b)

OfferRoom(b) == \E offered \in {Offered(b)} : Store(offered)

(* This submitter may have been promised a place that it did not take. *)
PassOn(b) == OfferRoom(b)

LeaveLine(t) ==
    /\ Become(t, Returned(thread[t]))
    /\ PassOn([Unpromised(books, t) EXCEPT !.line = Without(@, t)])
    /\ UNCHANGED <<ctl, roster, lock, ghost>>
    /\ Log(t, "LeaveLine")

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
    /\ Log(t, "Withdraw")

TooLate(t) == UNCHANGED <<books, asleep, ghost>> /\ Log(t, "TooLate")

Cancel(t) ==
    /\ Become(t, Returned(thread[t]))
    /\ UNCHANGED <<ctl, roster, lock>>
    /\ IF Waits(Call(t).task) THEN Withdraw(t) ELSE TooLate(t)
=============================================================================

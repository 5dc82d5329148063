------------------------------ MODULE Workers ------------------------------
(* run_worker and get_task. *)
EXTENDS AddWorker

(* G6: this clears an interrupt that was meant for an idle worker. *)
Taken(word) == [held |-> "busy", interrupted |-> FALSE]

Lock(t) ==
    /\ lock' = [lock EXCEPT ![t] = Taken(@)]
    /\ Goto(t, "checkStop")
    /\ UNCHANGED <<ctl, books, roster, asleep, ghost>>
    /\ Log(t, "Lock")

(* G6: Lock may have cleared, or come after, the interrupt of shutdown_now. *)
Restored(word) == IF ctl.state >= Stop THEN [word EXCEPT !.interrupted = TRUE] ELSE word

CheckStop(t) ==
    /\ lock' = [lock EXCEPT ![t] = Restored(@)]
    /\ Goto(t, IF thread[t].tasks = <<>> THEN "collect" ELSE "run")
    /\ UNCHANGED <<ctl, books, roster, asleep, ghost>>
    /\ Log(t, "CheckStop")

Begin(t) == IF InFlight(t) THEN Start(t, t) ELSE Lock(t)

Holding(k, pc) == [Blank EXCEPT !.pc = pc, !.tasks = <<k>>]

TakeFirst(t, k) ==
    /\ Become(t, Holding(k, "run"))
    /\ Log(t, "TakeFirst")

NoFirst(t) == Goto(t, "next") /\ Log(t, "NoFirst")

Collect(t) ==
    /\ books' = [books EXCEPT !.starting = {s \in @ : s.worker # t}]
    /\ UNCHANGED <<ctl, roster, lock, asleep, ghost>>
    /\ IF StartOf(t).first = None THEN NoFirst(t) ELSE TakeFirst(t, StartOf(t).first)

-----------------------------------------------------------------------------
(* A task's body and hooks have run. One that panics and has no handle ends its worker. *)
Finish(t) ==
    LET k == Head(thread[t].tasks)
    IN  /\ Store(PromiseOne([books EXCEPT !.active = @ - 1]))
        /\ \E pc \in IF k \in Scenario.panics THEN {"next", "panicked"} ELSE {"next"} :
               Become(t, [Blank EXCEPT !.pc = pc])
        /\ ghost' = Told(ghost, {k}, "ran")
        /\ Log(t, "Finish")

(* G10: a task that joins a queued task runs it, unless a worker is on its way. *)
JoinInline(t, k) ==
    /\ books.searcher = None
    /\ thread' = [thread EXCEPT ![t].tasks = <<k>> \o @]
    /\ OfferRoom(Withdrawn(k))
    /\ UNCHANGED ghost
    /\ Log(t, "JoinInline")

FinishInline(t) ==
    /\ thread' = [thread EXCEPT ![t].tasks = Tail(@)]
    /\ ghost' = Told(ghost, {Head(thread[t].tasks)}, "ran")
    /\ UNCHANGED <<books, asleep>>
    /\ Log(t, "FinishInline")

(* The task begins to make the calls of c, and goes on when they have returned. *)
CallPool(t, c) ==
    /\ thread[c].pc = "within"
    /\ Become(c, Returned(thread[c]))
    /\ UNCHANGED <<books, asleep, ghost>>
    /\ Log(t, "CallPool")

Run(t) ==
    /\ UNCHANGED <<ctl, roster, lock>>
    /\ \E pending \in {{c \in CallersIn(Head(thread[t].tasks)) : thread[c].pc # "done"}} :
         IF pending # {} THEN \E c \in pending : CallPool(t, c)
         ELSE \/ IF Len(thread[t].tasks) = 1 THEN Finish(t) ELSE FinishInline(t)
              \/ \E k \in Scenario.joins \intersect Range(books.queue) : JoinInline(t, k)

(* The slot passes straight to the new thread, so the count never dips (G3). *)
Reconsider(t) ==
    /\ Become(t, IF (ctl.state = Running \/ Len(books.queue) + books.deferred > 0) /\ ~HasSurplus(books)
                 THEN [Blank EXCEPT !.pc = "register", !.goal = "replace"]
                 ELSE [Blank EXCEPT !.pc = "next"])
    /\ UNCHANGED <<ctl, books, roster, lock, asleep, ghost>>
    /\ Log(t, "Reconsider")

Replaced(t) ==
    /\ Goto(t, "exit")
    /\ UNCHANGED <<ctl, books, roster, lock, asleep, ghost>>
    /\ Log(t, "Replaced")

-----------------------------------------------------------------------------
(* A short cut that a worker may take or not. It keeps its lock. *)
TakeNext(t) ==
    /\ books.queue # <<>> /\ ~HasSurplus(books)
    /\ books' = [books EXCEPT !.queue = Tail(@), !.active = @ + 1]
    /\ Become(t, Holding(Head(books.queue), "run"))
    /\ UNCHANGED <<ctl, roster, lock, asleep, ghost>>
    /\ Log(t, "TakeNext")

(* G5: before the look, so that a shutdown which the look misses finds the worker idle. *)
Unlock(t) ==
    /\ lock' = [lock EXCEPT ![t] = [held |-> "idle", interrupted |-> FALSE]]
    /\ Goto(t, "look")
    /\ UNCHANGED <<ctl, books, roster, asleep, ghost>>
    /\ Log(t, "Unlock")

SearchEnded(t) == IF books.searcher = t THEN [books EXCEPT !.searcher = None] ELSE books

(* G5: workers that stayed for follow-ups tell each other that the last task has ended. *)
HasEnded(b) == b.followUp /\ Load(b) = 0

(* G4: submitters woke nobody while this worker searched, so it wakes the next. *)
Relay(b) == IF b.queue # <<>> \/ HasEnded(b) THEN NextSearcher(b) ELSE None

Unlisted(t) == [SearchEnded(t) EXCEPT !.idle = Without(@, t)]

Take(t) ==
    /\ Become(t, Holding(Head(books.queue), "lock"))
    /\ UNCHANGED ctl
    /\ \E b \in {[Unlisted(t) EXCEPT !.queue = Tail(@), !.active = @ + 1]} :
         /\ books' = WithSearcher(b, Relay(b))
         /\ asleep' = asleep \ {t, Relay(b)}
         /\ Log(t, "Take")

(* G3: blocked submitters may add a worker now, and no task may end to tell them. *)
ToldOfLeaving == books.waiting

(* G3: under the queue lock, so no task is queued for a worker that has gone. *)
Leave(t) ==
    /\ ctl' = [ctl EXCEPT !.count = @ - 1]
    /\ Become(t, [Blank EXCEPT !.pc = "exit"])
    /\ \E b \in {[Promise(Unlisted(t), ToldOfLeaving) EXCEPT !.started = @ - 1]} :
         /\ books' = WithSearcher(b, Relay(b))
         /\ asleep' = asleep \ ({t, Relay(b)} \union Woken(b))

LeaveAboveMax(t) == Leave(t) /\ Log(t, "LeaveAboveMax")
LeaveClosed(t) == Leave(t) /\ Log(t, "LeaveClosed")
LeaveTimedOut(t) == Leave(t) /\ Log(t, "LeaveTimedOut")

(* G11: a worker that only looked again keeps its place on the stack. *)
Idle(t, timed, stays) ==
    /\ \E b \in {Offered(SearchEnded(t))} :
         /\ books' = [b EXCEPT !.idle = IF t \in Range(@) THEN @ ELSE Append(@, t),
                               !.stays = @ \/ stays]
         /\ asleep' = (asleep \ Woken(b)) \union {t}
    /\ thread' = [thread EXCEPT ![t].timed = timed]
    /\ UNCHANGED ctl
    /\ Log(t, "Idle")

(* G2: by started workers, since a reserved slot may come to nothing. *)
Expendable == books.started > Floor(books.settings)

(* G13: once there has been a follow-up, workers stay for more until the last task has ended. *)
IsClosed == ctl.state >= IF books.followUp /\ Load(books) > 0 THEN Stop ELSE Shutdown

(* G15: so a due task never lacks a thread, and the pool does not terminate before it. *)
MustStay == books.started = 1 /\ books.deferred > 0

Stay(t) == Idle(t, FALSE, TRUE)

(* There is no clock: a worker that may time out can do so at any look. *)
Look(t) ==
    /\ UNCHANGED <<roster, lock, ghost>>
    /\ IF HasSurplus(books) THEN LeaveAboveMax(t)
       ELSE IF books.queue # <<>> THEN Take(t)
       ELSE IF IsClosed THEN (IF MustStay THEN Stay(t) ELSE LeaveClosed(t))
       ELSE IF books.settings.expires /\ Expendable
       THEN Idle(t, TRUE, FALSE) \/ (IF MustStay THEN Stay(t) ELSE LeaveTimedOut(t))
       ELSE Idle(t, FALSE, FALSE)
=============================================================================

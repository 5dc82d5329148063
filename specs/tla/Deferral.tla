------------------------------ MODULE Deferral ------------------------------
(* G15: tasks that are accepted now, held outside the queue by a timer or a *)
(* limit, and queued when they are due. The pool only counts them. Their    *)
(* story begins when they are queued.                                       *)
EXTENDS Control

Hold(t) ==
    /\ ghost' = [ghost EXCEPT !.held = @ \union {Call(t).task}]
    /\ Become(t, Returned(thread[t]))

(* The task is counted first, or the worker that is started for it could leave again. *)
Defer(t) ==
    /\ UNCHANGED <<ctl, roster, lock, asleep>>
    /\ IF ctl.state > Latest(t)
       THEN Become(t, Returned(thread[t])) /\ UNCHANGED <<books, ghost>>
       ELSE /\ books' = [books EXCEPT !.deferred = @ + 1, !.followUp = @ \/ ctl.state = Shutdown]
            /\ IF books.started > 0 THEN Hold(t) ELSE Goto(t, "ensureWorker") /\ UNCHANGED ghost
    /\ Log(t, "Defer")

EnsureWorker(t) ==
    LET me == thread[t]
        fails == ctl.state >= Stop \/ (me.refused /\ ctl.count = 0)
        waits == ~fails /\ books.started = 0 /\ ctl.count > 0
    IN  /\ UNCHANGED <<ctl, books, roster, lock>>
        /\ asleep' = IF waits THEN asleep \union {t} ELSE asleep \ {t}
        /\ IF ~fails /\ books.started > 0 THEN Hold(t)
           ELSE /\ UNCHANGED ghost
                /\ Become(t, IF fails THEN [me EXCEPT !.pc = "forget"]
                             ELSE IF waits THEN me
                             ELSE [me EXCEPT !.pc = "reserve", !.goal = "ensure", !.limit = 1,
                                             !.latest = Shutdown, !.seen = <<ctl.state, 0>>])
        /\ Log(t, "EnsureWorker")

(* The books with one deferred task fewer, and whom that wakes. *)
Undeferred == [books EXCEPT !.deferred = @ - 1, !.stays = @ /\ books.deferred > 1]
DismissedAtLast == IF books.deferred = 1 THEN Dismissed ELSE {}

(* A stop has forgotten it already. Termination after a graceful shutdown has not. *)
IsCounted == books.deferred > 0

Forget(t) ==
    /\ Become(t, Returned(thread[t]))
    /\ IF IsCounted THEN books' = Undeferred /\ asleep' = asleep \ DismissedAtLast
       ELSE UNCHANGED <<books, asleep>>
    /\ UNCHANGED <<ctl, roster, lock, ghost>>
    /\ Log(t, "Forget")

(* The holder gives a task up, if it has it. *)
Drop(t) ==
    /\ ghost' = [ghost EXCEPT !.held = @ \ {Call(t).task}]
    /\ IF Call(t).task \in ghost.held THEN Goto(t, "forget") ELSE Become(t, Returned(thread[t]))
    /\ UNCHANGED <<ctl, books, roster, lock, asleep>>
    /\ Log(t, "Drop")

(* The task is queued whatever the capacity. The pool then grows as for a submission. *)
Release(t) ==
    LET k == Call(t).task
        verdict == Verdict(Blank, books.settings, HasRoom(books, 0))
    IN  /\ UNCHANGED <<ctl, roster, lock>>
        /\ IF k \notin ghost.held \/ ctl.state >= Stop
           THEN Become(t, Returned(thread[t])) /\ UNCHANGED <<books, asleep, ghost>>
           ELSE /\ books' = WithSearcher([Undeferred EXCEPT !.queue = Append(@, k),
                                                            !.followUp = @ \/ ctl.state = Shutdown],
                                         NextSearcher(books))
                /\ asleep' = asleep \ (DismissedAtLast \union {NextSearcher(books)})
                /\ ghost' = [Told(ghost, {k}, "accepted") EXCEPT !.held = @ \ {k}]
                /\ Become(t, IF verdict.kind # "grow" THEN Returned(thread[t])
                             ELSE [thread[t] EXCEPT !.pc = "finishRelease", !.limit = verdict.limit])
        /\ Log(t, "Release")

FinishRelease(t) ==
    /\ Become(t, [thread[t] EXCEPT !.pc = "reserve", !.goal = "release", !.latest = Shutdown,
                                   !.seen = <<ctl.state, ctl.count>>])
    /\ UNCHANGED <<ctl, books, roster, lock, asleep, ghost>>
    /\ Log(t, "FinishRelease")
=============================================================================

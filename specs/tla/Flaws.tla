------------------------------- MODULE Flaws -------------------------------
(* Wrong rules. Each configuration in flawed/ puts one in the place of the  *)
(* right rule, and must then break the guarantee that it names. That shows  *)
(* why the right rule is there, and that the checker can tell them apart.   *)
EXTENDS Scenarios

(* Java's rule: a task whose thread was refused is queued all the same. *)
QueueWhenRefused(me) == IF me.refused \/ ctl.count > 0 THEN Just("queue") ELSE GrowTo(1)

(* Half of that: the submitter trusts a slot that someone else has reserved. *)
TrustReservedSlot(me) ==
    IF ctl.count > 0 THEN Just("queue") ELSE IF me.refused THEN Just("noThread") ELSE GrowTo(1)

FullAtOnce == Just("full")

KeepWakeUp(b) == Store(b)

AlwaysSucceeds(me) == TRUE

(* Java's rule: once the pool is shut down, no worker registers with a first task. *)
TooLateAtShutdown(me) == ctl.state > IF me.goal = "task" THEN Running ELSE Shutdown

(* A spawn that reports failure is rolled back, though its thread is at work. *)
TrustSpawnsReport(t) ==
    \/ IF InFlight(thread[t].child) THEN Start(t, thread[t].child) ELSE SpawnReturns(t)
    \/ SpawnRefused(t)

LeaveAnyway == [Blank EXCEPT !.pc = "exit"]

OnlyExitsTerminate(me, w) ==
    IF roster.members = {w} /\ me.then # "notAdded"
    THEN [me EXCEPT !.pc = "tryTerminate", !.child = None]
    ELSE Resumed(me)

NoSlots == ctl.count = 0

CountAboveFloor == ctl.count > Floor(books.settings)

NeverWantsBacklogWorker(me) == me.goal = "prestart" /\ me.added < books.settings.core

KeepFlag(word) == [word EXCEPT !.held = "busy"]

Same(word) == word

NoRelay(b) == None

NoFollowUps(t) == Running

NoSurvey(me) == Returned(me)

BeforeStop == ctl.state < Stop

Never(b) == FALSE

Nobody == {}
=============================================================================

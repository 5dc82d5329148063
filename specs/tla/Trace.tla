------------------------------- MODULE Trace -------------------------------
(* Is a recorded execution a behaviour of Pool? ../traces/README.md has the *)
(* format. This module adds no rule of the protocol: it lets Pool take any  *)
(* step that is silent, or whose line is the next in the trace.             *)
EXTENDS Guarantees

CONSTANT Lines

VARIABLES
    at,       \* How many lines are explained.
    reported  \* The tasks that were seen to begin, or to come back from shutdown_now.

(* The driver reads how far the search got from what this prints. *)
Advance == at' = at + 1 /\ PrintT(<<"explained", at + 1>>)

Owner == IF at < Len(Lines) THEN {Lines[at + 1].thread} ELSE {}

(* A sleeper's next step always has a line, so it need be tried only when that comes. *)
TakeStep ==
    \E t \in Live \ (asleep \ Owner) :
        /\ Step(t)
        /\ UNCHANGED reported
        /\ IF last'.line.step = "none" THEN at' = at
           ELSE at < Len(Lines) /\ last'.line = Lines[at + 1] /\ Advance

Runs(t) == t \in DOMAIN thread /\ thread[t].pc = "run"
Ended(how) == {k \in DOMAIN ghost.story : ghost.story[k] = <<"accepted", how>>}

(* Lines that say what a user of the pool saw. They change nothing. *)
Holds(line) ==
    CASE line.step = "Answered" ->
            /\ line.task \in DOMAIN ghost.story
            /\ ghost.story[line.task] # <<>>
            /\ Head(ghost.story[line.task]) = line.answer
      [] line.step = "Began" -> Runs(line.thread) /\ Head(thread[line.thread].tasks) = line.task
      [] line.step = "Saw" -> Runs(line.thread) /\ lock[line.thread].interrupted = line.interrupted
      [] line.step = "Returned" -> line.tasks \in {<<>>, ghost.returned}
      [] line.step = "Counted" ->
            /\ line.threads = books.started
            /\ line.active = books.active
            /\ line.queued = Len(books.queue)
            /\ line.completed = Cardinality(Ended("ran"))
      \* Only add_worker's compare-and-swap loop is spelt out. The others are one step each.
      [] line.step = "CasFailed" -> TRUE
      [] OTHER -> FALSE

Reports(line) ==
    IF line.step = "Began" THEN {line.task}
    ELSE IF line.step = "Returned" THEN Range(line.tasks)
    ELSE {}

Observe ==
    /\ at < Len(Lines)
    /\ Holds(Lines[at + 1])
    /\ Reports(Lines[at + 1]) \intersect reported = {}
    /\ reported' = reported \union Reports(Lines[at + 1])
    /\ Advance
    /\ UNCHANGED vars

TraceInit == Init /\ at = 0 /\ reported = {}
TraceNext == TakeStep \/ Observe
TraceView == <<ctl, books, roster, lock, thread, asleep, ghost, at, reported>>

(* A trace ends at rest, so a wake-up that was lost shows as a thread that owes a step. *)
Explained ==
    /\ at = Len(Lines)
    /\ Live \subseteq asleep
    /\ reported = Ended("ran") \union Ended("returned")

(* The checker is asked to keep this true. Its counterexample is the explanation. *)
Unexplained == ~Explained
=============================================================================

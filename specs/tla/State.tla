------------------------------- MODULE State -------------------------------
(* The pool's state, and the words that the other modules use for it.      *)
(* ../protocol.md tells the same protocol in prose.                        *)
EXTENDS Integers, Sequences, FiniteSets, TLC

CONSTANTS
    Scenario,  \* What the pool's users and the system do: see Scenarios.tla.
    Tracing    \* Whether `last` is kept. It only multiplies a model's states.

VARIABLES
    ctl,     \* One atomic word: the run state and the worker count.
    books,   \* What the queue lock guards.
    roster,  \* What the main lock guards.
    lock,    \* Each worker's lock and interrupt flag: one atomic word a worker.
    thread,  \* Each thread's own variables. Callers come first, then workers.
    asleep,  \* The parked threads that nobody has woken.
    ghost,   \* History, for the guarantees. It is no part of a real pool.
    last     \* The action just taken and its thread, for reading counterexamples.

vars == <<ctl, books, roster, lock, thread, asleep, ghost, last>>

Running == 0
Shutdown == 1
Stop == 2
Tidying == 3
Terminated == 4

None == 0  \* Neither a thread nor a task: both are numbered from 1.
Unbounded == -1

Lesser(a, b) == IF a < b THEN a ELSE b
Greater(a, b) == IF a > b THEN a ELSE b
Range(s) == {s[i] : i \in DOMAIN s}
Without(s, x) == SelectSeq(s, LAMBDA y : y # x)

-----------------------------------------------------------------------------
(* Settings and counts. `b` is a value of `books`. *)

(* How far the pool grows for a task that would otherwise wait. *)
EagerLimit(s) ==
    IF s.growth = "threadsFirst" \/ (s.growth = "auto" /\ s.capacity = Unbounded)
    THEN s.max
    ELSE s.core

(* How far keep-alive may shrink it. *)
Floor(s) == IF s.coreTimeout THEN 0 ELSE s.core

Load(b) == Len(b.queue) + b.active

(* How much of the load need not wait. Workers above max take no further task. *)
Served(b) == Greater(b.active, Lesser(b.started, b.settings.max))

(* Whether more than n places are free. *)
HasRoom(b, n) == b.settings.capacity = Unbounded \/ Load(b) + n < b.settings.capacity + Served(b)

HasSurplus(b) == b.started > b.settings.max

(* Reserved slots that are not known to carry a first task. *)
SpareSpawns ==
    ctl.count - books.started
    - Cardinality({s \in books.starting : s.phase = "reserved" /\ s.first # None})

StartOf(w) == CHOOSE s \in books.starting : s.worker = w
InFlight(w) == \E s \in books.starting : s.worker = w /\ s.phase # "started"

(* The worker to wake: none while one is on its way already. *)
NextSearcher(b) == IF b.searcher # None \/ b.idle = <<>> THEN None ELSE b.idle[Len(b.idle)]

WithSearcher(b, w) ==
    IF w = None THEN b ELSE [b EXCEPT !.searcher = w, !.idle = Without(@, w)]

AwaitingSpawn == {t \in asleep : thread[t].pc \in {"awaitSpawn", "ensureWorker"}}
Blocked == {t \in asleep : thread[t].pc = "blocked"}

(* Whom to wake once the last worker has no more reason to stay. *)
Dismissed == IF books.stays THEN Range(books.idle) ELSE {}

-----------------------------------------------------------------------------
(* The line. Each of these gives new books, and Woken tells whom they wake. *)

Promise(b, some) == [b EXCEPT !.waiting = @ \ some, !.promised = @ \union some]

PromiseOne(b) ==
    IF b.waiting = {} THEN b
    ELSE Promise(b, {Head(SelectSeq(b.line, LAMBDA t : t \in b.waiting))})

PromiseAll(b) == Promise(b, b.waiting)

RECURSIVE Offered(_)
Offered(b) ==
    IF b.waiting # {} /\ HasRoom(b, Cardinality(b.promised)) THEN Offered(PromiseOne(b)) ELSE b

Unpromised(b, t) == [b EXCEPT !.waiting = @ \ {t}, !.promised = @ \ {t}]

Woken(b) == books.waiting \ b.waiting

-----------------------------------------------------------------------------
(* Threads. `me` is one thread's record. *)

Blank ==
    [pc      |-> "done",
     calls   |-> <<>>,     \* A caller's calls, the current one first.
     refused |-> FALSE,    \* This submission has been refused a thread.
     blocked |-> FALSE,    \* This submission has waited for room.
     goal    |-> "none",   \* Why it adds a worker, such as task or backlog.
     seen    |-> <<>>,     \* Its last reading of ctl, as <<state, count>>.
     limit   |-> 0,        \* The count that it may reserve up to.
     latest  |-> Running,  \* The last state in which it may reserve.
     child   |-> None,     \* The worker that it is adding.
     added   |-> 0,        \* How many workers this prestart has added.
     then    |-> "none",   \* Where it goes on after a shared stretch of code.
     sweep   |-> {},       \* The workers that it has yet to interrupt.
     tasks   |-> <<>>,     \* A worker's tasks in hand, the innermost first.
     timed   |-> FALSE]    \* An idle worker waits with a time-out.

Caller(calls) ==
    IF calls = <<>> THEN Blank
    ELSE IF Head(calls).call = "prestart"
    THEN [Blank EXCEPT !.calls = calls, !.pc = "survey", !.goal = "prestart"]
    ELSE [Blank EXCEPT !.calls = calls, !.pc = Head(calls).call]

Call(t) == Head(thread[t].calls)

(* A task that calls the pool is a caller of its own, whose first call is "within" that task. *)
IsTask(t) == Scenario.callers[t][1].call = "within"
CallersIn(k) == {t \in DOMAIN Scenario.callers : IsTask(t) /\ Scenario.callers[t][1].task = k}

(* The record of a caller whose current call is over. *)
Returned(me) ==
    IF me.blocked THEN [Blank EXCEPT !.calls = me.calls, !.pc = "leaveLine"]
    ELSE Caller(Tail(me.calls))

Become(t, me) == thread' = [thread EXCEPT ![t] = me]
Goto(t, pc) == thread' = [thread EXCEPT ![t].pc = pc]

TasksOf(callers) ==
    UNION {{c.task : c \in {d \in Range(calls) : d.call \in {"execute", "defer"}}} :
           calls \in Range(callers)}

(* `ghost` with `event` added to the story of each task in `tasks`. *)
Told(g, tasks, event) ==
    [g EXCEPT !.story =
        [k \in DOMAIN g.story |-> IF k \in tasks THEN Append(g.story[k], event) ELSE g.story[k]]]

(* Every action ends in this. *)
Log(t, action) == last' = IF Tracing THEN [action |-> action, thread |-> t] ELSE last

Init ==
    /\ ctl = [state |-> Running, count |-> 0]
    /\ books = [settings |-> Scenario.settings,
                queue    |-> <<>>,
                active   |-> 0,     \* Tasks that hold a worker.
                started  |-> 0,     \* Workers whose thread exists.
                starting |-> {},    \* Workers that have yet to collect their first task.
                idle     |-> <<>>,  \* The idle stack, its top last.
                searcher |-> None,  \* The worker that was woken and has yet to look.
                line     |-> <<>>,  \* Submitters that have blocked, the oldest first.
                waiting  |-> {},    \* Those of them that want to hear of room.
                promised |-> {},    \* Those that have heard, and have yet to take a verdict.
                deferred |-> 0,     \* Accepted tasks that a timer or a limit holds.
                stays    |-> FALSE, \* The last worker sleeps with no time-out, for their sake.
                followUp |-> FALSE, \* A follow-up has had a verdict in Shutdown.
                strict   |-> FALSE] \* shutdown() itself has been called.
    /\ roster = [holder  |-> None,  \* Who holds the main lock for more than one step.
                 members |-> {},
                 shared  |-> {}]    \* Members whose spawn and thread are both unfinished.
    /\ thread = [t \in DOMAIN Scenario.callers |-> Caller(Scenario.callers[t])]
    /\ lock = [t \in DOMAIN Scenario.callers |-> [held |-> "none", interrupted |-> FALSE]]
    /\ asleep = {}
    /\ ghost = [story    |-> [k \in TasksOf(Scenario.callers) |-> <<>>],
                returned |-> <<>>,  \* What shutdown_now gave back, in order.
                held     |-> {},    \* The deferred tasks that their holder has.
                refusals |-> 0,
                highest  |-> Scenario.settings.max,
                stopped  |-> FALSE, \* Some shutdown_now has done its interrupting.
                hooks    |-> 0]     \* Runs of the terminated hook.
    /\ last = [action |-> "Init", thread |-> None]
=============================================================================

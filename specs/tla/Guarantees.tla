----------------------------- MODULE Guarantees -----------------------------
(* The guarantees of ../protocol.md, as far as they concern this model.     *)
(* They judge by the threads and by each task's story where they can, and   *)
(* not by the counts that the protocol itself goes by.                      *)
EXTENDS Pool

At(pcs) == {t \in DOMAIN thread : thread[t].pc \in pcs}
Settings == books.settings
Unfinished == {k \in DOMAIN ghost.story : ghost.story[k] = <<"accepted">>}

(* Nothing more is owed, unless a task ends. *)
Settled == \A t \in Live : thread[t].pc = "run" \/ t \in asleep

(* A panicked worker holds its slot until its replacement has started. *)
KeepsSlot(me) ==
    /\ me.goal = "replace"
    /\ me.then # "added"
    /\ me.pc = "spawn" => InFlight(me.child)

(* The threads that exist, and will look at the queue again. *)
Serving ==
    {t \in roster.members :
        \/ thread[t].pc \in {"lock", "checkStop", "collect", "run", "panicked", "next", "look"}
        \/ thread[t].pc = "begin" /\ ~InFlight(t)
        \/ KeepsSlot(thread[t])}

Stories ==
    {<<>>, <<"full">>, <<"gaveUp">>, <<"noThread">>, <<"shutDown">>, <<"accepted">>,
     <<"accepted", "ran">>, <<"accepted", "returned">>, <<"accepted", "cancelled">>,
     <<"accepted", "evicted">>}

RECURSIVE InHands(_)
InHands(t) == IF t = 0 THEN <<>> ELSE InHands(t - 1) \o thread[t].tasks

Firsts == {s.first : s \in {r \in books.starting : r.phase = "started"}} \ {None}

(* Each unfinished task is in exactly one place, and no other task is in any. *)
G1 == /\ Range(ghost.story) \subseteq Stories
      /\ LET held == books.queue \o InHands(Len(thread))
             firsts == Firsts
             unfinished == Unfinished
         IN  /\ Range(held) \union firsts = unfinished
             /\ Len(held) + Cardinality(firsts) = Cardinality(unfinished)

(* A reservation may have been decided before max was lowered. That surplus goes. *)
G2 == /\ ctl.count <= ghost.highest
      /\ (Live \subseteq asleep) => books.started <= Settings.max

(* The tasks that hold a worker or wait, less those that have a worker. *)
Waiting ==
    LET busy == Cardinality(Firsts) + Cardinality({t \in DOMAIN thread : thread[t].tasks # <<>>})
    IN  Len(books.queue) - Greater(0, Lesser(Cardinality(Serving), Settings.max) - busy)

G2Floor ==
    [][books'.started < books.started /\ ~IsClosed
       => books'.started >= Floor(Settings)]_vars

G2Capacity ==
    [][Len(books'.queue) > Len(books.queue) /\ Settings.capacity # Unbounded
       => Waiting < Settings.capacity \/ ghost'.held # ghost.held]_vars

G3 == /\ books.queue # <<>> => Serving # {}
      /\ Settled /\ Blocked # {} => Serving # {}

G4 == /\ books.queue # <<>> /\ books.idle # <<>> => books.searcher # None
      /\ books.searcher \notin asleep
      /\ books.queue # <<>> /\ Settled =>
            /\ At({"look"}) = {}
            /\ ghost.refusals = 0 => books.started >= EagerLimit(Settings)

G5 == /\ ghost.hooks = IF ctl.state >= Tidying THEN 1 ELSE 0
      /\ ctl.state >= Tidying => Unfinished = {} /\ roster.members = {} /\ ctl.count = 0
      /\ ctl.state # Running /\ Live \subseteq asleep /\ books.deferred = 0
         => ctl.state = Terminated /\ Live = {}

G6 == \A t \in At({"run"}) :
          IF lock[t].interrupted THEN ctl.state >= Stop ELSE ~ghost.stopped

(* Truly full: for want of a place, of a worker on its way, and of leave to add one. *)
Full(claimed) ==
    /\ Settings.capacity # Unbounded /\ Waiting + claimed >= Settings.capacity
    /\ ghost.refusals = 0 => ctl.count >= Settings.max
    /\ \A t \in At({"register", "enrol", "spawn"}) :
           thread[t].goal \in {"prestart", "backlog"}
           => thread[t].pc = "spawn" /\ ~InFlight(thread[t].child)

G8 == Blocked # {} /\ Settled => Full(0)

G8Refusal ==
    [][ghost'.story # ghost.story =>
         \A k \in DOMAIN ghost.story :
             ghost'.story[k] # ghost.story[k]
             /\ ghost'.story[k] \in {<<"full">>, <<"accepted", "evicted">>}
             => Full(Len(books.line))]_vars

(* A newcomer takes no place that a submitter in line is waiting for. *)
G8Turn ==
    [][\A t \in At({"execute"}) :
           ~thread[t].blocked /\ Call(t).task \in Range(books'.queue)
           /\ Len(books'.queue) > Len(books.queue) /\ Settings.capacity # Unbounded
           => Waiting + Cardinality(books.waiting \union books.promised) < Settings.capacity]_vars

G11 == Settings.expires /\ books.started > Floor(Settings) /\ Settled /\ ~MustStay
       => \A t \in At({"look"}) : thread[t].timed

G12 == /\ books.started = Cardinality(Serving)
       /\ books.active = Cardinality(Firsts)
                         + Cardinality({t \in roster.members : thread[t].tasks # <<>>})
       /\ Settled => ctl.count = books.started

(* Until a stop, a follow-up can be refused only as full. No outsider is queued after a shutdown. *)
G13 ==
    [][\A t \in At({"execute", "awaitSpawn", "blocked"}) :
           IF IsFollowUp(t) /\ ctl.state < Stop
           THEN ghost'.story[Call(t).task] \notin {<<"shutDown">>, <<"noThread">>}
           ELSE ctl.state # Running => Call(t).task \notin Range(books'.queue)]_vars

(* Until a stop, a held task has a worker. At rest, the pool counts just the tasks that are held. *)
G15 == /\ ghost.held # {} /\ ctl.state < Stop => Serving # {}
       /\ Settled /\ ~ghost.stopped => books.deferred = Cardinality(ghost.held)
       /\ ctl.state >= Tidying /\ Settled /\ ~ghost.stopped => ghost.held = {}

(* Each task is accepted once at most, so this says that each accepted task ends. *)
TasksEnd == <>[](Unfinished = {})
CallsReturn == <>[](\A t \in DOMAIN Scenario.callers : t \notin Live)
ShutdownTerminates == (ctl.state # Running) ~> (ctl.state = Terminated)
=============================================================================

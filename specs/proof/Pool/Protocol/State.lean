import Pool.Protocol.Table

/-! The state of `protocol.md`. Threads are numbers, and there is no bound on them. -/
namespace Pool

-- Run states are numbers, as they are in `ctl`.
scoped notation "Running" => (0 : Nat)
scoped notation "Shutdown" => (1 : Nat)
scoped notation "Stop" => (2 : Nat)
scoped notation "Tidying" => (3 : Nat)
scoped notation "Terminated" => (4 : Nat)

structure Task where
  id : Nat
  priority : Int := 0
  /-- It belongs to a scope, a group or a map. -/
  inScope : Bool := false
  /-- False for a scoped task without a handle. -/
  evictable : Bool := true
  deriving DecidableEq, Hashable

inductive Growth | auto | queueFirst | threadsFirst
  deriving DecidableEq, Hashable

structure Settings where
  core : Nat
  max : Nat
  /-- `none` is unbounded. -/
  capacity : Option Nat := none
  growth : Growth := .auto
  coreTimeout : Bool := false
  /-- Keep-alive is finite. There is no clock, so it may run out at any moment. -/
  expires : Bool := true
  deriving DecidableEq, Hashable

abbrev Settings.Valid (c : Settings) : Prop := c.core ≤ c.max ∧ 1 ≤ c.max

def Settings.eager (c : Settings) : Nat :=
  if c.growth = .threadsFirst ∨ c.growth = .auto ∧ c.capacity = none then c.max else c.core

def Settings.floor (c : Settings) : Nat := if c.coreTimeout then 0 else c.core

/-! ## A thread in a call to the pool -/

/-- The step that comes next in a call. -/
inductive CallPc
  | returned
  | verdict | awaitSpawn | blocked
  | survey | reserve | register | enrol | spawn | rollBack | unregister
  | beginSweep | sweep | tryTerminate | terminate
  deriving DecidableEq, Hashable

/-- What a call is for, which decides where it goes on after the steps that calls share. -/
inductive Goal | nothing | submit | backlog | prestart | replace | shutdown | stop
  deriving DecidableEq, Hashable

/-- Every policy but the first two acts after `RefuseFull`. -/
inductive Policy | block | evict | refuse
  deriving DecidableEq, Hashable

structure Call where
  pc : CallPc := .returned
  goal : Goal := .nothing
  /-- The task that it submits, for as long as it has it. -/
  task : Option Task := none
  policy : Policy := .refuse
  /-- The submission comes from one of the pool's started workers. -/
  fromWorker : Bool := false
  /-- The submission has been refused a thread. -/
  refused : Bool := false
  /-- Its last reading of `ctl`. -/
  seenState : Nat := Running
  seenCount : Nat := 0
  /-- It may reserve a slot below this count, and up to this state. -/
  limit : Nat := 0
  latest : Nat := Running
  /-- The worker that it is adding. -/
  child : Option Nat := none
  /-- How many workers it has added. -/
  added : Nat := 0
  deriving BEq, Hashable

instance : Inhabited Call := ⟨{}⟩

/-! ## A worker -/

inductive WorkerPc
  | absent | registered
  -- In `starting`, and not started.
  | reserved | inheriting
  -- Started.
  | lock | checkStop | collect | run | finished | next | look
  -- On its way out.
  | replaced | exit | gone
  deriving DecidableEq, Hashable

structure Worker where
  pc : WorkerPc := .absent
  /-- The task of its entry in `starting`. -/
  first : Option Task := none
  /-- The tasks in its hands, the innermost inline run first. -/
  tasks : List Task := []
  /-- The thread that is adding it, until that spawn has returned. -/
  spawner : Option Nat := none
  /-- Its last sleep has a time-out. -/
  timed : Bool := false
  deriving BEq, Hashable

instance : Inhabited Worker := ⟨{}⟩

/-- Past `CheckStop` and before `Unlock`, where it runs tasks and hooks. -/
def Worker.isBusy (w : Worker) : Bool :=
  w.pc = .collect ∨ w.pc = .run ∨ w.pc = .finished ∨ w.pc = .next

/-- Its thread exists, and will look at the queue unless a replacement takes over. -/
def Worker.isStarted (w : Worker) : Bool :=
  w.pc = .lock ∨ w.pc = .checkStop ∨ w.isBusy ∨ w.pc = .look

def Worker.isReservedForTask (w : Worker) : Bool := w.pc = .reserved ∧ w.first ≠ none

inductive Held | notStarted | idle | busy
  deriving DecidableEq, Hashable

/-- A worker's atomic word. -/
structure Word where
  held : Held := .notStarted
  interrupted : Bool := false
  deriving BEq, Hashable

instance : Inhabited Word := ⟨{}⟩

/-! ## Who sleeps -/

structure IdleWorkers where
  /-- The top comes first. -/
  stack : List Nat := []
  searcher : Option Nat := none
  /-- The workers that have parked, and that nobody has woken. -/
  asleep : List Nat := []
  deriving BEq, Hashable

namespace IdleWorkers

def wake (i : IdleWorkers) (w : Nat) : IdleWorkers := { i with asleep := i.asleep.filter (· ≠ w) }

def wakeAll (i : IdleWorkers) : IdleWorkers := { i with asleep := [] }

/-- `w` ceases to be the searcher, and gets off the stack. -/
def remove (i : IdleWorkers) (w : Nat) : IdleWorkers :=
  { i.wake w with stack := i.stack.filter (· ≠ w), searcher := i.searcher.filter (· ≠ w) }

/-- `w` ceases to be the searcher, goes on top of the stack unless it is there, and sleeps. -/
def park (i : IdleWorkers) (w : Nat) : IdleWorkers where
  stack := if w ∈ i.stack then i.stack else w :: i.stack
  searcher := i.searcher.filter (· ≠ w)
  asleep := w :: (i.wake w).asleep

def pickSearcher (i : IdleWorkers) (wanted : Bool) : IdleWorkers :=
  match wanted, i.searcher, i.stack with
  | true, none, w :: _ => { i.remove w with searcher := some w }
  | _, _, _ => i

end IdleWorkers

/-- The blocked submitters. -/
structure Line where
  /-- By priority, and then by age. -/
  asleep : List Nat := []
  /-- Each of these is promised a place, until it takes its verdict again. -/
  woken : List Nat := []
  deriving BEq, Hashable

namespace Line

def length (l : Line) : Nat := l.asleep.length + l.woken.length

def promise (l : Line) (n : Nat) : Line := ⟨l.asleep.drop n, l.woken ++ l.asleep.take n⟩

def wakeAll (l : Line) : Line := l.promise l.asleep.length

def remove (l : Line) (t : Nat) : Line := ⟨l.asleep.erase t, l.woken.erase t⟩

end Line

/-! ## The pool -/

/-- A visit to every member, under the main lock. -/
structure Sweep where
  inProgress : Bool := false
  /-- It is that of `shutdown_now`. -/
  stops : Bool := false
  /-- The members that it has yet to try as busy ones, and as idle ones. -/
  busy : List Nat := []
  idle : List Nat := []
  deriving BEq, Hashable

inductive Refusal | full | noThread | shutDown
  deriving DecidableEq, Hashable

/-- What has happened, for the guarantees to speak of. Lists are in the order of events. -/
structure History where
  submitted : List Task := []
  accepted : List Task := []
  refused : List (Task × Refusal) := []
  ran : List Task := []
  cancelled : List Task := []
  evicted : List Task := []
  /-- By `shutdown_now`. -/
  handedBack : List Task := []
  /-- The highest that `max` has been. -/
  highestMax : Nat
  spawnRefused : Bool := false
  /-- Some `shutdown_now` has ended its sweep. -/
  stopped : Bool := false
  /-- Runs of the terminated hook. -/
  hookRuns : Nat := 0
  deriving BEq, Hashable

structure State where
  -- `ctl`.
  state : Nat := Running
  count : Nat := 0
  /-- `shutdown()` itself has been called. This has a word of its own. -/
  shutdownCalled : Bool := false
  -- Under the queue lock.
  settings : Settings
  queue : List Task := []
  active : Nat := 0
  started : Nat := 0
  completed : Nat := 0
  /-- A verdict in Shutdown has been other than `RefuseShutDown`. -/
  followUp : Bool := false
  idle : IdleWorkers := {}
  line : Line := {}
  /-- The submitters that sleep until there is news of a spawn. -/
  awaitingSpawn : List Nat := []
  -- Under the main lock.
  members : List Nat := []
  sweep : Sweep := {}
  -- For each thread. A worker that calls the pool has a row in all three.
  word : Table Word := {}
  worker : Table Worker := {}
  call : Table Call := {}
  /-- No part of a real pool. Steps read it only to know that a submitted task is new. -/
  past : History
  deriving BEq, Hashable

namespace State

def new (settings : Settings) : State := { settings, past := { highestMax := settings.max } }

def load (s : State) : Nat := s.queue.length + s.active

def served (s : State) : Nat := max s.active (min s.started s.settings.max)

/-- Whether a place is free, beyond `promised` ones. -/
def hasRoom (s : State) (promised : Nat := 0) : Bool :=
  s.settings.capacity.all fun capacity => s.load + promised < capacity + s.served

abbrev HasSurplus (s : State) : Prop := s.started > s.settings.max

def spare (s : State) : Nat := s.count - s.started - s.worker.count Worker.isReservedForTask

/-- How many places are free, and promised to nobody. -/
def unpromised (s : State) : Nat :=
  match s.settings.capacity with
  | none => s.line.asleep.length
  | some capacity => capacity + s.served - s.load - s.line.woken.length

def offerRoom (s : State) : State := { s with line := s.line.promise s.unpromised }

/-- Worker `t` is at `pc`, and not in a call to the pool. -/
abbrev WorkerAt (s : State) (t : Nat) (pc : WorkerPc) : Prop :=
  (s.worker t).pc = pc ∧ (s.call t).pc = .returned

/-- Thread `t` may begin a call: it is an outsider, or a worker in a task or a hook. -/
abbrev MayCall (s : State) (t : Nat) : Prop :=
  (s.call t).pc = .returned ∧
  ((s.worker t).pc = .absent ∨ (s.worker t).isBusy ∨ (s.worker t).pc = .exit)

/-- Every thread has ended, sleeps, or is inside a task. -/
def AtRest (s : State) : Prop :=
  (∀ t ∈ s.call.keys, (s.call t).pc = .returned
    ∨ (s.call t).pc = .blocked ∧ t ∉ s.line.woken
    ∨ (s.call t).pc = .awaitSpawn ∧ t ∈ s.awaitingSpawn) ∧
  (∀ w ∈ s.worker.keys, (s.worker w).pc = .absent ∨ (s.worker w).pc = .gone
    ∨ (s.worker w).pc = .run ∨ w ∈ s.idle.asleep)
  deriving Decidable

end State

/-- A step that is possible only if `condition` holds. -/
@[irreducible] def onlyIf (condition : Prop) [Decidable condition] (next : State) : Option State :=
  if condition then some next else none

end Pool

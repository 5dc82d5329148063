import Pool.Protocol.State

/-! "Submitting" in `protocol.md`. In each step, `t` is the thread that takes it. -/
namespace Pool

inductive Verdict | shutDown | grow (limit : Nat) | awaitSpawn | noThread | enqueue | full
  deriving DecidableEq

namespace State

/-- The last state in which `t`'s submission of `k` is let in: Shutdown for a follow-up. -/
def latest (s : State) (t : Nat) (k : Task) : Nat :=
  if (s.call t).fromWorker ∧ (k.inScope ∨ ¬s.shutdownCalled) then Shutdown else Running

/-- The first row of the table that applies. -/
def verdict (s : State) (t : Nat) (k : Task) (room : Bool) : Verdict :=
  let mayGrowTo (limit : Nat) := ¬(s.call t).refused ∧ s.count < limit
  if s.state > s.latest t k then .shutDown
  else if mayGrowTo s.settings.core then .grow s.settings.core
  else if s.started = 0 ∧ s.count > 0 then .awaitSpawn
  else if s.started = 0 ∧ mayGrowTo 1 then .grow 1
  else if s.started = 0 then .noThread
  else if mayGrowTo s.settings.eager ∧ s.load ≥ s.started then .grow s.settings.eager
  else if room then .enqueue
  else if mayGrowTo s.settings.max then .grow s.settings.max
  else if s.spare > 0 then .awaitSpawn
  else .full

/-- `t` is about to take a verdict on `k`. It may be asleep, since any sleeper may wake. -/
abbrev Submits (s : State) (t : Nat) (k : Task) : Prop :=
  (s.call t).task = some k ∧
  ((s.call t).pc = .verdict ∨ (s.call t).pc = .awaitSpawn ∨ (s.call t).pc = .blocked)

/-- Whose turn it is stays open: a place that others in line could claim is free, or is not. -/
def Finds (s : State) (t : Nat) (k : Task) (v : Verdict) : Prop :=
  s.verdict t k s.hasRoom = v ∨ s.verdict t k (s.hasRoom (s.line.remove t).length) = v
  deriving Decidable

/-- What each verdict but `RefuseShutDown` does, with `me` as what is left of `t`'s call. -/
def judged (s : State) (t : Nat) (me : Call) : State :=
  { s with
    followUp := s.followUp ∨ s.state = Shutdown
    line := s.line.remove t
    call := s.call.set t me }

/-- Accepts `k` into what is left of the queue, and picks a searcher. -/
def push (s : State) (queue : List Task) (k : Task) : State :=
  { s with
    queue := insertBy Task.priority k queue
    idle := s.idle.pickSearcher true
    past := { s.past with accepted := s.past.accepted ++ [k] } }

def giveBack (s : State) (k : Task) (why : Refusal) : State :=
  { s with past := { s.past with refused := s.past.refused ++ [(k, why)] } }.offerRoom

/-- The tasks that go to make room for `k`: the lowest priority first, and the oldest first. -/
def victims (s : State) (k : Task) : List Task :=
  let mustWait := s.queue.drop (s.served - s.active)
  let eligible := mustWait.filter fun j => j.evictable ∧ j.priority ≤ k.priority
  let ordered := eligible.foldl (fun sorted j => insertBy (-·.priority) j sorted) []
  ordered.take (1 + (s.load - (s.settings.capacity.getD 0 + s.served)))

def survivors (s : State) (k : Task) : List Task := s.queue.filter (· ∉ s.victims k)

/-- The policy is discard oldest, and there are victims enough. -/
abbrev CanEvict (s : State) (t : Nat) (k : Task) : Prop :=
  (s.call t).policy = .evict ∧ s.settings.capacity ≠ some 0 ∧ s.victims k ≠ [] ∧
  { s with queue := s.survivors k }.hasRoom

/-- `k` is the first task of `w`, which has started and not collected it. -/
abbrev IsFirst (s : State) (k : Task) (w : Nat) : Prop :=
  (s.worker w).first = some k ∧ (s.worker w).isStarted

def unqueue (s : State) (k : Task) : State := { s with queue := s.queue.erase k }.offerRoom

def dropFirst (s : State) (w : Nat) : State :=
  { s with
    active := s.active - 1
    worker := s.worker.set w { s.worker w with first := none } }.offerRoom

def noteCancelled (s : State) (k : Task) : State :=
  { s with past := { s.past with cancelled := s.past.cancelled ++ [k] } }

end State

variable (s : State) (t : Nat) (k : Task)

/-- A submission begins. Nothing shared is touched yet. -/
def submit (policy : Policy) := onlyIf (s.MayCall t ∧ k ∉ s.past.submitted)
  { s with
    call := s.call.set t
      { pc := .verdict, goal := .submit, task := some k, policy, fromWorker := (s.worker t).isBusy }
    past := { s.past with submitted := s.past.submitted ++ [k] } }

def refuseShutDown := onlyIf (s.Submits t k ∧ s.Finds t k .shutDown) <|
  { s with line := s.line.remove t, call := s.call.set t {} }.giveBack k .shutDown

def grow (limit : Nat) := onlyIf (s.Submits t k ∧ s.Finds t k (.grow limit)) <|
  (s.judged t { s.call t with
    pc := .reserve, limit, latest := s.state, seenState := s.state, seenCount := s.count
  }).offerRoom

def awaitSpawn := onlyIf (s.Submits t k ∧ s.Finds t k .awaitSpawn) <|
  { s.judged t { s.call t with pc := .awaitSpawn } with
    awaitingSpawn := s.awaitingSpawn.insert t }.offerRoom

def refuseNoThread := onlyIf (s.Submits t k ∧ s.Finds t k .noThread) <|
  (s.judged t {}).giveBack k .noThread

def enqueue := onlyIf (s.Submits t k ∧ s.Finds t k .enqueue) <| (s.judged t {}).push s.queue k

def block := onlyIf (s.Submits t k ∧ s.Finds t k .full ∧ (s.call t).policy = .block) <|
  let priority (u : Nat) := ((s.call u).task.map Task.priority).getD 0
  { s.judged t { s.call t with pc := .blocked, refused := false } with
    line := { s.line.remove t with asleep := insertBy priority t (s.line.remove t).asleep }
  }.offerRoom

def evict :=
  let evicted := s.past.evicted ++ s.queue.filter (· ∈ s.victims k)
  let before := { s.judged t {} with past := { s.past with evicted } }
  onlyIf (s.Submits t k ∧ s.Finds t k .full ∧ s.CanEvict t k) <|
    (before.push (s.survivors k) k).offerRoom

def refuseFull :=
  onlyIf (s.Submits t k ∧ s.Finds t k .full ∧ (s.call t).policy ≠ .block ∧ ¬s.CanEvict t k) <|
    (s.judged t {}).giveBack k .full

/-- A submitter gives up its wait: it is timed out or interrupted, or is a future that is dropped.
One that takes a verdict leaves the line in that step. -/
def leaveLine := onlyIf (s.Submits t k ∧ (s.call t).pc ≠ .verdict) <|
  { s with line := s.line.remove t, call := s.call.set t {} }.giveBack k .full

def withdraw := onlyIf (s.MayCall t ∧ k ∈ s.queue) <| (s.unqueue k).noteCancelled k

def withdrawFirst (w : Nat) := onlyIf (s.MayCall t ∧ s.IsFirst k w) <|
  (s.dropFirst w).noteCancelled k

def tooLate := onlyIf (s.MayCall t ∧ k ∉ s.queue ∧ ∀ w ∈ s.worker.keys, ¬s.IsFirst k w) s

end Pool

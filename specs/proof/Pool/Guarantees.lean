import Pool.Protocol.Step

/-! What is proved, to hold against the guarantees of `protocol.md`. A `G‹n›` is true of every
reachable state `s`. A `G‹n›Step` is true of every step from one, by thread `t` to `s'`. -/
namespace Pool

def Worker.acceptedFirst (w : Worker) : List Task := if w.isStarted then w.first.toList else []
def Worker.pendingFirst (w : Worker) : List Task := if w.isStarted then [] else w.first.toList
def Worker.hasTask (w : Worker) : Bool := w.acceptedFirst ≠ [] ∨ w.tasks ≠ []
def Call.submitting (c : Call) : List Task := c.task.toList

variable (s : State) (t : Nat) (s' : State)

def State.undecided := s.call.collect Call.submitting ++ s.worker.collect Worker.pendingFirst
def State.waiting := s.queue ++ s.worker.collect Worker.acceptedFirst
def State.inHand := s.worker.collect Worker.tasks
def State.ended := s.past.ran ++ s.past.cancelled ++ s.past.evicted ++ s.past.handedBack

/-- A task is answered at most once. If accepted, it is in exactly one place or has ended once. -/
def G1 : Prop :=
  s.past.submitted.Nodup ∧
  s.past.submitted.Perm (s.undecided ++ s.past.accepted ++ s.past.refused.map Prod.fst) ∧
  s.past.accepted.Perm (s.waiting ++ s.inHand ++ s.ended)

/-- The count is bounded, and the queue is ordered by priority and then by age. -/
def G2 : Prop :=
  s.count ≤ s.past.highestMax ∧
  s.queue.Pairwise fun j k =>
    j.priority > k.priority ∨ j.priority = k.priority ∧ [j, k].Sublist s.past.accepted

def G2Step : Prop :=
  -- A slot is reserved within a limit, which was within `max` when the addition was decided.
  (s'.count > s.count → s'.count ≤ (s.call t).limit) ∧
  ((s'.call t).pc = .reserve → (s'.call t).limit ≤
    if (s.call t).pc = .reserve then (s.call t).limit else s.settings.max) ∧
  -- Until the pool has closed, no worker's leaving takes it below the floor.
  (s'.started < s.started → ¬s.IsClosed → s'.started ≥ s.settings.floor) ∧
  -- No task is admitted beyond the capacity.
  (∀ k ∈ s'.queue, k ∉ s.queue → ∀ capacity ∈ s.settings.capacity,
    s'.load ≤ capacity + s'.served) ∧
  -- What a worker takes from the queue is its head.
  (s'.active > s.active → s'.queue ≠ s.queue → s.queue = (s'.worker t).tasks ++ s'.queue) ∧
  -- No task is evicted in favour of one of lower priority.
  (∀ j ∈ s'.past.evicted, j ∉ s.past.evicted → ∀ k ∈ (s.call t).task,
    j.evictable ∧ j.priority ≤ k.priority)

/-- Waiting tasks and sleepers in line have a started worker, and no wait for a spawn lasts. -/
def G3 : Prop :=
  (s.waiting ≠ [] ∨ s.line.asleep ≠ [] → ∃ w ∈ s.worker.keys, (s.worker w).isStarted) ∧
  (s.AtRest → s.awaitingSpawn = [])

/-- At rest, a task waits only if no worker is idle, and the pool could not grow for it. -/
def G4 : Prop :=
  s.AtRest → s.waiting ≠ [] →
    (∀ w ∈ s.worker.keys, (s.worker w).isStarted → (s.worker w).pc = .run) ∧
    (s.started ≥ s.settings.eager ∨ s.past.spawnRefused)

/-- The hook runs once, in Tidying, after the last task and the last worker. A pool that is shut
down, at rest and in no task has terminated. -/
def G5 : Prop :=
  s.past.hookRuns = (if s.state = Terminated then 1 else 0) ∧
  (s.state ≥ Tidying → s.waiting = [] ∧ s.inHand = [] ∧
    ∀ w ∈ s.worker.keys, (s.worker w).pc = .absent ∨ (s.worker w).pc = .gone) ∧
  (s.state ≠ Running → s.AtRest → s.inHand = [] → s.state = Terminated)

/-- A running task's flag is clear before Stop, and set once a `shutdown_now` has swept. -/
def G6 : Prop :=
  ∀ w ∈ s.worker.keys, (s.worker w).pc = .run →
    ((s.word w).interrupted → s.state ≥ Stop) ∧ (s.past.stopped → (s.word w).interrupted)

/-- At rest, a submitter is blocked only if there is no room. -/
def G8 : Prop := s.AtRest → ∀ t ∈ s.call.keys, (s.call t).pc = .blocked → ¬s.hasRoom

/-- A submitter that has not waited is refused as full only if those in line could claim
every free place, and no worker is being started without a task. -/
def G8Step : Prop :=
  ∀ k ∈ (s.call t).task, s'.past.refused = s.past.refused ++ [(k, .full)] →
    (s.call t).pc = .verdict → ¬s.hasRoom (s.line.remove t).length ∧
      ∀ w ∈ s.worker.keys, (s.worker w).pc = .reserved → (s.worker w).first ≠ none

/-- At rest above the floor, every idle worker has a time-out. -/
def G11 : Prop := s.AtRest → s.MayExpire → ∀ w ∈ s.idle.asleep, (s.worker w).timed

/-- The counts agree with what the threads are doing, and at rest no slot is merely reserved. -/
def G12 : Prop :=
  s.started = s.worker.count Worker.isStarted ∧
  s.active = s.worker.count Worker.hasTask ∧
  s.completed = s.past.ran.length ∧
  (s.AtRest → s.count = s.started)

/-- The pool outlasts every task and hook on a worker, and only a stop hands tasks back. -/
def G13 : Prop :=
  (∀ w ∈ s.worker.keys, (s.worker w).isBusy → s.state ≤ Stop) ∧
  (s.state ≤ Shutdown → s.past.handedBack = [])

/-- Until a stop, a follow-up can be refused only as full. Once the pool is shut down, no other
submission is queued or sets out to add a worker. -/
def G13Step : Prop :=
  ∀ k ∈ (s.call t).task,
    if s.state ≤ Shutdown ∧ (s.worker t).isBusy ∧ (k.inScope ∨ ¬s.shutdownCalled) then
      s'.past.refused = s.past.refused ∨ s'.past.refused = s.past.refused ++ [(k, .full)]
    else s.state ≠ Running →
      s'.queue = s.queue ∧ ((s'.call t).pc = .reserve → (s.call t).pc = .reserve)

def Guarantees : Prop := G1 s ∧ G2 s ∧ G3 s ∧ G4 s ∧ G5 s ∧ G6 s ∧ G8 s ∧ G11 s ∧ G12 s ∧ G13 s

def StepGuarantees : Prop := G2Step s t s' ∧ G8Step s t s' ∧ G13Step s t s'

/-- All of the above. `Theorems.lean` proves `Sound step`. -/
def Sound (rules : State → Nat → Action → Option State) : Prop :=
  ∀ s, Reachable rules s →
    Guarantees s ∧ ∀ t a s', rules s t a = some s' → StepGuarantees s t s'

/-- It begins a call to the pool, which no thread owes. -/
def Action.beginsCall : Action → Bool
  | .submit .. | .withdraw _ | .withdrawFirst .. | .tooLate _ | .prestart | .join
  | .configure _ | .limitFollowUps | .shutDown | .shutDownNow => true
  | _ => false

def State.CanGoOn : Prop := ∃ a, ¬a.beginsCall ∧ (step s t a).isSome

/-- No guarantee holds because `step` gets stuck: a thread in a call, and a worker that has a
thread, can always go on, unless it has to wait for a sweep that can. -/
def NeverStuck : Prop :=
  ∀ t, (s.call t).pc ≠ .returned ∨ (s.worker t).pc ∉ [.absent, .registered, .gone] →
    s.CanGoOn t ∨ ∃ u, (s.call u).pc = .sweep ∧ s.CanGoOn u

end Pool

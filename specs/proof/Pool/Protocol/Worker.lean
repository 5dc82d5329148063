import Pool.Protocol.AddWorker
import Pool.Protocol.Submit

/-! "A worker" in `protocol.md`. The worker is `t`. -/
namespace Pool

namespace State

def goto (s : State) (t : Nat) (pc : WorkerPc) : State :=
  { s with worker := s.worker.set t { s.worker t with pc } }

/-- Puts `k` into the hands of `t`, which goes on at `pc`. -/
def hand (s : State) (t : Nat) (k : Task) (pc : WorkerPc) : State :=
  { s with worker := s.worker.set t { s.worker t with pc, tasks := k :: (s.worker t).tasks } }

/-- Counts `k`, the innermost task of `t`, which goes on at `pc`. -/
def complete (s : State) (t : Nat) (k : Task) (pc : WorkerPc) : State :=
  { s with
    completed := s.completed + 1
    worker := s.worker.set t { s.worker t with pc, tasks := (s.worker t).tasks.tail }
    past := { s.past with ran := s.past.ran ++ [k] } }

/-- Workers need not stay for further tasks. -/
abbrev IsClosed (s : State) : Prop :=
  s.state ≥ Stop ∨ s.state = Shutdown ∧ (¬s.followUp ∨ s.load = 0)

/-- `t` looks, and none of the first three rows applies. -/
abbrev FindsNothing (s : State) (t : Nat) : Prop :=
  s.WorkerAt t .look ∧ ¬s.HasSurplus ∧ s.queue = [] ∧ ¬s.IsClosed

abbrev MayExpire (s : State) : Prop := s.settings.expires ∧ s.started > s.settings.floor

/-- After a follow-up, workers may sleep in Shutdown. So the end of the last task is passed on. -/
def leave (s : State) (t : Nat) : State :=
  { s.goto t .exit with
    count := s.count - 1
    started := s.started - 1
    line := s.line.wakeAll
    idle := (s.idle.remove t).pickSearcher (s.queue ≠ [] ∨ s.followUp ∧ s.load = 0) }

end State

variable (s : State) (t : Nat) (k : Task)

def lock := onlyIf (s.WorkerAt t .lock)
  { s.goto t .checkStop with word := s.word.set t { held := .busy } }

def checkStop := onlyIf (s.WorkerAt t .checkStop)
  { s.goto t (if (s.worker t).tasks = [] then .collect else .run) with
    word := s.word.set t { s.word t with interrupted := (s.word t).interrupted ∨ s.state ≥ Stop } }

def takeFirst := onlyIf (s.WorkerAt t .collect ∧ (s.worker t).first = some k)
  { s with worker := s.worker.set t { s.worker t with pc := .run, first := none, tasks := [k] } }

def noFirst := onlyIf (s.WorkerAt t .collect ∧ (s.worker t).first = none) <| s.goto t .next

def finish := onlyIf (s.WorkerAt t .run ∧ (s.worker t).tasks = [k])
  { s.complete t k .finished with active := s.active - 1, line := s.line.promise 1 }

/-- It has no task in hand, and is still busy. -/
abbrev State.BetweenTasks : Prop := s.WorkerAt t .finished ∨ s.WorkerAt t .next

def takeNext := onlyIf (s.BetweenTasks t ∧ ¬s.HasSurplus ∧ s.queue.head? = some k)
  { s.hand t k .run with queue := s.queue.tail, active := s.active + 1 }

def unlock := onlyIf (s.BetweenTasks t)
  { s.goto t .look with word := s.word.set t { held := .idle } }

/-- G10 narrows when a join may do this. The guarantees here hold whenever it does. -/
def joinInline := onlyIf (s.WorkerAt t .run ∧ k ∈ s.queue) <| (s.unqueue k).hand t k .run

/-- `JoinInline` of a first task, which only version 1 traces may take. -/
def joinFirst (w : Nat) := onlyIf (s.WorkerAt t .run ∧ s.IsFirst k w) <|
  (s.dropFirst w).hand t k .run

def finishInline :=
  onlyIf (s.WorkerAt t .run ∧ (s.worker t).tasks.head? = some k ∧ (s.worker t).tasks.tail ≠ []) <|
    s.complete t k .run

/-- Any task may have panicked. A worker that wants no replacement just carries on. -/
def reconsider :=
  onlyIf (s.WorkerAt t .finished ∧ ¬s.HasSurplus ∧ (s.state = Running ∨ s.queue ≠ []))
    { s.goto t .next with call := s.call.set t { pc := .register, goal := .replace } }

def replaced := onlyIf (s.WorkerAt t .replaced) <| s.goto t .exit

def exit := onlyIf (s.WorkerAt t .exit ∧ (s.worker t).spawner ≠ none ∧ ¬s.sweep.inProgress) <|
  s.goto t .gone

/-- `Unregister` by a thread whose spawn has returned. -/
def unregister := onlyIf (s.WorkerAt t .exit ∧ (s.worker t).spawner = none ∧ ¬s.sweep.inProgress) <|
  s.unregistered t t {}

/-! A worker may look while it is asleep: that is a time-out, or a wake-up for no reason. -/

def leaveAboveMax := onlyIf (s.WorkerAt t .look ∧ s.HasSurplus) <| s.leave t

def take := onlyIf (s.WorkerAt t .look ∧ ¬s.HasSurplus ∧ s.queue.head? = some k)
  { s.hand t k .lock with
    queue := s.queue.tail
    active := s.active + 1
    idle := (s.idle.remove t).pickSearcher (s.queue.tail ≠ []) }

def leaveClosed := onlyIf (s.WorkerAt t .look ∧ ¬s.HasSurplus ∧ s.queue = [] ∧ s.IsClosed) <|
  s.leave t

def leaveTimedOut := onlyIf (s.FindsNothing t ∧ s.MayExpire) <| s.leave t

def idle := onlyIf (s.FindsNothing t)
  { s with
    idle := s.idle.park t
    worker := s.worker.set t { s.worker t with timed := s.MayExpire } }.offerRoom

end Pool

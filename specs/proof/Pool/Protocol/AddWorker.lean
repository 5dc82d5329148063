import Pool.Protocol.State

/-! "Adding a worker" in `protocol.md`. `t` takes the step, and `w` is the new worker. -/
namespace Pool

namespace Call

/-- A submitter that has added a worker surveys the backlog next. -/
def succeeded (me : Call) : Call :=
  { me with goal := if me.goal = .submit then .backlog else me.goal, added := me.added + 1 }

/-- Only a submitter tries again. -/
def failed (me : Call) : Call := { me with goal := if me.goal = .submit then .submit else .nothing }

/-- Where a call goes on, after an addition or a try to terminate. -/
def resumed (me : Call) : Call :=
  if me.goal = .submit then { me with pc := .verdict, child := none }
  else if me.goal = .backlog ∨ me.goal = .prestart then { me with pc := .survey, child := none }
  else {}

abbrev MayReserve (me : Call) : Prop := me.seenState ≤ me.latest ∧ me.seenCount < me.limit

end Call

abbrev State.HasBacklog (s : State) : Prop := s.load > s.started + s.spare

/-- `t` has asked the system for a thread, which has yet to take `Start`. -/
abbrev State.InFlight (s : State) (t w : Nat) : Prop :=
  (s.call t).pc = .spawn ∧ (s.call t).child = some w ∧
  ((s.worker w).pc = .reserved ∨ (s.worker w).pc = .inheriting)

variable (s : State) (t w : Nat)

/-- A prestart begins. -/
def prestart := onlyIf (s.MayCall t)
  { s with call := s.call.set t { pc := .survey, goal := .prestart } }

/-- A task begins to join another, and first looks for a backlog. -/
def join := onlyIf (s.WorkerAt t .run)
  { s with call := s.call.set t { pc := .survey, goal := .backlog } }

def survey :=
  let me := s.call t
  let wanted := if me.goal = .prestart then me.added < s.settings.core else s.HasBacklog
  let adder := { me with
    pc := .reserve, seenState := s.state, seenCount := s.count
    limit := if me.goal = .prestart then s.settings.core else s.settings.eager
    latest := if s.HasBacklog then Shutdown else Running }
  onlyIf (me.pc = .survey) { s with call := s.call.set t (if wanted then adder else {}) }

def decline := onlyIf ((s.call t).pc = .reserve ∧ ¬(s.call t).MayReserve)
  { s with call := s.call.set t (s.call t).failed.resumed }

def loseRace :=
  let me := s.call t
  onlyIf (me.pc = .reserve ∧ me.MayReserve ∧ ¬(me.seenState = s.state ∧ me.seenCount = s.count))
    { s with call := s.call.set t { me with seenState := s.state, seenCount := s.count } }

def reserve :=
  let me := s.call t
  onlyIf (me.pc = .reserve ∧ me.MayReserve ∧ me.seenState = s.state ∧ me.seenCount = s.count)
    { s with count := s.count + 1, call := s.call.set t { me with pc := .register } }

/-- `w` is any number that no worker has had. -/
def register :=
  onlyIf ((s.call t).pc = .register ∧ ¬s.sweep.inProgress ∧ s.state < Stop ∧
      (s.worker w).pc = .absent)
    { s with
      members := s.members ++ [w]
      worker := s.worker.set w { pc := .registered, spawner := some t }
      call := s.call.set t { s.call t with pc := .enrol, child := some w } }

def registerTooLate :=
  let me := s.call t
  onlyIf (me.pc = .register ∧ ¬s.sweep.inProgress ∧ s.state ≥ Stop)
    { s with call := s.call.set t
              { me.failed with pc := if me.goal = .replace then .tryTerminate else .rollBack } }

def enrol :=
  let me := s.call t
  onlyIf (me.pc = .enrol ∧ me.child = some w)
    { s with
      awaitingSpawn := []
      worker := s.worker.set w { s.worker w with
        pc := if me.goal = .replace then .inheriting else .reserved, first := me.task }
      call := s.call.set t { me with pc := .spawn, task := none } }

/-- `Start` in a reserved slot, by the spawner or by the new thread. -/
def start :=
  let new := s.worker w
  onlyIf (new.pc = .reserved ∧ (t = w ∨ new.spawner = some t))
    { s with
      started := s.started + 1
      active := s.active + new.first.toList.length
      awaitingSpawn := []
      line := s.line.wakeAll
      idle := if s.started = s.settings.floor then s.idle.wakeAll else s.idle
      worker := s.worker.set w { new with pc := .lock }
      past := { s.past with accepted := s.past.accepted ++ new.first.toList } }

/-- `Start` of a replacement for `old`, which is no worker from here on. It learns that when its
spawn returns. -/
def startReplacement (old : Nat) :=
  onlyIf ((s.worker w).pc = .inheriting ∧ (s.worker w).spawner = some old ∧ (t = w ∨ t = old))
    { s with worker := (s.worker.set w { s.worker w with pc := .lock }).set old
                        { s.worker old with pc := .replaced } }

def spawnRefused :=
  let me := s.call t
  onlyIf (s.InFlight t w)
    { s with
      worker := s.worker.set w { s.worker w with pc := .gone, first := none }
      call := s.call.set t { me.failed with
        pc := if me.goal = .replace then .unregister else .rollBack
        task := (s.worker w).first, refused := true }
      past := { s.past with spawnRefused := true } }

def rollBack :=
  let me := s.call t
  onlyIf (me.pc = .rollBack)
    { s with
      count := s.count - 1
      awaitingSpawn := []
      call := s.call.set t
        { me with pc := if me.child = none then .tryTerminate else .unregister } }

def spawnReturns :=
  let me := s.call t
  onlyIf (me.pc = .spawn ∧ me.child = some w ∧ ¬s.InFlight t w ∧ (s.worker w).pc ≠ .gone ∧
      ¬s.sweep.inProgress)
    { s with
      worker := s.worker.set w { s.worker w with spawner := none }
      call := s.call.set t me.succeeded.resumed }

/-- Removes the record of `w`. Then `t`, whose call is `me`, tries to terminate the pool. -/
def State.unregistered (me : Call) : State :=
  { s with
    members := s.members.filter (· ≠ w)
    worker := s.worker.set w { s.worker w with pc := .gone, spawner := none }
    call := s.call.set t { me with pc := .tryTerminate, child := none } }

/-- `Unregister` after a refused spawn. -/
def unregisterRefused :=
  onlyIf ((s.call t).pc = .unregister ∧ (s.call t).child = some w ∧ ¬s.sweep.inProgress) <|
    s.unregistered t w (s.call t)

/-- `Unregister` by a spawner that finds the thread done already. -/
def unregisterDone :=
  onlyIf ((s.call t).pc = .spawn ∧ (s.call t).child = some w ∧ (s.worker w).pc = .gone ∧
      ¬s.sweep.inProgress) <|
    s.unregistered t w (s.call t).succeeded

end Pool

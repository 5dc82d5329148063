import Pool.Protocol.AddWorker

/-! "Setters and shutdown" in `protocol.md`. `t` takes the step, and `w` is a member. -/
namespace Pool

def State.close (s : State) (t : Nat) (state : Nat) (goal : Goal) : State :=
  { s with
    state := max s.state state
    line := s.line.wakeAll
    awaitingSpawn := []
    call := s.call.set t { pc := .beginSweep, goal } }

abbrev State.MayTidy (s : State) : Prop :=
  (s.state = Shutdown ∨ s.state = Stop) ∧ s.count = 0 ∧ s.members = []

variable (s : State) (t w : Nat)

def configure (settings : Settings) := onlyIf (s.MayCall t ∧ settings.Valid)
  { s with
    settings
    line := s.line.wakeAll
    call := s.call.set t { pc := .beginSweep, goal := .backlog }
    past := { s.past with highestMax := max s.past.highestMax settings.max } }

/-- `shutdown()` does this before `ShutDown`. A drop, `detach` and `shutdown_within` do not. -/
def limitFollowUps := onlyIf (s.MayCall t) { s with shutdownCalled := true }

def shutDown := onlyIf (s.MayCall t) <| s.close t Shutdown .shutdown

def shutDownNow := onlyIf (s.MayCall t)
  { s.close t Stop .stop with
    queue := []
    past := { s.past with handedBack := s.past.handedBack ++ s.queue } }

def beginSweep :=
  let stops := (s.call t).goal = .stop
  onlyIf ((s.call t).pc = .beginSweep ∧ ¬s.sweep.inProgress)
    { s with
      sweep := {
        inProgress := true, stops, busy := if stops then s.members else [], idle := s.members }
      call := s.call.set t { s.call t with pc := .sweep } }

abbrev State.TriesBusy : Prop := (s.call t).pc = .sweep ∧ w ∈ s.sweep.busy

def State.triedBusy : State :=
  { s with sweep := { s.sweep with busy := s.sweep.busy.filter (· ≠ w) } }

def interruptBusy := onlyIf (s.TriesBusy t w ∧ (s.word w).held = .busy)
  { s.triedBusy w with word := s.word.set w { s.word w with interrupted := true } }

/-- A flag that is set already may be set again, or skipped. -/
def skipIdle := onlyIf (s.TriesBusy t w ∧ ((s.word w).held ≠ .busy ∨ (s.word w).interrupted)) <|
  s.triedBusy w

abbrev State.TriesIdle : Prop := (s.call t).pc = .sweep ∧ w ∈ s.sweep.idle ∧ w ∉ s.sweep.busy

def State.triedIdle : State :=
  { s with sweep := { s.sweep with idle := s.sweep.idle.filter (· ≠ w) } }

def interruptIdle := onlyIf (s.TriesIdle t w ∧ (s.word w).held = .idle)
  { s.triedIdle w with
    word := s.word.set w { s.word w with interrupted := true }
    idle := s.idle.wake w }

def skipBusy := onlyIf (s.TriesIdle t w ∧ (s.word w).held ≠ .idle) <| s.triedIdle w

/-- The sweep releases the main lock. -/
def endSweep :=
  let me := s.call t
  onlyIf (me.pc = .sweep ∧ s.sweep.busy = [] ∧ s.sweep.idle = [])
    { s with
      sweep := {}
      call := s.call.set t { me with pc := if me.goal = .backlog then .survey else .tryTerminate }
      past := { s.past with stopped := s.past.stopped ∨ s.sweep.stops } }

def tidy := onlyIf ((s.call t).pc = .tryTerminate ∧ ¬s.sweep.inProgress ∧ s.MayTidy)
  { s with state := Tidying, call := s.call.set t { s.call t with pc := .terminate } }

def notYet := onlyIf ((s.call t).pc = .tryTerminate ∧ ¬s.sweep.inProgress ∧ ¬s.MayTidy)
  { s with call := s.call.set t (s.call t).resumed }

def terminate := onlyIf ((s.call t).pc = .terminate)
  { s with
    state := Terminated
    call := s.call.set t (s.call t).resumed
    past := { s.past with hookRuns := s.past.hookRuns + 1 } }

end Pool

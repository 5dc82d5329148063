import Pool.Invariants.Counts

/-! The members, the sweep and the end. -/
namespace Pool

variable {s : State}

theorem mem_members (r : Reachable step s) (w) : w ∈ s.members ↔
    (s.worker w).pc ≠ .absent ∧ (s.worker w).pc ≠ .gone ∨ (s.worker w).spawner ≠ none := by
  by_induction r
  have sh := shape r; have := sh.adds t
  each_action a h <;> auto

@[grind] def Call.sweeps (c : Call) : Bool := c.pc = .sweep

instance : Counted Call.sweeps := ⟨rfl⟩

theorem one_sweep (r : Reachable step s) :
    s.call.count Call.sweeps = (if s.sweep.inProgress then 1 else 0) ∧
    (¬s.sweep.inProgress → s.sweep.idle = []) := by
  by_induction r
  each_action a h <;> auto

theorem deserted (r : Reachable step s) : s.state ≥ Tidying → s.count = 0 ∧ s.members = [] := by
  by_induction r
  have := tidying r t; have := ((shape r).callOk t).2.2.2.2.2.2.2.2
  each_action a h <;> auto

@[grind] def Call.willTryToTerminate (c : Call) : Bool :=
  c.pc = .tryTerminate ∨ (c.pc = .beginSweep ∨ c.pc = .sweep) ∧ c.goal ≠ .backlog

instance : Counted Call.willTryToTerminate := ⟨rfl⟩

/-- Whoever makes termination possible goes on to try it. -/
theorem will_terminate (r : Reachable step s) :
    s.MayTidy → 0 < s.call.count Call.willTryToTerminate := by
  by_induction r
  have member := (mem_members r t).mpr
  each_action a h
  case register => exact fun tidy => by simpa using tidy.2.2
  case rollBack =>
    have member w (child : (s.call t).child = some w) : w ∈ s.members :=
      (mem_members r w).mpr (.inr (by simp [((shape r).adds t w child).1]))
    cases child : (s.call t).child <;> auto
  all_goals auto

end Pool

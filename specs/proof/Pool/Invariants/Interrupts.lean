import Pool.Invariants.MainLock

/-! A worker's word follows its steps, and only a stop sets the flag that a task sees. -/
namespace Pool

variable {s : State}

theorem stop_goal (r : Reachable step s) (u) : (s.call u).goal = .stop → s.state ≥ Stop := by
  by_induction r
  each_action a h <;> auto

theorem stop_sweep (r : Reachable step s) :
    s.past.stopped ∨ s.sweep.stops ∨ s.sweep.busy ≠ [] → s.state ≥ Stop := by
  by_induction r
  have := stop_goal r t
  each_action a h <;> auto

theorem word_held (r : Reachable step s) (w) :
    ((s.worker w).pc = .checkStop ∨ (s.worker w).isBusy → (s.word w).held = .busy) ∧
    ((s.worker w).pc = .look → (s.word w).held = .idle) := by
  by_induction r
  each_action a h <;> auto

theorem flag_clear (r : Reachable step s) (w) :
    (s.word w).held = .busy → (s.word w).interrupted → s.state ≥ Stop := by
  by_induction r
  have := stop_sweep r
  each_action a h <;> auto

theorem flag_set (r : Reachable step s) (w) : (s.worker w).isBusy →
    s.past.stopped ∨ s.sweep.stops ∧ w ∉ s.sweep.busy → (s.word w).interrupted := by
  by_induction r
  each_action a h
  case checkStop => have := stop_sweep r; auto
  case beginSweep => have := mem_members r w; auto
  case skipIdle => have := word_held r w; auto
  all_goals auto

end Pool

import Pool.Invariants.Shape

/-! The counts agree with the threads, and stay within their bounds. -/
namespace Pool

@[grind] def Call.hasSlot (c : Call) : Bool :=
  (c.pc = .register ∨ c.pc = .enrol) ∧ c.goal ≠ .replace ∨ c.pc = .rollBack

@[grind] def Worker.isReserved (w : Worker) : Bool := w.pc = .reserved
@[grind] def Worker.isSpare (w : Worker) : Bool := w.pc = .reserved ∧ w.first = none
@[grind] def Worker.isFree (w : Worker) : Bool := w.isStarted ∧ ¬w.hasTask

instance : Counted Call.hasSlot := ⟨rfl⟩
instance : Counted Worker.isStarted := ⟨rfl⟩
instance : Counted Worker.hasTask := ⟨rfl⟩
instance : Counted Worker.isReserved := ⟨rfl⟩
instance : Counted Worker.isReservedForTask := ⟨rfl⟩
instance : Counted Worker.isSpare := ⟨rfl⟩
instance : Counted Worker.isFree := ⟨rfl⟩

variable {s : State}

theorem started_eq (r : Reachable step s) : s.started = s.worker.count Worker.isStarted := by
  by_induction r
  have sh := shape r; have := sh.adds t
  each_action a h <;> auto

theorem started_pos (r : Reachable step s) (w) (h : (s.worker w).isStarted) : 0 < s.started :=
  started_eq r ▸ s.worker.count_pos w _ h

theorem active_eq (r : Reachable step s) : s.active = s.worker.count Worker.hasTask := by
  by_induction r
  have sh := shape r; have := sh.adds t; have := sh.workerOk
  each_action a h <;> auto

theorem completed_eq (r : Reachable step s) : s.completed = s.past.ran.length := by
  by_induction r
  each_action a h <;> auto

/-- A slot is a started worker's, or is with the adder until `Enrol`, or in `starting` after it. -/
theorem count_eq (r : Reachable step s) :
    s.count = s.started + s.call.count Call.hasSlot + s.worker.count Worker.isReserved := by
  by_induction r
  have sh := shape r; have := sh.adds t; have := sh.callOk t; have := started_pos r t
  each_action a h <;> auto

theorem reserved_eq (s : State) : s.worker.count Worker.isReserved =
    s.worker.count Worker.isReservedForTask + s.worker.count Worker.isSpare :=
  Table.count_split _ _ _ fun _ => by grind

theorem free_eq (r : Reachable step s) : s.started = s.active + s.worker.count Worker.isFree := by
  rw [started_eq r, active_eq r]
  exact Table.count_split _ _ _ fun w => by have := (shape r).workerOk w; grind

theorem active_lt (r : Reachable step s) (w)
    (h : (s.worker w).pc = .finished ∨ (s.worker w).pc = .next ∨ (s.worker w).pc = .look) :
    s.active < s.started := by
  have := free_eq r; have := s.worker.count_pos w Worker.isFree; have := (shape r).workerOk w
  grind

theorem settings_valid (r : Reachable step s) :
    s.settings.Valid ∧ s.settings.max ≤ s.past.highestMax := by
  by_induction r
  each_action a h <;> auto

theorem limit_le (r : Reachable step s) (u) : (s.call u).limit ≤ s.past.highestMax := by
  by_induction r
  have := settings_valid r
  each_action a h <;> first | assumption | grind [Settings.eager]

theorem count_le (r : Reachable step s) : s.count ≤ s.past.highestMax := by
  by_induction r
  have := limit_le r t
  each_action a h <;> auto

@[grind] def Call.runsHook (c : Call) : Bool := c.pc = .terminate

instance : Counted Call.runsHook := ⟨rfl⟩

theorem hook_once (r : Reachable step s) :
    s.call.count Call.runsHook = (if s.state = Tidying then 1 else 0) ∧
    s.past.hookRuns = (if s.state = Terminated then 1 else 0) ∧ s.state ≤ Terminated := by
  by_induction r
  each_action a h <;> auto

theorem tidying (r : Reachable step s) (t) : (s.call t).pc = .terminate → s.state = Tidying := by
  have := hook_once r; have := s.call.count_pos t Call.runsHook
  grind

theorem queue_served (r : Reachable step s) : s.queue ≠ [] → 0 < s.started ∧ s.state < Stop := by
  by_induction r
  have := settings_valid r; have := count_eq r; have := tidying r t
  each_action a h <;> auto

theorem awaited_spawn (r : Reachable step s) : s.awaitingSpawn ≠ [] → s.started < s.count := by
  by_induction r
  have := started_pos r t
  each_action a h <;> auto

end Pool

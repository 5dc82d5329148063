import Pool.Invariants.Interrupts

/-! No worker sleeps through something that it should act on. -/
namespace Pool

namespace IdleWorkers
variable (i : IdleWorkers) (w v : Nat) (wanted : Bool)

/-- `w` is on the stack, or has just been picked from it. -/
def Has : Prop := w ∈ i.stack ∨ i.searcher = some w

/-- A sleeper is on the stack, and the searcher is not. -/
def Ok : Prop := ∀ w, (w ∈ i.asleep → w ∈ i.stack) ∧ (i.searcher = some w → w ∉ i.stack)

/-- If any worker is idle, one is on its way to look. -/
def Searching : Prop := i.stack = [] ∨ i.searcher ≠ none

@[grind =] theorem has_wake : (i.wake v).Has w ↔ i.Has w := .rfl
@[grind =] theorem has_wakeAll : i.wakeAll.Has w ↔ i.Has w := .rfl
@[grind =] theorem has_remove : (i.remove v).Has w ↔ i.Has w ∧ w ≠ v := by
  simp [Has, remove, Option.filter_eq_some_iff]; grind
@[grind =] theorem has_park : (i.park v).Has w ↔ i.Has w ∨ w = v := by
  simp [Has, park, Option.filter_eq_some_iff]; grind
@[grind =] theorem has_pick : (i.pickSearcher wanted).Has w ↔ i.Has w := by
  unfold pickSearcher; split <;> simp_all [Has, remove]; grind

@[grind =] theorem asleep_wake : w ∈ (i.wake v).asleep ↔ w ∈ i.asleep ∧ w ≠ v := by simp [wake]
@[grind =] theorem asleep_wakeAll : i.wakeAll.asleep = [] := rfl
@[grind =] theorem asleep_remove : w ∈ (i.remove v).asleep ↔ w ∈ i.asleep ∧ w ≠ v :=
  i.asleep_wake ..
@[grind =] theorem asleep_park : w ∈ (i.park v).asleep ↔ w ∈ i.asleep ∨ w = v := by
  simp [park, wake]; grind
@[grind →] theorem asleep_pick : w ∈ (i.pickSearcher wanted).asleep → w ∈ i.asleep := by
  unfold pickSearcher; split <;> simp +contextual [remove, wake]

theorem searching_pick (h : wanted) : (i.pickSearcher wanted).Searching := by
  obtain ⟨_ | _, _ | _, _⟩ := i <;> simp [h, pickSearcher, Searching]

variable {i}

theorem Ok.wake (h : i.Ok) : (i.wake v).Ok := fun w => by have := h w; grind [IdleWorkers.wake]
theorem Ok.wakeAll (h : i.Ok) : i.wakeAll.Ok := fun w => by have := h w; grind [IdleWorkers.wakeAll]
theorem Ok.remove (h : i.Ok) : (i.remove v).Ok := fun w => by
  have := h w; simp [IdleWorkers.remove, IdleWorkers.wake, Option.filter_eq_some_iff]; grind
theorem Ok.park (h : i.Ok) : (i.park v).Ok := fun w => by
  have := h w; simp [IdleWorkers.park, IdleWorkers.wake, Option.filter_eq_some_iff]; grind
theorem Ok.pick (h : i.Ok) : (i.pickSearcher wanted).Ok := fun w => by
  have := h w; unfold pickSearcher; split <;> grind [IdleWorkers.remove, IdleWorkers.wake]

end IdleWorkers

variable {s : State}

theorem idle_ok (r : Reachable step s) : s.idle.Ok := by
  by_induction r with IdleWorkers.Ok
  each_action a h
  case start => split; exact ih.wakeAll; exact ih
  case idle => exact ih.park _
  case interruptIdle => exact ih.wake _
  case enqueue | evict => exact ih.pick _
  case take | leaveAboveMax | leaveClosed | leaveTimedOut => exact (ih.remove _).pick _
  all_goals exact ih

theorem idle_looks (r : Reachable step s) (w) : s.idle.Has w → (s.worker w).pc = .look := by
  by_induction r with IdleWorkers.Has
  have sh := shape r; have := sh.adds t
  each_action a h <;> auto

theorem sleeper_looks (r : Reachable step s) (w) (h : w ∈ s.idle.asleep) :
    (s.worker w).pc = .look :=
  idle_looks r w (.inl ((idle_ok r w).1 h))

theorem task_is_sought (r : Reachable step s) : s.queue ≠ [] → s.idle.Searching := by
  by_induction r
  each_action a h
  all_goals try exact ih
  case start => split <;> exact ih
  case enqueue | evict => exact fun _ => IdleWorkers.searching_pick _ _ rfl
  case take => exact fun queued => IdleWorkers.searching_pick _ _ (decide_eq_true queued)
  case leaveAboveMax | leaveClosed | leaveTimedOut =>
    exact fun queued => IdleWorkers.searching_pick _ _ (decide_eq_true (.inl queued))
  all_goals auto

/-- Some started worker does not sleep. -/
def State.OneAwake (s : State) : Prop := ∃ v, (s.worker v).isStarted ∧ v ∉ s.idle.asleep

theorem searcher_awake (r : Reachable step s) {w} (asleep : w ∈ s.idle.asleep)
    (h : s.idle.Searching) : ∃ v, (s.worker v).pc = .look ∧ v ∉ s.idle.asleep := by
  have := idle_ok r w
  match searcher : s.idle.searcher with
  | none => grind [IdleWorkers.Searching]
  | some v => exact ⟨v, idle_looks r v (.inr searcher), by have := idle_ok r v; grind⟩

@[grind] def Call.willSweep (c : Call) : Bool := c.pc = .beginSweep

instance : Counted Call.willSweep := ⟨rfl⟩

/-- A sweep has yet to reach `w`. -/
@[grind] def State.WillWake (s : State) (w : Nat) : Prop :=
  0 < s.call.count Call.willSweep ∨ w ∈ s.sweep.idle

theorem stays_due {t a s'} (r : Reachable step s) (h : step s t a = some s') {w}
    (before : w ∈ s.idle.asleep) (due : s.WillWake w) : w ∈ s'.idle.asleep → s'.WillWake w := by
  have look := sleeper_looks r w before
  unfold State.WillWake at due ⊢
  each_action a h
  case beginSweep => have := mem_members r w; auto
  case skipBusy => have := word_held r w; auto
  all_goals first | exact fun _ => due | auto

/-- A sleeper that no sweep is coming for would decide to sleep again, as far as the state, the
settings and `started` go. -/
theorem sleeps_rightly (r : Reachable step s) (w) : w ∈ s.idle.asleep → s.WillWake w ∨
    (s.state = Running ∨ s.state = Shutdown ∧ s.followUp) ∧ (s.MayExpire → (s.worker w).timed) := by
  by_induction r
  by_cases due : w ∈ s.idle.asleep ∧ s.WillWake w
  · exact fun asleep => .inl (stays_due r h due.1 due.2 asleep)
  replace ih asleep := (ih asleep).resolve_left (due ⟨asleep, ·⟩)
  have := sleeper_looks r w
  clear due
  simp only [State.WillWake, State.MayExpire] at ih ⊢
  each_action a h
  all_goals try exact fun asleep => .inr (ih asleep)
  case tidy => have := mem_members r w; auto
  case terminate => have := tidying r t; auto
  all_goals auto

/-- After a follow-up, the last worker to stay awake does not leave without waking another. -/
theorem one_stays_awake {t a s'} (r : Reachable step s) (h : step s t a = some s') {w}
    (asleep : w ∈ s'.idle.asleep) (draining : s.state = Shutdown ∧ s.followUp)
    (before : w ∈ s.idle.asleep → s.OneAwake) : s'.OneAwake := by
  have sought := searcher_awake (r.next h) asleep
  have busy (h : 0 < s.active) : ∃ v, (s.worker v).isStarted ∧ (s.worker v).pc ≠ .look := by
    obtain ⟨v, _⟩ := Table.exists_of_count (active_eq r ▸ h)
    exact ⟨v, by have := (shape r).workerOk v; grind⟩
  have sh := shape r; have := sh.adds t
  revert asleep sought
  each_action a h
  all_goals try exact fun asleep _ => before asleep
  all_goals intro asleep sought
  case leaveAboveMax | leaveClosed | leaveTimedOut =>
    by_cases picks : s.queue ≠ [] ∨ s.followUp ∧ s.load = 0
    · obtain ⟨v, look, awake⟩ := sought (IdleWorkers.searching_pick _ _ (decide_eq_true picks))
      exact ⟨v, by simp [Worker.isStarted, look], awake⟩
    clear sought before asleep
    obtain ⟨v, _⟩ := busy (by clear busy; grind)
    have := sleeper_looks r v
    exact ⟨v, by clear busy; dsimp only; auto⟩
  case idle =>
    clear sought before asleep
    obtain ⟨v, _⟩ := busy (by clear busy; grind)
    have := sleeper_looks r v
    exact ⟨v, by clear busy; dsimp only; auto⟩
  all_goals clear busy
  case startReplacement new _ =>
    have := sleeper_looks r new
    clear sought before
    exact ⟨new, by dsimp only; auto⟩
  all_goals
    clear sought
    obtain ⟨v, _, _⟩ := before (by first | exact asleep | grind)
    clear before asleep
    exact ⟨v, by dsimp only; auto⟩

theorem closes_by_sweep {t a s'} (r : Reachable step s) (h : step s t a = some s') (w) :
    s.state = Running → s'.state = Running ∨ s'.WillWake w := by
  have := tidying r t
  unfold State.WillWake
  each_action a h <;> first | exact .inl | auto

theorem sleeps_in_running {t a s'} (h : step s t a = some s') {w} (awake : w ∉ s.idle.asleep) :
    w ∈ s'.idle.asleep → s.state = Running ∨ s.state = Shutdown ∧ s.followUp := by
  each_action a h <;> first | exact (absurd · awake) | auto

/-- Once the pool is shut down, somebody is still to wake each sleeper. -/
theorem will_be_woken (r : Reachable step s) (w) :
    w ∈ s.idle.asleep → s.state = Running ∨ s.WillWake w ∨ s.OneAwake := by
  by_induction r
  intro asleep
  have := closes_by_sweep r h w; have := sleeps_rightly r w
  have := (stays_due r h · · asleep); have := (sleeps_in_running h · asleep)
  have := one_stays_awake r h asleep
  grind [-State.WillWake]

end Pool

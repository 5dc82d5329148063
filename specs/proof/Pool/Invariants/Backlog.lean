import Pool.Invariants.Counts

/-! While threads can be had, a backlog below the eager limit has somebody who will survey it. -/
namespace Pool

variable {s : State}

theorem refusal_noted (r : Reachable step s) (u) :
    ((s.call u).refused → s.past.spawnRefused) ∧
    ((s.call u).pc = .rollBack → s.past.spawnRefused ∨ s.state ≥ Stop) := by
  by_induction r
  each_action a h <;> auto

/-- It will take `Survey`, unless it finds the count at `eager` or above. -/
@[grind] def Call.willSurvey (eager : Nat) (c : Call) : Bool :=
  c.goal = .submit ∧ c.pc = .spawn ∨
  c.goal = .backlog ∧ (c.pc ≠ .reserve ∨ c.limit ≥ eager ∧ c.latest = Shutdown ∧ c.MayReserve)

instance (eager) : Counted (Call.willSurvey eager) := ⟨by simp [Call.willSurvey]⟩

theorem backlog_is_surveyed (r : Reachable step s) : ¬s.past.spawnRefused → s.state < Stop →
    s.count ≥ s.settings.eager ∨
    s.queue.length + s.active + s.worker.count Worker.isReservedForTask ≤ s.count ∨
    0 < s.call.count (Call.willSurvey s.settings.eager) := by
  by_induction r
  have sh := shape r; have := sh.callOk t; have := sh.adds t
  have noted := refusal_noted r t
  have slots : s.started + s.worker.count Worker.isReservedForTask ≤ s.count := by
    have := count_eq r; have := reserved_eq s; omega
  each_action a h
  case leaveAboveMax | leaveClosed | leaveTimedOut =>
    have := active_lt r t
    have : s.settings.eager ≤ s.settings.max := by have := settings_valid r; grind [Settings.eager]
    auto
  case evict k =>
    have : (s.survivors k).length ≤ s.queue.length := List.length_filter_le ..
    auto
  case take | takeNext =>
    obtain ⟨rest, queue⟩ := List.head?_eq_some_iff.mp enabled.2.2
    auto
  case survey => simp only [State.HasBacklog, State.spare]; auto
  all_goals auto

theorem from_worker (r : Reachable step s) (u) :
    (s.call u).goal = .submit → (s.call u).fromWorker = (s.worker u).isBusy := by
  by_induction r
  have sh := shape r; have := sh.adds t; have := (sh.callOk t).2.2.2.1
  each_action a h <;> auto

theorem handed_back_by_stop (r : Reachable step s) :
    s.state ≤ Shutdown → s.past.handedBack = [] := by
  by_induction r
  each_action a h <;> auto

end Pool

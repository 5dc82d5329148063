import Pool.Invariants.MainLock

/-! Wherever a thread is, one of the steps that may come next is possible. -/
namespace Pool

variable {s : State} {t : Nat}

private theorem has_spawner (r : Reachable step s) (w) :
    (s.worker w).pc = .inheriting → (s.worker w).spawner ≠ none := by
  by_induction r
  have := (shape r).adds t
  each_action a h <;> auto

private theorem possible {condition} [Decidable condition] {next} (h : condition) :
    (onlyIf condition next).isSome := by
  simp [onlyIf, h]

/-- The thread can take this action, if the action's condition follows. -/
local macro "takes " a:term : tactic =>
  `(tactic| exact ⟨$a, Bool.false_ne_true, possible (by grind)⟩)

private theorem sweep_goes_on (h : (s.call t).pc = .sweep) : s.CanGoOn t :=
  match busy : s.sweep.busy, idle : s.sweep.idle with
  | w :: _, _ => by by_cases (s.word w).held = .busy; takes .interruptBusy w; takes .skipIdle w
  | [], w :: _ => by by_cases (s.word w).held = .idle; takes .interruptIdle w; takes .skipBusy w
  | [], [] => by takes .endSweep

private theorem submitter_goes_on {k} (h : s.Submits t k) : s.CanGoOn t := by
  have finds : s.Finds t k (s.verdict t k s.hasRoom) := .inl rfl
  generalize s.verdict t k s.hasRoom = verdict at finds
  cases verdict with
  | shutDown => takes .refuseShutDown k
  | grow limit => takes .grow k limit
  | awaitSpawn => takes .awaitSpawn k
  | noThread => takes .refuseNoThread k
  | enqueue => takes .enqueue k
  | full =>
    by_cases (s.call t).policy = .block; takes .block k
    by_cases s.CanEvict t k; takes .evict k; takes .refuseFull k

private theorem call_goes_on (r : Reachable step s) (free : ¬s.sweep.inProgress)
    (h : (s.call t).pc ≠ .returned) : s.CanGoOn t := by
  have ok := (shape r).callOk t
  have child (h : (s.call t).pc = .enrol ∨ (s.call t).pc = .spawn ∨ (s.call t).pc = .unregister) :=
    Option.ne_none_iff_exists'.mp (ok.2.2.1 h)
  cases pc : (s.call t).pc
  case verdict | awaitSpawn | blocked =>
    obtain ⟨k, task⟩ := Option.ne_none_iff_exists'.mp (ok.1.mpr (by grind))
    exact submitter_goes_on ⟨task, by simp [pc]⟩
  all_goals clear ok
  case enrol => obtain ⟨w, _⟩ := child (by simp [pc]); takes .enrol w
  case unregister => obtain ⟨w, _⟩ := child (by simp [pc]); takes .unregisterRefused w
  case spawn =>
    obtain ⟨w, _⟩ := child (by simp [pc])
    by_cases s.InFlight t w; takes .spawnRefused w
    by_cases (s.worker w).pc = .gone; takes .unregisterDone w; takes .spawnReturns w
  all_goals clear child
  case returned => contradiction
  case survey => takes .survey
  case reserve =>
    by_cases ¬(s.call t).MayReserve; takes .decline
    by_cases (s.call t).seenState = s.state ∧ (s.call t).seenCount = s.count
    takes .reserve; takes .loseRace
  case register =>
    have : s.worker s.worker.rows.length = {} := by simp [Table.get]
    by_cases s.state < Stop; takes .register s.worker.rows.length; takes .registerTooLate
  case rollBack => takes .rollBack
  case beginSweep => takes .beginSweep
  case sweep => exact sweep_goes_on pc
  case tryTerminate => by_cases s.MayTidy; takes .tidy; takes .notYet
  case terminate => takes .terminate

private theorem worker_goes_on (r : Reachable step s) (free : ¬s.sweep.inProgress)
    (returned : (s.call t).pc = .returned) (h : (s.worker t).pc ∉ [.absent, .registered, .gone]) :
    s.CanGoOn t := by
  cases pc : (s.worker t).pc
  case absent | registered | gone => simp [pc] at h
  case reserved => takes .start t
  case inheriting =>
    obtain ⟨old, _⟩ := Option.ne_none_iff_exists'.mp (has_spawner r t pc)
    takes .startReplacement t old
  case lock => takes .lock
  case checkStop => takes .checkStop
  case collect =>
    match first : (s.worker t).first with
    | none => takes .noFirst
    | some k => takes .takeFirst k
  case run =>
    match tasks : (s.worker t).tasks with
    | [] => exact absurd tasks (((shape r).workerOk t).2.2 pc)
    | [k] => takes .finish k
    | k :: _ :: _ => takes .finishInline k
  case finished | next => takes .unlock
  case look =>
    by_cases s.HasSurplus; takes .leaveAboveMax
    match queue : s.queue with
    | k :: _ => takes .take k
    | [] => by_cases s.IsClosed; takes .leaveClosed; takes .idle
  case replaced => takes .replaced
  case exit => by_cases (s.worker t).spawner = none; takes .unregister; takes .exit

theorem never_stuck (r : Reachable step s) : NeverStuck s := fun t owes => by
  by_cases held : s.sweep.inProgress
  · obtain ⟨u, _⟩ := Table.exists_of_count (table := s.call) (p := Call.sweeps)
      (by simp [(one_sweep r).1, held])
    have sweeps : (s.call u).pc = .sweep := by grind
    exact .inr ⟨u, sweeps, sweep_goes_on sweeps⟩
  by_cases returned : (s.call t).pc = .returned
  · exact .inl (worker_goes_on r held returned (owes.resolve_left (· returned)))
  · exact .inl (call_goes_on r held returned)

end Pool

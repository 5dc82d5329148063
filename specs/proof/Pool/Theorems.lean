import Pool.Invariants.Backlog
import Pool.Invariants.Idle
import Pool.Invariants.Ledger
import Pool.Invariants.Line

/-! The guarantees, from the invariants. The last theorem says it all. -/
namespace Pool

variable {s s' : State} {t : Nat} {a : Action}

private theorem settled (r : Reachable step s) (rest : s.AtRest) : s.count = s.started := by
  have : s.call.count Call.hasSlot = 0 :=
    Table.count_eq_zero fun t => by have := rest.call t; grind
  have : s.worker.count Worker.isReserved = 0 :=
    Table.count_eq_zero fun w => by have := rest.worker w; have := sleeper_looks r w; grind
  have := count_eq r
  omega

private theorem no_sweep (r : Reachable step s) (rest : s.AtRest) (w) : ¬s.WillWake w := by
  have : s.call.count Call.willSweep = 0 :=
    Table.count_eq_zero fun t => by have := rest.call t; grind
  have : s.call.count Call.sweeps = 0 := Table.count_eq_zero fun t => by have := rest.call t; grind
  have := one_sweep r
  grind

theorem g1 (r : Reachable step s) : G1 s := by
  refine ⟨submitted_once r, List.perm_iff_count.mpr fun k => ?_, List.perm_iff_count.mpr fun k => ?_⟩
  · simp only [answered_once r k, State.undecided, List.count_append]
  · simp only [in_one_place r k, State.waiting, State.inHand, State.ended, List.count_append]
    omega

theorem g2 (r : Reachable step s) : G2 s := ⟨count_le r, queue_ordered r⟩

theorem g2_step (r : Reachable step s) (h : step s t a = some s') : G2Step s t s' := by
  have valid := (settings_valid r).1
  have eager : s.settings.eager ≤ s.settings.max := by grind [Settings.eager]
  have floor : s.settings.floor ≤ s.settings.max := by grind [Settings.floor]
  refine ⟨?_, ?_, ?_, ?_, ?_, ?_⟩
  · each_action a h <;> first | exact (absurd · (Nat.lt_irrefl _)) | auto
  · each_action a h <;> auto
  · each_action a h <;> first | exact (absurd · (Nat.lt_irrefl _)) | auto
  · intro k queued new capacity bounded
    have room (queue) : { s with queue }.hasRoom → queue.length + s.active < capacity + s.served := by
      simp only [State.hasRoom, Option.mem_def.mp bounded, Option.all_some]
      exact of_decide_eq_true
    revert queued
    each_action a h
    all_goals try exact (absurd · new)
    case enqueue => have := room s.queue (finds_enqueue enabled.2).2; clear room; auto
    case evict => have := room _ enabled.2.2.2.2.2; clear room enabled; auto
    case withdraw | joinInline => exact fun mem => absurd (List.mem_of_mem_erase mem) new
    case take | takeNext => exact fun mem => absurd (List.mem_of_mem_tail mem) new
    case shutDownNow => exact nofun
  · each_action a h
    case take k | takeNext k =>
      have := (shape r).workerOk t
      obtain ⟨rest, _⟩ := List.head?_eq_some_iff.mp enabled.2.2
      auto
    all_goals first | exact fun _ => (absurd rfl ·) | auto
  · each_action a h
    case evict k => intro j; have := @victim_eligible s j k; auto
    all_goals exact fun _ => absurd

theorem g3 (r : Reachable step s) : G3 s := by
  refine ⟨fun waits => ?_, fun rest => ?_⟩
  · suffices ∃ w, (s.worker w).isStarted from
      this.imp fun w _ => by have := s.worker.key_or_unused w; grind
    refine Classical.byContradiction fun none => ?_
    have : s.worker.count Worker.isStarted = 0 := Table.count_eq_zero fun w h => none ⟨w, h⟩
    have : s.worker.collect Worker.acceptedFirst = [] := Table.collect_eq_nil.mpr fun w => by grind
    have := started_eq r; have := queue_served r; have := line_served r
    grind [State.waiting, List.length_pos_iff]
  · have := awaited_spawn r; have := settled r rest
    grind

theorem g4 (r : Reachable step s) : G4 s := by
  intro rest waits
  have queued : s.queue ≠ [] := by
    have : s.worker.collect Worker.acceptedFirst = [] := Table.collect_eq_nil.mpr fun w => by
      have := rest.worker w; have := sleeper_looks r w; have := (shape r).workerOk w; grind
    simpa [State.waiting, this] using waits
  have busy w : (s.worker w).isStarted → (s.worker w).pc = .run := by
    have : w ∉ s.idle.asleep := fun asleep => by
      obtain ⟨v, _, _⟩ := searcher_awake r asleep (task_is_sought r queued)
      have := rest.worker v; grind
    have := rest.worker w; grind
  refine ⟨fun w _ => busy w, ?_⟩
  have : s.worker.count Worker.isFree = 0 :=
    Table.count_eq_zero fun w => by have := busy w; have := (shape r).workerOk w; grind
  have : s.call.count (Call.willSurvey s.settings.eager) = 0 :=
    Table.count_eq_zero fun t => by have := rest.call t; have := (shape r).callOk t; grind
  have := free_eq r; have := settled r rest; have := queue_served r queued
  have := backlog_is_surveyed r; have := List.length_pos_iff.mpr queued
  clear busy
  grind

private theorem nobody_left (r : Reachable step s) (h : s.state ≥ Tidying) (w) :
    (s.worker w).pc = .absent ∨ (s.worker w).pc = .gone := by
  have := deserted r h; have := mem_members r w
  grind

private theorem terminates (r : Reachable step s) (closed : s.state ≠ Running) (rest : s.AtRest)
    (done : s.inHand = []) : s.state = Terminated := by
  have resting w : (s.worker w).pc = .absent ∨ (s.worker w).pc = .gone ∨ w ∈ s.idle.asleep := by
    have := Table.collect_eq_nil.mp done w; have := rest.worker w; have := (shape r).workerOk w
    grind
  have left w : (s.worker w).pc = .absent ∨ (s.worker w).pc = .gone := by
    have : ¬s.OneAwake := fun ⟨v, _, _⟩ => by have := resting v; grind
    have := will_be_woken r w; have := no_sweep r rest w; have := resting w
    grind [-State.WillWake]
  clear resting
  have : s.members = [] := List.eq_nil_iff_forall_not_mem.mpr fun w => by
    have : (s.worker w).spawner = none := Option.eq_none_iff_forall_ne_some.mpr fun t h => by
      have := (shape r).spawner t w h; have := ((shape r).callOk t).2.1; have := rest.call t
      grind
    have := mem_members r w; grind
  have : s.worker.count Worker.isStarted = 0 := Table.count_eq_zero fun w => by have := left w; grind
  clear left
  have : s.call.count Call.willTryToTerminate = 0 :=
    Table.count_eq_zero fun t => by have := rest.call t; grind
  have : s.call.count Call.runsHook = 0 := Table.count_eq_zero fun t => by have := rest.call t; grind
  have := will_terminate r; have := hook_once r; have := settled r rest; have := started_eq r
  grind

theorem g5 (r : Reachable step s) : G5 s := by
  refine ⟨(hook_once r).2.1, fun h => ⟨?_, ?_, fun w _ => nobody_left r h w⟩, terminates r⟩
  · refine List.append_eq_nil_iff.mpr ⟨by have := queue_served r; grind, ?_⟩
    exact Table.collect_eq_nil.mpr fun w => by have := nobody_left r h w; grind
  · exact Table.collect_eq_nil.mpr fun w => by
      have := nobody_left r h w; have := (shape r).workerOk w; grind

theorem g6 (r : Reachable step s) : G6 s := fun w _ _ => by
  have := word_held r w; have := flag_clear r w; have := flag_set r w
  grind

theorem g8 (r : Reachable step s) : G8 s := fun rest t _ blocked => by
  have woken : s.line.woken = [] := List.eq_nil_iff_forall_not_mem.mpr fun u mem => by
    have := in_line r u; have := rest.call u; have := List.count_pos_iff.mpr mem
    grind [Line.count]
  have : s.line.asleep.count t = 1 := by simpa [Line.count, woken, blocked] using in_line r t
  simpa [woken] using room_is_promised r (Nat.lt_of_lt_of_le (by omega) (List.count_le_length (a := t)))

theorem g8_step (r : Reachable step s) (h : step s t a = some s') : G8Step s t s' := by
  intro k _
  each_action a h
  case refuseFull =>
    obtain ⟨_, noRoom, _⟩ := finds_full enabled.2.1
    refine fun _ _ => ⟨noRoom, fun w _ => ?_⟩
    have := count_eq r; have := reserved_eq s; have := s.worker.count_pos w Worker.isSpare
    grind [State.spare]
  case leaveLine => exact fun _ => (absurd · enabled.2)
  all_goals exact fun h => by simp at h

theorem g11 (r : Reachable step s) : G11 s := fun rest expires w asleep =>
  ((sleeps_rightly r w asleep).resolve_left (no_sweep r rest w)).2 expires

theorem g12 (r : Reachable step s) : G12 s := ⟨started_eq r, active_eq r, completed_eq r, settled r⟩

theorem g13 (r : Reachable step s) : G13 s :=
  ⟨fun w _ _ => by have := (nobody_left r · w); grind, handed_back_by_stop r⟩

theorem g13_step (r : Reachable step s) (h : step s t a = some s') : G13Step s t s' := by
  intro k task
  rw [Option.mem_def] at task
  have ok := (shape r).callOk t
  have : (s.call t).fromWorker = (s.worker t).isBusy := from_worker r t (by grind)
  have : (s.call t).pc ≠ .returned ∧ (s.call t).pc ≠ .survey := by grind
  have := started_pos r t
  clear ok
  split <;> rename_i followUp
  · each_action a h <;> first | exact .inl rfl | auto
  · each_action a h <;> auto

/-- Every guarantee holds in every state that a pool can reach, with any number of threads. -/
theorem sound : Sound step := fun _ r =>
  ⟨⟨g1 r, g2 r, g3 r, g4 r, g5 r, g6 r, g8 r, g11 r, g12 r, g13 r⟩,
    fun _ _ _ h => ⟨g2_step r h, g8_step r h, g13_step r h⟩⟩

end Pool

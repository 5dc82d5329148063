import Pool.Invariants.Shape

/-! Every step moves tasks from one place to another, and keeps the queue in order. -/
namespace Pool

instance : Collected Call.submitting := ⟨rfl⟩
instance : Collected Worker.pendingFirst := ⟨rfl⟩
instance : Collected Worker.acceptedFirst := ⟨rfl⟩
instance : Collected Worker.tasks := ⟨rfl⟩

variable {s : State}

theorem submitted_once (r : Reachable step s) : s.past.submitted.Nodup := by
  by_induction r
  each_action a h <;> auto

theorem answered_once (r : Reachable step s) (j : Task) :
    s.past.submitted.count j =
      (s.call.collect Call.submitting).count j + (s.worker.collect Worker.pendingFirst).count j +
      s.past.accepted.count j + (s.past.refused.map Prod.fst).count j := by
  by_induction r
  have sh := shape r; have := sh.callOk t; have := sh.adds t; have := sh.workerOk
  each_action a h
  any_goals assumption
  all_goals try simp only [List.map_append, List.map, List.count_append]
  all_goals auto

private theorem count_partition (p : Task → Prop) [DecidablePred p] (l : List Task) (j) :
    (l.filter (p ·)).count j + (l.filter (¬p ·)).count j = l.count j := by
  induction l <;> grind

theorem in_one_place (r : Reachable step s) (j : Task) :
    s.past.accepted.count j =
      s.queue.count j + (s.worker.collect Worker.acceptedFirst).count j +
      (s.worker.collect Worker.tasks).count j + s.past.ran.count j + s.past.cancelled.count j +
      s.past.evicted.count j + s.past.handedBack.count j := by
  by_induction r
  have sh := shape r; have := sh.adds t; have := sh.workerOk
  each_action a h
  any_goals assumption
  case evict k =>
    have := count_partition (· ∈ s.victims k) s.queue j
    simp only [State.survivors, count_insertBy, List.count_append, List.count_cons, List.count_nil]
    omega
  case take k | takeNext k =>
    obtain ⟨rest, queue⟩ := List.head?_eq_some_iff.mp enabled.2.2
    simp only [queue, List.tail_cons] at ih ⊢
    auto
  case finishInline k =>
    obtain ⟨rest, tasks⟩ := List.head?_eq_some_iff.mp enabled.2.1
    auto
  case withdraw k | joinInline k =>
    have := (List.perm_cons_erase enabled.2).count_eq j
    generalize s.queue.erase k = rest at this
    auto
  all_goals auto

/-- `j` may stand before `k` in the queue. -/
def Precedes (accepted : List Task) (j k : Task) : Prop :=
  j.priority > k.priority ∨ j.priority = k.priority ∧ [j, k].Sublist accepted

private theorem ordered_of_sublist {accepted more queue fewer}
    (h : List.Pairwise (Precedes accepted) queue) (sub : List.Sublist fewer queue) :
    fewer.Pairwise (Precedes (accepted ++ more)) :=
  (h.sublist sub).imp <| .imp_right <| .imp_right (·.trans (List.sublist_append_left ..))

private theorem ordered_insert {accepted queue k}
    (h : List.Pairwise (Precedes (accepted ++ [k])) queue)
    (earlier : ∀ j ∈ queue, j ∈ accepted) :
    (insertBy Task.priority k queue).Pairwise (Precedes (accepted ++ [k])) := by
  induction queue with
  | nil => simp [insertBy]
  | cons j rest ih =>
    have : [j, k].Sublist (accepted ++ [k]) :=
      (List.singleton_sublist.mpr (earlier j (by simp))).append (.refl [k])
    simp only [insertBy, List.pairwise_cons, List.forall_mem_cons] at h earlier ⊢
    split
    · refine .cons (fun i mem => ?_) (ih h.2 earlier.2)
      rcases (mem_insertBy ..).mp mem with rfl | mem
      · exact if e : j.priority = i.priority then .inr ⟨e, this⟩ else .inl (by omega)
      · exact h.1 i mem
    · refine .cons (fun i mem => .inl ?_) (.cons h.1 h.2)
      rcases List.mem_cons.mp mem with rfl | mem
      · omega
      · rcases h.1 i mem with _ | ⟨_, _⟩ <;> omega

theorem queue_ordered (r : Reachable step s) : s.queue.Pairwise (Precedes s.past.accepted) := by
  by_induction r
  have earlier j (mem : j ∈ s.queue) : j ∈ s.past.accepted := by
    have := in_one_place r j; have := List.count_pos_iff.mpr mem
    exact List.count_pos_iff.mp (by omega)
  each_action a h
  any_goals assumption
  case enqueue => exact ordered_insert (ordered_of_sublist ih (.refl _)) earlier
  case evict =>
    exact ordered_insert (ordered_of_sublist ih List.filter_sublist)
      fun j mem => earlier j (List.mem_filter.mp mem).1
  case start => exact ordered_of_sublist ih (.refl _)
  case withdraw | joinInline => exact ih.sublist List.erase_sublist
  case take | takeNext => exact ih.sublist (List.tail_sublist _)
  case shutDownNow => exact .nil

theorem victim_eligible {j k} (h : j ∈ s.victims k) : j.evictable ∧ j.priority ≤ k.priority := by
  have sorting (l sorted : List Task) :
      j ∈ l.foldl (fun sorted j => insertBy (-·.priority) j sorted) sorted →
        j ∈ l ∨ j ∈ sorted := by
    induction l generalizing sorted <;> grind
  have := sorting _ _ (List.mem_of_mem_take h)
  simp at this
  exact this.2

end Pool

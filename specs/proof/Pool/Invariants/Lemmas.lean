import Pool.Guarantees

/-! What the containers and the verdict do, in the form that `grind` uses, and the tactic that goes
through the actions. -/
namespace Pool

/-- `p` does not hold of an unused row. -/
class Counted {α : Type} [Inhabited α] (p : α → Bool) : Prop where
  unused : p default = false

/-- `f` finds no task in an unused row. -/
class Collected {α : Type} [Inhabited α] (f : α → List Task) : Prop where
  unused : f default = []

namespace Table
variable {α : Type} [Inhabited α] (table : Table α) (i : Nat) (x : α)

@[grind =] theorem get_set (j : Nat) : table.set i x j = if j = i then x else table j := by
  obtain ⟨rows⟩ := table
  induction i generalizing rows j with
  | zero => cases rows <;> cases j <;> simp [set, get, setRow]
  | succ i ih => cases rows <;> cases j <;> simp_all [set, get, setRow]

@[simp] theorem get_empty : ({} : Table α) i = default := by simp [get]

theorem key_or_unused : i ∈ table.keys ∨ table i = default := by grind [keys, get]

theorem exists_key {x : α} (h : x ∈ table.rows) : ∃ i, table i = x := by
  obtain ⟨i, _, rfl⟩ := List.getElem_of_mem h
  exact ⟨i, by grind [get]⟩

private theorem sum_set (f : α → Nat) (unused : f default = 0) :
    ((table.set i x).rows.map f).sum + f (table i) = (table.rows.map f).sum + f x := by
  obtain ⟨rows⟩ := table
  induction i generalizing rows with
  | zero => cases rows <;> simp [set, get, setRow, unused] <;> omega
  | succ i ih =>
    replace ih := ih rows.tail
    cases rows <;> simp [set, get, setRow, unused] at ih ⊢ <;> omega

theorem count_set (p : α → Bool) [c : Counted p] :
    (table.set i x).count p + (if p (table i) then 1 else 0)
      = table.count p + (if p x then 1 else 0) := by
  have sum (rows : List α) : rows.countP p = (rows.map fun y => if p y then 1 else 0).sum := by
    induction rows <;> grind
  simpa [count, sum] using sum_set table i x (fun y => if p y then 1 else 0) (by simp [c.unused])

grind_pattern count_set => (table.set i x).count p

theorem collect_set (f : α → List Task) [c : Collected f] (k : Task) :
    ((table.set i x).collect f).count k + (f (table i)).count k
      = (table.collect f).count k + (f x).count k := by
  simpa [collect, List.count_flatMap] using
    sum_set table i x (List.count k ∘ f) (by simp [c.unused])

grind_pattern collect_set => ((table.set i x).collect f).count k

theorem count_pos (p : α → Bool) [c : Counted p] (h : p (table i)) : 0 < table.count p := by
  have := count_set table i default p
  grind [c.unused]

theorem exists_of_count {table : Table α} {p : α → Bool} (h : 0 < table.count p) :
    ∃ i, p (table i) := by
  obtain ⟨x, mem, px⟩ := List.countP_pos_iff.mp h
  obtain ⟨i, rfl⟩ := table.exists_key mem
  exact ⟨i, px⟩

theorem count_eq_zero {table : Table α} {p : α → Bool} (h : ∀ i, ¬p (table i)) :
    table.count p = 0 :=
  Nat.eq_zero_of_not_pos fun pos => (exists_of_count pos).elim h

theorem count_split {table : Table α} (p q r : α → Bool)
    (h : ∀ i, (p (table i) ↔ q (table i) ∨ r (table i)) ∧ ¬(q (table i) ∧ r (table i))) :
    table.count p = table.count q + table.count r := by
  have all x (mem : x ∈ table.rows) : (p x ↔ q x ∨ r x) ∧ ¬(q x ∧ r x) := by
    obtain ⟨i, rfl⟩ := table.exists_key mem
    exact h i
  unfold count
  generalize table.rows = rows at all
  induction rows with
  | nil => rfl
  | cons x rows ih =>
    obtain ⟨head, tail⟩ := List.forall_mem_cons.mp all
    simp only [List.countP_cons, ih tail]
    clear h all ih tail
    grind

theorem collect_eq_nil {table : Table α} {f : α → List Task} [c : Collected f] :
    table.collect f = [] ↔ ∀ i, f (table i) = [] := by
  simp only [collect, List.flatMap_eq_nil_iff]
  refine ⟨fun h i => ?_, fun h x mem => ?_⟩
  · grind [get, c.unused]
  · obtain ⟨i, rfl⟩ := table.exists_key mem
    exact h i

end Table

@[simp, grind =] theorem Call.default_eq : (default : Call) = {} := rfl
@[simp, grind =] theorem Worker.default_eq : (default : Worker) = {} := rfl
@[simp, grind =] theorem Word.default_eq : (default : Word) = {} := rfl

attribute [grind] Worker.isBusy Worker.isStarted Worker.isReservedForTask Worker.acceptedFirst
  Worker.pendingFirst Worker.hasTask Call.submitting Call.succeeded Call.failed Call.resumed
  State.load State.served

section
variable {α : Type} (rank : α → Int) (x y : α) (l : List α)

theorem insertBy_perm : (insertBy rank x l).Perm (x :: l) := by
  induction l with
  | nil => rfl
  | cons y l ih =>
    unfold insertBy
    split
    · exact (ih.cons y).trans (.swap ..)
    · rfl

@[grind =] theorem mem_insertBy : y ∈ insertBy rank x l ↔ y = x ∨ y ∈ l := by
  simpa using (insertBy_perm rank x l).mem_iff

@[grind =] theorem length_insertBy : (insertBy rank x l).length = l.length + 1 :=
  (insertBy_perm rank x l).length_eq

@[grind =] theorem count_insertBy [BEq α] : (insertBy rank x l).count y = (x :: l).count y :=
  (insertBy_perm rank x l).count_eq y

end

/-! ## Verdicts -/
section
variable {s : State} {t : Nat} {k : Task}

theorem finds_shutDown : s.Finds t k .shutDown → s.state > s.latest t k := by
  grind (splits := 40) [State.Finds, State.verdict]

theorem finds_other {v} : s.Finds t k v → v ≠ .shutDown → s.state ≤ s.latest t k := by
  grind (splits := 40) [State.Finds, State.verdict]

theorem finds_grow {limit} :
    s.Finds t k (.grow limit) → s.settings.Valid → limit ≤ s.settings.max := by
  grind (splits := 40) [State.Finds, State.verdict, Settings.eager]

theorem finds_awaitSpawn : s.Finds t k .awaitSpawn → s.count > s.started := by
  grind (splits := 40) [State.Finds, State.verdict, State.spare]

theorem finds_noThread : s.Finds t k .noThread → s.started = 0 := by
  grind (splits := 40) [State.Finds, State.verdict]

/-- What holds of a verdict that comes after the rows for the eager limit. -/
abbrev State.NeedNotGrow (s : State) (t : Nat) : Prop :=
  s.started > 0 ∧ ((s.call t).refused ∨ s.count ≥ s.settings.eager ∨ s.load < s.started)

theorem State.hasRoom_of_promised {n} : s.hasRoom n → s.hasRoom := by
  unfold State.hasRoom; cases s.settings.capacity <;> simp; omega

theorem finds_enqueue : s.Finds t k .enqueue → s.NeedNotGrow t ∧ s.hasRoom := by
  have := @s.hasRoom_of_promised (s.line.remove t).length
  grind (splits := 40) [State.Finds, State.verdict]

theorem finds_full :
    s.Finds t k .full → s.NeedNotGrow t ∧ ¬s.hasRoom (s.line.remove t).length ∧ s.spare = 0 := by
  have := @s.hasRoom_of_promised (s.line.remove t).length
  grind (splits := 40) [State.Finds, State.verdict]

attribute [grind →] finds_shutDown finds_awaitSpawn finds_noThread finds_enqueue finds_full
grind_pattern finds_other => s.Finds t k v
grind_pattern finds_grow => s.Finds t k (.grow limit)
attribute [grind] State.latest

end

theorem State.AtRest.call {s : State} (rest : s.AtRest) (t : Nat) :
    (s.call t).pc = .returned ∨ (s.call t).pc = .blocked ∧ t ∉ s.line.woken
      ∨ (s.call t).pc = .awaitSpawn ∧ t ∈ s.awaitingSpawn := by
  have := s.call.key_or_unused t
  grind [State.AtRest]

theorem State.AtRest.worker {s : State} (rest : s.AtRest) (w : Nat) :
    (s.worker w).pc = .absent ∨ (s.worker w).pc = .gone ∨ (s.worker w).pc = .run
      ∨ w ∈ s.idle.asleep := by
  have := s.worker.key_or_unused w
  grind [State.AtRest]

/-! ## Going through the actions -/

theorem of_onlyIf {condition} [Decidable condition] {next s'}
    (h : onlyIf condition next = some s') : condition ∧ next = s' := by
  simpa [onlyIf] using h

/-- Given `h : step s t a = some s'`, leaves a goal for each action, with its condition in
`enabled` and its effect in the place of `s'`. -/
macro "each_action " a:ident h:ident : tactic =>
  `(tactic| (
    cases $a:ident
    all_goals
      obtain ⟨$(Lean.mkIdent `enabled):ident, effect⟩ := of_onlyIf $h
      subst effect
      clear $h
      try dsimp only [State.judged, State.push, State.giveBack, State.offerRoom, State.unqueue,
        State.dropFirst, State.noteCancelled, State.unregistered, State.goto, State.hand,
        State.complete, State.leave, State.close, State.triedBusy, State.triedIdle]))

/-- Closes the goal of an action that leaves an invariant alone, or keeps it by plain reasoning. Any
other goal stays, so that the error names its action. -/
macro "auto" : tactic => `(tactic| first | assumption | grind (splits := 12) | skip)

/-- Begins a proof by induction on `r : Reachable step s`. A new pool is left to `simp`, which may
unfold one `definition`. What remains is a step `h` from `s` by `t`, with `ih` as what held
before it. -/
syntax "by_induction " ident (" with " ident)? : tactic

macro_rules
  | `(tactic| by_induction $r $[with $definition]?) =>
    let name := Lean.mkIdent
    let definition := definition.getD (name ``State.new)
    `(tactic| (
      induction $r:ident
      case new => (simp [State.new, Table.count, Table.collect, $definition:ident] <;> grind)
      rename_i $(name `s):ident $(name `t):ident $(name `a):ident _ $r:ident $(name `h):ident
        $(name `ih):ident))

end Pool

import Pool.Invariants.Lemmas

/-! What a thread's variables hold at each of its steps, and how a spawner and its child agree. -/
namespace Pool

@[grind] def Call.Ok (c : Call) : Prop :=
  (c.task ≠ none ↔ c.goal = .submit ∧ c.pc ≠ .spawn) ∧
  (c.child ≠ none → c.pc = .enrol ∨ c.pc = .spawn ∨ c.pc = .rollBack ∨ c.pc = .unregister) ∧
  (c.pc = .enrol ∨ c.pc = .spawn ∨ c.pc = .unregister → c.child ≠ none) ∧
  (c.pc = .returned → c.goal = .nothing) ∧
  (c.pc = .verdict ∨ c.pc = .awaitSpawn ∨ c.pc = .blocked → c.goal = .submit) ∧
  (c.pc = .survey → c.goal = .backlog ∨ c.goal = .prestart) ∧
  (c.pc = .reserve ∨ c.pc = .rollBack → c.goal ≠ .replace) ∧
  (c.pc = .beginSweep ∨ c.pc = .sweep → c.goal = .backlog ∨ c.goal = .shutdown ∨ c.goal = .stop) ∧
  c.latest ≤ Shutdown

@[grind] def Worker.Ok (w : Worker) : Prop :=
  (w.first ≠ none → w.tasks = [] ∧
    (w.pc = .reserved ∨ w.pc = .lock ∨ w.pc = .checkStop ∨ w.pc = .collect)) ∧
  (w.tasks ≠ [] → w.pc = .lock ∨ w.pc = .checkStop ∨ w.pc = .run) ∧
  (w.pc = .run → w.tasks ≠ [])

/-- Call `c` is adding `child`, and `own` is the worker on the same thread as `c`. -/
@[grind] def Call.Adds (c : Call) (own child : Worker) : Prop :=
  child.pc ≠ .absent ∧ (c.pc = .enrol ↔ child.pc = .registered) ∧
  (c.pc = .rollBack ∨ c.pc = .unregister → child.pc = .gone) ∧
  (child.pc = .reserved → c.goal ≠ .replace ∧ (child.first ≠ none ↔ c.goal = .submit)) ∧
  (child.pc = .inheriting → c.goal = .replace ∧ own.pc = .next)

structure Shape (call : Table Call) (worker : Table Worker) : Prop where
  callOk t : (call t).Ok
  workerOk w : (worker w).Ok
  adds t w : (call t).child = some w →
    (worker w).spawner = some t ∧ (call t).Adds (worker t) (worker w)
  spawner t w : (worker w).spawner = some t → (call t).child = some w
  replacer t : (call t).goal = .replace → (call t).pc = .register ∨ (call t).pc = .enrol →
    (worker t).pc = .next

namespace Shape
variable {call : Table Call} {worker : Table Worker} {t w : Nat} {c : Call} {x : Worker}
  (ih : Shape call worker)
include ih

/-- A call moves on, and keeps its child if it has one. -/
theorem setCall (ok : c.Ok) (child : c.child = (call t).child)
    (adds : ∀ w, c.child = some w → c.Adds (worker t) (worker w))
    (replacer : c.goal = .replace → c.pc = .register ∨ c.pc = .enrol → (worker t).pc = .next) :
    Shape (call.set t c) worker := by
  refine ⟨fun u => ?_, ih.workerOk, fun u v => ?_, fun u v => ?_, fun u => ?_⟩
  all_goals rw [Table.get_set]; split
  · exact ok
  · exact ih.callOk u
  · subst u; exact fun h => ⟨(ih.adds t v (child ▸ h)).1, adds v h⟩
  · exact ih.adds u v
  · subst u; exact child ▸ ih.spawner t v
  · exact ih.spawner u v
  · subst u; exact replacer
  · exact ih.replacer u

/-- A worker that has a thread moves on. One that is being replaced waits for its replacement. -/
theorem setWorker (ok : x.Ok) (spawner : x.spawner = (worker w).spawner)
    (before : (worker w).pc ≠ .absent ∧ (worker w).pc ≠ .registered ∧ (worker w).pc ≠ .gone)
    (after : x.pc ≠ .absent ∧ x.pc ≠ .registered ∧ x.pc ≠ .reserved ∧ x.pc ≠ .inheriting)
    (waits : (worker w).pc = .next → x.pc = .next ∨ (call w).pc = .returned ∨
      (call w).pc = .spawn ∧ ∀ v, (call w).child = some v → (worker v).pc ≠ .inheriting) :
    Shape call (worker.set w x) := by
  refine ⟨ih.callOk, fun v => ?_, fun u v h => ?_, fun u v => ?_, fun u => ?_⟩
  · rw [Table.get_set]; split; exact ok; exact ih.workerOk v
  · have := ih.adds u v h
    have := (ih.callOk u).2.1
    clear ok
    simp only [Table.get_set]; split <;> split <;> grind
  · have := ih.spawner u v; clear ok; grind
  · have := ih.replacer u; clear ok; grind

/-- A spawner and its child move on together, and may begin or cease to be that. -/
theorem setBoth (callOk : c.Ok) (workerOk : x.Ok)
    (before : (call t).child = some w ∨ (call t).child = none ∧ (worker w).pc = .absent ∨
      (call t).child = none ∧ (worker w).spawner = none)
    (after : c.child = none ∧ x.spawner = none ∨
      c.child = some w ∧ x.spawner = some t ∧ c.Adds (worker t) x)
    (waits : (worker w).pc = .next → x.pc = .next)
    (replacer : c.goal = .replace → c.pc = .register ∨ c.pc = .enrol → (worker t).pc = .next) :
    Shape (call.set t c) (worker.set w x) := by
  have only u (h : (call u).child = some w) : u = t := by
    have := ih.adds u w h; have := ih.adds t w; have := ih.spawner u w
    clear callOk workerOk after; grind
  refine ⟨fun u => ?_, fun v => ?_, fun u v => ?_, fun u v => ?_, fun u => ?_⟩
  · rw [Table.get_set]; split; exact callOk; exact ih.callOk u
  · rw [Table.get_set]; split; exact workerOk; exact ih.workerOk v
  all_goals clear callOk workerOk; replace only := only u
  · have := ih.adds u v
    clear before replacer
    simp only [Table.get_set]; (repeat' split) <;> grind
  · have := ih.spawner u v
    clear replacer waits only
    simp only [Table.get_set]; (repeat' split) <;> grind [-Call.Adds]
  · have := ih.replacer u; clear before after; grind

/-- While its replacement is in flight, a worker is between tasks. -/
theorem inheriting (w old) (pc : (worker w).pc = .inheriting) (h : (worker w).spawner = some old) :
    (worker old).pc = .next ∧ (call old).goal = .replace := by
  have := ih.adds old w (ih.spawner old w h)
  grind

end Shape

grind_pattern Shape.inheriting => Shape call worker, (worker.get w).spawner, (worker.get old).pc

variable {s : State}

theorem shape (r : Reachable step s) : Shape s.call s.worker := by
  induction r with
  | new => constructor <;> simp [State.new, Call.Ok, Worker.Ok]
  | @next s t a _ _ h ih =>
    have ok := ih.callOk t
    have own := ih.workerOk t
    each_action a h
    all_goals try exact ih
    case register w | enrol w | spawnRefused w | spawnReturns w | unregisterRefused w
        | unregisterDone w =>
      have := ih.adds t w; have := ih.workerOk w; have := ih.replacer t
      clear own
      apply ih.setBoth <;> auto
    case unregister => apply ih.setBoth <;> auto
    case rollBack => have := ih.adds t; clear own; apply ih.setCall <;> auto
    case reconsider => refine (ih.setWorker ?_ ?_ ?_ ?_ ?_).setCall ?_ ?_ ?_ ?_ <;> auto
    case start w | withdrawFirst w =>
      have := ih.workerOk w
      clear ok own
      apply ih.setWorker <;> auto
    case joinFirst w =>
      have := ih.workerOk w
      clear ok
      refine (ih.setWorker ?_ ?_ ?_ ?_ ?_).setWorker ?_ ?_ ?_ ?_ ?_ <;> auto
    case startReplacement w old =>
      have child := ih.spawner old w enabled.2.1
      have := ih.adds old w child; have := (ih.callOk old).2.1
      have := ih.workerOk w; have := ih.workerOk old
      clear ok own
      refine (ih.setWorker ?_ ?_ ?_ ?_ ?_).setWorker ?_ ?_ ?_ ?_ ?_ <;> auto
    all_goals first
      | (apply ih.setCall; all_goals clear own)
      | (apply ih.setWorker; all_goals clear ok)
    all_goals auto

end Pool

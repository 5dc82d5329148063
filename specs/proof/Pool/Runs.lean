import Pool.Guarantees

/-! Runs that are written out, and that Lean's kernel checks by taking their steps. -/
namespace Pool

abbrev Rules := State → Nat → Action → Option State

abbrev Run := List (Nat × Action)

def Reaches (rules : Rules) (P : State → Prop) : Prop := ∃ s, Reachable rules s ∧ P s

def Takes (rules : Rules) (P : State → Nat → State → Prop) : Prop :=
  Reaches rules fun s => ∃ t a s', rules s t a = some s' ∧ P s t s'

def play (rules : Rules) (s : State) : Run → Option State
  | [] => some s
  | (t, a) :: rest => (rules s t a).bind (play rules · rest)

variable {rules : Rules}

theorem Reachable.play {s s' run} (r : Reachable rules s) (h : play rules s run = some s') :
    Reachable rules s' := by
  induction run generalizing s with
  | nil => exact Option.some.inj h ▸ r
  | cons _ _ ih =>
    obtain ⟨_, first, rest⟩ := Option.bind_eq_some_iff.mp h
    exact ih (r.next first) rest

/-- `run` is possible in a new pool, and ends where `P` holds. -/
theorem Reaches.by_run {P} [DecidablePred P] (settings : Settings) (run : Run)
    (h : settings.Valid ∧ ∃ s ∈ play rules (.new settings) run, P s := by decide +kernel) :
    Reaches rules P :=
  h.2.imp fun _ ⟨played, p⟩ => ⟨.play (.new h.1) played, p⟩

/-- `run` is possible in a new pool, and then so is a step by `t` of which `P` holds. -/
theorem Takes.by_run {P} [∀ s t s', Decidable (P s t s')] (settings : Settings) (run : Run)
    (t : Nat) (a : Action)
    (h : settings.Valid ∧ ∃ s ∈ play rules (.new settings) run, ∃ s' ∈ rules s t a, P s t s' := by
      decide +kernel) :
    Takes rules P :=
  h.2.imp fun _ ⟨played, s', p⟩ => ⟨.play (.new h.1) played, t, a, s', p⟩

set_option synthInstance.maxSize 1024 in
deriving instance Decidable for G1, G2, G2Step, G3, G4, G5, G6, G8, G8Step, G11, G12, G13, G13Step

/-! Words for runs. `A` and `B` are callers, and `V` and `W` are workers. -/
namespace Run

def A := 1
def B := 2
def V := 3
def W := 4

def task (id : Nat) : Task := { id }

def on (t : Nat) (actions : List Action) : Run := actions.map (t, ·)

def reserves (t k limit : Nat) : Run :=
  on t [.submit (task k) .refuse, .grow (task k) limit, .reserve]

def spawns (t w : Nat) : Run := on t [.register w, .enrol w, .start w, .spawnReturns w]

def isRefused (t w : Nat) : Run :=
  on t [.register w, .enrol w, .spawnRefused w, .rollBack, .unregisterRefused w]

def begins (w k : Nat) : Run := on w [.lock, .checkStop, .takeFirst (task k)]

/-- `t` submits `k`, for which it adds `w`, which begins to run it. -/
def adds (t k limit w : Nat) : Run := reserves t k limit ++ spawns t w ++ on t [.survey] ++ begins w k

def queues (t k : Nat) : Run := on t [.submit (task k) .refuse, .enqueue (task k)]

def blocks (t k : Nat) : Run := on t [.submit (task k) .block, .block (task k)]

def takes (w k : Nat) : Run := on w [.take (task k), .lock, .checkStop]

def finishes (w k : Nat) (next : Action) : Run := on w [.finish (task k), .unlock, next]

def shutsDown (t : Nat) (visits : List Action) : Run :=
  on t ([.shutDown, .beginSweep] ++ visits ++ [.endSweep, .notYet])

def stops (t : Nat) (visits : List Action) : Run :=
  on t ([.shutDownNow, .beginSweep] ++ visits ++ [.endSweep, .notYet])

/-- The pool drains while `V` runs task 1, whose follow-up gets a worker `W`, which then sleeps. -/
def drainsWithFollowUp : Run :=
  adds A 1 2 V ++ shutsDown A [.skipBusy V] ++ adds V 2 2 W ++ finishes W 2 .idle

def fixed (size : Nat) (capacity : Option Nat := none) : Settings :=
  { core := size, max := size, capacity }

end Run
end Pool

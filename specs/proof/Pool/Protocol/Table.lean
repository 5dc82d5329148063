/-! The two containers that the protocol's state needs. -/
namespace Pool

/-- A value for every natural number, all but finitely many of them the default. -/
structure Table (α : Type) where
  rows : List α := []
  deriving BEq, Hashable

namespace Table
variable {α : Type} [Inhabited α]

def get (table : Table α) (i : Nat) : α := table.rows.getD i default

instance : CoeFun (Table α) (fun _ => Nat → α) := ⟨get⟩

def setRow : List α → Nat → α → List α
  | rows, 0, x => x :: rows.tail
  | rows, i + 1, x => rows.headD default :: setRow rows.tail i x

def set (table : Table α) (i : Nat) (x : α) : Table α := ⟨setRow table.rows i x⟩

/-- Every number whose value may differ from the default. -/
def keys (table : Table α) : List Nat := List.range table.rows.length

def count (table : Table α) (p : α → Bool) : Nat := table.rows.countP p

def collect {β : Type} (table : Table α) (f : α → List β) : List β := table.rows.flatMap f

end Table

/-- Inserts `x` behind all that rank as high as it, or higher. -/
def insertBy {α : Type} (rank : α → Int) (x : α) : List α → List α
  | [] => [x]
  | y :: rest => if rank x ≤ rank y then y :: insertBy rank x rest else x :: y :: rest

end Pool

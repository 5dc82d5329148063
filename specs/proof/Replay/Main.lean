import Replay.Search

/-! Reads one trace as JSON, and prints the outcome of its replay as JSON. -/
open Lean (Json toJson)
open Pool Replay

deriving instance Repr for Pool.Task, Policy, Growth, Settings, Action

def Pool.Action.name (action : Action) : String :=
  ((reprStr action).dropPrefix "Pool.Action.").takeWhile Char.isAlpha |>.toString

def main : IO Unit := do
  let json ← IO.ofExcept (Json.parse (← (← IO.getStdin).readToEnd))
  let some trace := Trace.parse json | throw (.userError "that is not a trace")
  IO.println <| Json.compress <| match replay trace with
    | .accepted actions => .mkObj [("Accepted", toJson (actions.map Action.name).eraseDups)]
    | .refused explained => .mkObj [("Refused", .mkObj [("explained", explained)])]

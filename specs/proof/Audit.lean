import Lean
import Pool.Examples
import Pool.Flaws
import Pool.Progress
import Pool.Theorems

/-! Fails unless the proof is whole: `sorry`, `native_decide` and any new axiom all show as axioms. -/
open Lean

example : Pool.Sound Pool.step := Pool.sound
example : ∀ s, Pool.Reachable Pool.step s → Pool.NeverStuck s := fun _ => Pool.never_stuck

run_meta do
  let env ← getEnv
  for module in env.header.moduleNames, data in env.header.moduleData do
    unless module.getRoot == `Pool do continue
    for constant in data.constants do
      for name in ← collectAxioms constant.name do
        unless [``propext, ``Classical.choice, ``Quot.sound].contains name do
          throwError "{constant.name} depends on the axiom {name}"
  IO.println "proved, with no axiom but propext, Classical.choice and Quot.sound"

import Lean.Data.Json
import Pool.Protocol.Step

/-! A trace, as `../traces/README.md` describes it, and the line that each action leaves in one.
The driver in `../traces` has checked the file's form. -/
namespace Replay
open Lean (Json toJson fromJson? FromJson)
open Pool

def field (α) [FromJson α] (json : Json) (name : String) : Option α :=
  (json.getObjValAs? α name).toOption

/-- `settings`, with the fields that `json` has. -/
def changed (settings : Settings) (json : Json) : Settings where
  core := (field Nat json "core").getD settings.core
  max := (field Nat json "max").getD settings.max
  capacity := ((field Int json "capacity").map Int.toNat?).getD settings.capacity
  growth := match field String json "growth" with
    | some "queueFirst" => .queueFirst
    | some "threadsFirst" => .threadsFirst
    | _ => settings.growth
  coreTimeout := (field Bool json "coreTimeout").getD settings.coreTimeout
  expires := (field Bool json "expires").getD settings.expires

inductive Request
  /-- `mayGiveUp` if its wait for room can end without a verdict. -/
  | execute (k : Pool.Task) (policy : Policy) (mayGiveUp : Bool)
  | cancel (id : Nat)
  | configure (changes : Json)
  | plain (action : Action)

def Request.parse (json : Json) : Option (Array Request) := do
  match ← field String json "call" with
  | "execute" =>
    let scope := field String json "scope"
    let k := {
      id := ← field Nat json "task", priority := (field Int json "priority").getD 0
      inScope := scope.isSome, evictable := scope != some "withoutHandle" }
    match ← field String json "whenFull" with
    | "block" => some #[.execute k .block false]
    | "wait" => some #[.execute k .block true]
    | "evict" => some #[.execute k .evict false]
    | "refuse" => some #[.execute k .refuse false]
    | _ => none
  | "cancel" => some #[.cancel (← field Nat json "task")]
  | "configure" => some #[.configure (← field Json json "changes")]
  | "prestart" => some #[.plain .prestart]
  | "shutdown" => some #[.plain .limitFollowUps, .plain .shutDown]
  | "drain" => some #[.plain .shutDown]
  | "shutdownNow" => some #[.plain .shutDownNow]
  | _ => none

structure Line where
  thread : Nat
  /-- The line's other fields. -/
  step : Json

structure Trace where
  version : Nat
  settings : Settings
  /-- How many threads are no workers. -/
  callers : Nat
  /-- What each thread asks of the pool, in order. There is no thread 0. -/
  requests : Array (Array Request)
  lines : Array Line

def Trace.parse (json : Json) : Option Trace := do
  let header ← field Json json "header"
  let callers ← field (Array (Array Json)) header "callers"
  let workers := (field (Array (Array Json)) header "workers").getD #[]
  let line (json : Json) : Option Line := do
    return ⟨← field Nat json "thread", .obj ((← json.getObj?.toOption).erase "thread")⟩
  return {
    version := ← field Nat header "version"
    settings := changed { core := 0, max := 0 } (← field Json header "settings")
    callers := callers.size
    requests := ← (#[#[]] ++ callers ++ workers).mapM (Array.flatMapM Request.parse)
    lines := ← (← field (Array Json) json "lines").mapM line }

/-- The line for `t`'s step from `s` to `s'`, if that action has one. -/
def lineOf (s : State) (t : Nat) (s' : State) (action : Action) : Option Json :=
  let line (step : String) (fields : List (String × Json) := []) :=
    some (Json.mkObj (("step", step) :: fields))
  let task (k : Pool.Task) := ("task", toJson k.id)
  let worker (w : Nat) := [("worker", toJson w)]
  let woke := ("woke", toJson ((s'.idle.searcher.filter (s.idle.searcher != some ·)).getD 0))
  match action with
  | .refuseShutDown _ => line "RefusedShutDown"
  | .grow k limit => line "Grow" [task k, ("limit", limit)]
  | .awaitSpawn _ => line "AwaitSpawn"
  | .refuseNoThread _ => line "RefusedNoThread"
  | .enqueue k => line "Queued" [task k, woke]
  | .block _ | .refuseFull _ => line "Full"
  | .evict k => line "Evicted" [task k, ("victims", toJson ((s.victims k).map (·.id))), woke]
  | .withdraw k | .withdrawFirst k _ | .joinInline k | .joinFirst k _ => line "Withdrawn" [task k]
  | .decline => line "NotReserved"
  | .loseRace => line "CasFailed"
  | .reserve => line "Reserved" [("count", s'.count)]
  | .register w => line "Registered" (worker w)
  | .registerTooLate => line "NotRegistered"
  | .enrol w => line "Enrolled" (worker w)
  | .start w | .startReplacement w _ => line "Started" (worker w)
  | .spawnRefused w => line "SpawnRefused" (worker w)
  | .rollBack => line "RolledBack"
  | .unregisterRefused w | .unregisterDone w => line "Unregistered" (worker w)
  | .unregister => line "Unregistered" (worker t)
  | .lock => line "Locked"
  | .unlock => line "Unlocked"
  | .takeFirst k | .takeNext k | .take k => line "Took" [task k, woke]
  | .finish k | .finishInline k => line "Finished" [task k]
  | .replaced => line "Replaced"
  | .leaveAboveMax => line "Left" [("why", "AboveMax"), woke]
  | .leaveClosed => line "Left" [("why", "Closed"), woke]
  | .leaveTimedOut => line "Left" [("why", "TimedOut"), woke]
  | .idle => line "Idle"
  | .configure settings => line "Configured" [("core", settings.core), ("max", settings.max)]
  | .shutDown => line "Advanced" [("to", "Shutdown")]
  | .shutDownNow => line "Advanced" [("to", "Stop")]
  | .tidy => line "Advanced" [("to", "Tidying")]
  | .terminate => line "Advanced" [("to", "Terminated")]
  | .interruptBusy w => line "Interrupted" (worker w)
  | .interruptIdle w => line "TryLockWon" (worker w)
  | .skipBusy w => line "TryLockLost" (worker w)
  | .submit .. | .leaveLine _ | .tooLate _ | .prestart | .join | .survey | .spawnReturns _
  | .checkStop | .noFirst | .reconsider | .exit | .beginSweep | .skipIdle _ | .endSweep
  | .limitFollowUps | .notYet => none

end Replay

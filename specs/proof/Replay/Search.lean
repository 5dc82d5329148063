import Std.Data.HashSet
import Replay.Trace

/-! Looks for a run of `step` that leaves exactly a trace's lines. Only `step` changes the pool. -/
namespace Replay
open Lean (Json)
open Pool

/-- A point in a replay. -/
structure Point where
  pool : State
  /-- How many lines are explained. -/
  explained : Nat := 0
  /-- How many of its requests each thread has begun. -/
  begun : Table Nat := {}
  /-- The tasks that were seen to begin, or to come back from `shutdown_now`. -/
  reported : List Nat := []
  /-- The tasks that have looked for an interrupt. -/
  looked : List Nat := []
  /-- The tasks whose cancellation came too late to withdraw them. -/
  cancelled : List Nat := []
  deriving BEq, Hashable

def ids (tasks : List Pool.Task) : List Nat := tasks.map (·.id)

variable (trace : Trace) (p : Point) (t : Nat)

def request (n : Nat) : Option Request := trace.requests[t]?.bind (·[n]?)

def isDue : Bool := trace.lines[p.explained]?.any (·.thread == t)

/-- The actions with which `t` could begin its next request. -/
def openings : List Action :=
  let s := p.pool
  match request trace t (p.begun t) with
  -- This touches nothing shared, so it can wait until its verdict is the next line.
  | some (.execute k policy _) => if isDue trace p t then [.submit k policy] else []
  | some (.cancel id) => (s.past.submitted.filter (·.id == id)).flatMap fun k =>
      .withdraw k :: .tooLate k :: s.members.map (.withdrawFirst k)
  | some (.configure changes) => [.configure (changed s.settings changes)]
  | some (.plain action) => [action]
  | none => []

/-- The other actions that `t` might take. `step` tells which of them it can. -/
def continuations : List Action := Id.run do
  let s := p.pool
  let (call, worker) := (s.call t, s.worker t)
  let mut all : List Action := []
  if call.pc != .returned then
    let registered := s.worker.count (·.pc != .absent)
    all := [.survey, .decline, .loseRace, .reserve, .register (trace.callers + 1 + registered),
      .registerTooLate, .rollBack, .beginSweep, .endSweep, .tidy, .notYet, .terminate]
    if let some k := call.task then
      all := all ++ [.refuseShutDown k, .awaitSpawn k, .refuseNoThread k, .enqueue k, .block k,
        .evict k, .refuseFull k] ++ [1, s.settings.core, s.settings.max].map (.grow k)
      if let some (.execute _ _ true) := request trace t (p.begun t - 1) then
        all := .leaveLine k :: all
    if let some w := call.child then
      all := all ++ [.enrol w, .start w, .startReplacement w t, .spawnRefused w, .spawnReturns w,
        .unregisterRefused w, .unregisterDone w]
    for w in s.sweep.idle do
      all := all ++ [.interruptBusy w, .skipIdle w, .interruptIdle w, .skipBusy w]
  else if worker.pc != .absent then
    all := [.start t, .lock, .checkStop, .noFirst, .unlock, .reconsider, .replaced, .exit,
      .unregister, .leaveAboveMax, .leaveClosed, .leaveTimedOut, .idle] ++
      worker.spawner.toList.map (.startReplacement t) ++ worker.first.toList.map .takeFirst ++
      s.queue.flatMap (fun k => [.take k, .takeNext k]) ++
      worker.tasks.flatMap fun k => [.finish k, .finishInline k]
    -- G10: since version 2, a join leaves the task to any other worker that can be had.
    if trace.version == 1 then
      all := all ++ s.queue.map .joinInline ++
        s.members.flatMap fun w => (s.worker w).first.toList.map (.joinFirst · w)
    else
      all := all ++ .join :: if s.idle.searcher.isNone then s.queue.map .joinInline else []
  return all

/-- `t` takes `action`, if it can, and if that has no line or the next one. -/
def attempt (action : Action) : Option Point := do
  let pool ← step p.pool t action
  let p' := { p with pool }
  match action with
  | .tooLate k => return { p' with cancelled := p.cancelled.insert k.id }
  | .finish k | .finishInline k => guard (trace.version == 1 || p.looked.contains k.id)
  | _ => pure ()
  let some line := lineOf p.pool t pool action | return p'
  guard (isDue trace p t && trace.lines[p.explained]?.any (·.step == line))
  return { p' with explained := p.explained + 1 }

/-- Takes in the next line, if it says what a user of the pool saw, and that is true. -/
def observe : Option Point := do
  let { thread, step := line } ← trace.lines[p.explained]?
  let s := p.pool
  let p := { p with explained := p.explained + 1 }
  let running := (s.worker thread).tasks.head?.filter fun _ => (s.worker thread).pc == .run
  let report (tasks : List Nat) : Option Point := do
    guard (!tasks.any p.reported.contains)
    return { p with reported := tasks ++ p.reported }
  match ← field String line "step" with
  | "Began" =>
    guard (field Nat line "task" == some (← running).id)
    report [(← running).id]
  | "Saw" =>
    let (k, saw) := (← running, ← field Bool line "interrupted")
    -- A task also sees its own cancellation, and a stop that has reached its scope.
    let own := p.cancelled.contains k.id || k.inScope && s.state ≥ Stop
    guard (saw == (s.word thread).interrupted || saw && own)
    return { p with looked := p.looked.insert k.id }
  | "Returned" =>
    let tasks ← field (List Nat) line "tasks"
    guard (tasks.isSublist (ids s.past.handedBack))
    report tasks
  | "Answered" =>
    let refused (why : Refusal) := (s.past.refused.filter (·.2 == why)).map (·.1)
    let answered := [("accepted", s.past.accepted), ("full", refused .full),
      ("noThread", refused .noThread), ("shutDown", refused .shutDown)]
    guard ((ids (← answered.lookup (← field String line "answer"))).contains (← field Nat line "task"))
    return p
  | "Counted" =>
    guard (["threads", "active", "queued", "completed"].map (field Nat line) ==
      [s.started, s.active, s.queue.length, s.completed].map some)
    return p
  -- Only the adder's compare-and-swap loop is spelt out. The others are one step each.
  | "CasFailed" => return p
  | _ => none

/-- A trace ends at rest, so a wake-up that was lost shows as a thread that owes a step. -/
def isEnd : Bool :=
  let s := p.pool
  p.explained == trace.lines.size && s.AtRest &&
  s.call.rows.all (·.pc == .returned) && s.worker.rows.all (·.tasks.isEmpty) &&
  (List.range trace.requests.size).all (fun t => (request trace t (p.begun t)).isNone) &&
  (ids s.past.ran).all p.reported.contains &&
  -- A stop does not hand back a task that was cancelled after it took the queue.
  (ids s.past.handedBack).all (p.reported ++ p.cancelled).contains

/-- Where `p` can go, each with the action that leads there. The likeliest come first. -/
def successors : List (Point × Option Action) :=
  let threads := List.range (max trace.requests.size p.pool.worker.rows.length)
  let (due, others) := threads.partition (isDue trace p)
  let moves t :=
    let opened := { p with begun := p.begun.set t (p.begun t + 1) }
    let tries p actions := actions.filterMap fun a => (attempt trace p t a).map (·, some a)
    tries p (continuations trace p t) ++ tries opened (openings trace p t)
  let all := due.flatMap moves ++ (observe trace p).toList.map (·, none) ++ others.flatMap moves
  let (onward, silent) := all.partition (·.1.explained > p.explained)
  onward ++ silent

inductive Outcome
  | accepted (actions : List Action)
  /-- No run has more than this many of its lines. -/
  | refused (explained : Nat)

/-- A depth-first search with no bound, so a refusal means that there is no such run. -/
def replay : Outcome := Id.run do
  let mut pending : List (Point × List Action) := [({ pool := .new trace.settings }, [])]
  let mut seen : Std.HashSet Point := {}
  let mut furthest := 0
  repeat
    let (p, actions) :: rest := pending | break
    pending := rest
    if seen.contains p then continue
    if isEnd trace p then return .accepted actions.reverse
    seen := seen.insert p
    furthest := max furthest p.explained
    pending := (successors trace p).map (fun (p, a) => (p, a.toList ++ actions)) ++ pending
  return .refused furthest

end Replay

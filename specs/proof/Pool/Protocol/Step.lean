import Pool.Protocol.Control
import Pool.Protocol.Worker

/-! The whole protocol, as one function. -/
namespace Pool

inductive Action
  -- Submitting.
  | submit (k : Task) (policy : Policy) | refuseShutDown (k : Task) | grow (k : Task) (limit : Nat)
  | awaitSpawn (k : Task) | refuseNoThread (k : Task) | enqueue (k : Task) | block (k : Task)
  | evict (k : Task) | refuseFull (k : Task) | leaveLine (k : Task) | withdraw (k : Task)
  | withdrawFirst (k : Task) (w : Nat) | tooLate (k : Task)
  -- Adding a worker.
  | prestart | join | survey | decline | loseRace | reserve | register (w : Nat) | registerTooLate
  | enrol (w : Nat) | start (w : Nat) | startReplacement (w : Nat) (old : Nat)
  | spawnRefused (w : Nat) | rollBack | spawnReturns (w : Nat) | unregisterRefused (w : Nat)
  | unregisterDone (w : Nat)
  -- A worker.
  | lock | checkStop | takeFirst (k : Task) | noFirst | finish (k : Task) | takeNext (k : Task)
  | unlock | joinInline (k : Task) | joinFirst (k : Task) (w : Nat) | finishInline (k : Task)
  | reconsider | replaced | exit | unregister | leaveAboveMax | take (k : Task) | leaveClosed
  | leaveTimedOut | idle
  -- Setters and shutdown.
  | configure (settings : Settings) | limitFollowUps | shutDown | shutDownNow | beginSweep
  | interruptBusy (w : Nat) | skipIdle (w : Nat) | interruptIdle (w : Nat) | skipBusy (w : Nat)
  | endSweep | tidy | notYet | terminate

/-- The state after thread `t` takes an action, or `none` if it cannot take it now. -/
def step (s : State) (t : Nat) : Action → Option State
  | .submit k policy => submit s t k policy
  | .refuseShutDown k => refuseShutDown s t k
  | .grow k limit => grow s t k limit
  | .awaitSpawn k => awaitSpawn s t k
  | .refuseNoThread k => refuseNoThread s t k
  | .enqueue k => enqueue s t k
  | .block k => block s t k
  | .evict k => evict s t k
  | .refuseFull k => refuseFull s t k
  | .leaveLine k => leaveLine s t k
  | .withdraw k => withdraw s t k
  | .withdrawFirst k w => withdrawFirst s t k w
  | .tooLate k => tooLate s t k
  | .prestart => prestart s t
  | .join => join s t
  | .survey => survey s t
  | .decline => decline s t
  | .loseRace => loseRace s t
  | .reserve => reserve s t
  | .register w => register s t w
  | .registerTooLate => registerTooLate s t
  | .enrol w => enrol s t w
  | .start w => start s t w
  | .startReplacement w old => startReplacement s t w old
  | .spawnRefused w => spawnRefused s t w
  | .rollBack => rollBack s t
  | .spawnReturns w => spawnReturns s t w
  | .unregisterRefused w => unregisterRefused s t w
  | .unregisterDone w => unregisterDone s t w
  | .lock => lock s t
  | .checkStop => checkStop s t
  | .takeFirst k => takeFirst s t k
  | .noFirst => noFirst s t
  | .finish k => finish s t k
  | .takeNext k => takeNext s t k
  | .unlock => unlock s t
  | .joinInline k => joinInline s t k
  | .joinFirst k w => joinFirst s t k w
  | .finishInline k => finishInline s t k
  | .reconsider => reconsider s t
  | .replaced => replaced s t
  | .exit => exit s t
  | .unregister => unregister s t
  | .leaveAboveMax => leaveAboveMax s t
  | .take k => take s t k
  | .leaveClosed => leaveClosed s t
  | .leaveTimedOut => leaveTimedOut s t
  | .idle => idle s t
  | .configure settings => configure s t settings
  | .limitFollowUps => limitFollowUps s t
  | .shutDown => shutDown s t
  | .shutDownNow => shutDownNow s t
  | .beginSweep => beginSweep s t
  | .interruptBusy w => interruptBusy s t w
  | .skipIdle w => skipIdle s t w
  | .interruptIdle w => interruptIdle s t w
  | .skipBusy w => skipBusy s t w
  | .endSweep => endSweep s t
  | .tidy => tidy s t
  | .notYet => notYet s t
  | .terminate => terminate s t

/-- What a new pool with any settings can come to, if any thread may take any step at any time.
The protocol is `Reachable step`, and `Flaws.lean` tries other `rules`. -/
inductive Reachable (rules : State → Nat → Action → Option State) : State → Prop
  | new {settings} : settings.Valid → Reachable rules (.new settings)
  | next {s t a s'} : Reachable rules s → rules s t a = some s' → Reachable rules s'

end Pool

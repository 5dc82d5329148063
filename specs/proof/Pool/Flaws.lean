import Pool.Runs

/-! Wrong rules. Each differs from `step` in one place, and reaches what a theorem rules out. Their
names are those of the configurations in `../tla/flawed`, and the last three have none. -/
namespace Pool.Flaws
open Run

/-- Where `step` allows `a`, the state after it is `next`. -/
def instead (s : State) (t : Nat) (a : Action) (next : State) := (step s t a).map fun _ => next

def queued (s : State) (t : Nat) (k : Task) : State := (s.judged t {}).push s.queue k

theorem java_refused_spawn : Reaches (fun s t a => match a with
    | .refuseNoThread k => instead s t a (queued s t k)
    | _ => step s t a) (¬G3 ·) :=
  .by_run (fixed 1) <| reserves A 1 1 ++ isRefused A V ++ on A [.notYet, .refuseNoThread (task 1)]

theorem trust_reserved_slot : Reaches (fun s t a => match a with
    | .awaitSpawn k => if s.started = 0 then instead s t a (queued s t k) else step s t a
    | _ => step s t a) (¬G3 ·) :=
  .by_run (fixed 1) <| reserves A 1 1 ++ on B [.submit (task 2) .refuse, .awaitSpawn (task 2)] ++
    isRefused A V ++ on A [.notYet, .refuseNoThread (task 1)]

theorem refuse_despite_spare_spawn : Takes (fun s t a => match a with
    | .awaitSpawn k =>
      if s.started > 0 then instead s t a ((s.judged t {}).giveBack k .full) else step s t a
    | _ => step s t a) (¬G8Step · · ·) :=
  .by_run (fixed 2 (some 0))
    (adds A 1 2 V ++ on A [.prestart, .survey, .reserve, .register W, .enrol W] ++
      on B [.submit (task 2) .refuse]) B (.awaitSpawn (task 2))

theorem reserve_without_cas : Reaches (fun s t a => match a with
    | .loseRace => (step s t a).map fun s' =>
        { s' with count := s.count + 1, call := s.call.set t { s.call t with pc := .register } }
    | _ => step s t a) (¬G2 ·) :=
  .by_run (fixed 1) <|
    on B [.submit (task 2) .refuse, .grow (task 2) 1] ++ reserves A 1 1 ++ on B [.loseRace]

theorem roll_back_started_worker : Reaches (fun s t a => match a with
    | .spawnRefused w =>
      step { s with worker := s.worker.set w { s.worker w with pc := .reserved } } t a
    | _ => step s t a) (¬G1 ·) :=
  .by_run (fixed 1) <|
    reserves A 1 1 ++ on A [.register V, .enrol V] ++ on V [.start V] ++ on A [.spawnRefused V]

theorem ignore_backlog : Reaches (fun s t a => match a, (s.call t).goal with
    | .survey, .backlog => instead s t a { s with call := s.call.set t {} }
    | _, _ => step s t a) (¬G4 ·) :=
  .by_run (fixed 1) <| adds A 1 1 V ++ queues A 2 ++
    on A [.configure (fixed 2), .beginSweep, .skipBusy V, .endSweep, .survey]

theorem shutdown_cancels_slot : Reaches (fun s t a => match a with
    | .register _ =>
      if s.state = Running ∨ (s.call t).goal ≠ .submit then step s t a
      else instead s t a { s with call := s.call.set t { s.call t with pc := .rollBack } }
    | _ => step s t a) (¬G4 ·) :=
  .by_run (fixed 2) <| adds A 1 2 V ++ reserves A 2 2 ++ queues B 3 ++ shutsDown B [.skipBusy V] ++
    on A [.register W, .rollBack, .notYet, .refuseShutDown (task 2)]

theorem no_relay : Reaches (fun s t a => match a with
    | .take _ => (step s t a).map ({ · with idle := s.idle.remove t })
    | _ => step s t a) (¬G4 ·) :=
  .by_run (fixed 2) <| adds A 1 2 V ++ adds A 2 2 W ++ finishes V 1 .idle ++ finishes W 2 .idle ++
    queues A 3 ++ queues A 4 ++ takes W 3

theorem expire_by_count : Takes (fun s t a => match a with
    | .leaveTimedOut => onlyIf (s.FindsNothing t ∧ s.count > s.settings.floor) (s.leave t)
    | _ => step s t a) (¬G2Step · · ·) :=
  .by_run { core := 1, max := 2 } (adds A 1 1 V ++ reserves A 2 2 ++ finishes V 1 .idle)
    V .leaveTimedOut

theorem no_stir : Reaches (fun s t a => match a with
    | .start _ => (step s t a).map ({ · with idle := s.idle })
    | _ => step s t a) (¬G11 ·) :=
  .by_run { core := 1, max := 2 } <|
    adds A 1 1 V ++ reserves A 2 2 ++ finishes V 1 .idle ++ spawns A W ++ on A [.survey] ++ begins W 2

theorem unreplaced_worker_leaves : Reaches (fun s t a => match a, (s.call t).goal with
    | .spawnRefused _, .replace => (step s t a).map (·.leave t)
    | _, _ => step s t a) (¬G3 ·) :=
  .by_run (fixed 1) <| adds A 1 1 V ++ queues A 2 ++
    on V [.finish (task 1), .reconsider, .register W, .enrol W, .spawnRefused W]

theorem keep_wake_up : Reaches (fun s t a => match a with
    | .leaveLine _ => (step s t a).map ({ · with line := s.line.remove t })
    | _ => step s t a) (¬G8 ·) :=
  .by_run (fixed 1 (some 0)) <|
    adds A 1 1 V ++ blocks B 2 ++ blocks A 3 ++ finishes V 1 .idle ++ on B [.leaveLine (task 2)]

theorem leave_in_silence : Reaches (fun s t a => match a with
    | .leaveAboveMax | .leaveClosed | .leaveTimedOut => (step s t a).map ({ · with line := s.line })
    | _ => step s t a) (¬G3 ·) :=
  .by_run { core := 0, max := 1, capacity := some 0 } <|
    adds A 1 1 V ++ blocks B 2 ++ blocks A 3 ++ finishes V 1 .leaveTimedOut ++ on B [.leaveLine (task 2)]

theorem keep_stale_interrupt : Reaches (fun s t a => match a with
    | .lock => (step s t a).map ({ · with word := s.word.set t { s.word t with held := .busy } })
    | _ => step s t a) (¬G6 ·) :=
  .by_run (fixed 1) <| adds A 1 1 V ++ finishes V 1 .idle ++
    on A [.configure (fixed 1), .beginSweep, .interruptIdle V] ++ queues B 2 ++ takes V 2

theorem no_look_at_stop : Reaches (fun s t a => match a with
    | .checkStop => (step s t a).map ({ · with word := s.word })
    | _ => step s t a) (¬G6 ·) :=
  .by_run (fixed 1) <|
    reserves A 1 1 ++ spawns A V ++ stops B [.skipIdle V, .skipBusy V] ++ begins V 1

theorem shutdown_wakes_nobody : Reaches (fun s t a => match a with
    | .interruptIdle _ => (step s t a).map ({ · with idle := s.idle })
    | _ => step s t a) (¬G5 ·) :=
  .by_run (fixed 1) <| adds A 1 1 V ++ finishes V 1 .idle ++ shutsDown A [.interruptIdle V]

theorem roll_back_without_terminating : Reaches (fun s t a => match a with
    | .unregisterRefused _ => (step s t a).map ({ · with call := s.call.set t (s.call t).resumed })
    | _ => step s t a) (¬G5 ·) :=
  .by_run (fixed 1) <|
    reserves A 1 1 ++ shutsDown B [] ++ isRefused A V ++ on A [.refuseShutDown (task 1)]

theorem terminate_before_threads_leave : Reaches (fun s t a => match a with
    | .tidy => (step { s with members := [] } t a).map ({ · with members := s.members })
    | _ => step s t a) (¬G5 ·) :=
  .by_run { core := 0, max := 1 } <| adds A 1 1 V ++ finishes V 1 .leaveTimedOut ++
    on A [.shutDown, .beginSweep, .interruptIdle V, .endSweep, .tidy]

theorem no_follow_ups : Takes (fun s t a => match a with
    | .submit .. => (step s t a).map fun s' =>
        { s' with call := s'.call.set t { s'.call t with fromWorker := false } }
    | _ => step s t a) (¬G13Step · · ·) :=
  .by_run (fixed 1) (adds A 1 1 V ++ shutsDown A [.skipBusy V] ++ on V [.submit (task 2) .refuse])
    V (.refuseShutDown (task 2))

theorem end_not_passed_on : Reaches (fun s t a => match a with
    | .leaveClosed => (step s t a).map ({ · with idle := s.idle.remove t })
    | _ => step s t a) (¬G5 ·) :=
  .by_run (fixed 2) <| drainsWithFollowUp ++ finishes V 1 .leaveClosed ++ on V [.unregister, .notYet]

/-- The verdict is taken in one step and acted on in another, by what the submitter saw. -/
def appendLater : Rules := fun s t a => match a with
  | .submit .. => (step s t a).map fun s' =>
      { s' with call := s'.call.set t { s'.call t with seenState := s.state, seenCount := s.started } }
  | .enqueue k =>
    onlyIf (s.Submits t k ∧ (s.call t).seenState = Running ∧ (s.call t).seenCount > 0) (queued s t k)
  | _ => step s t a

theorem append_after_the_worker_left : Reaches appendLater (¬G3 ·) :=
  .by_run { core := 0, max := 1 } <| adds A 1 1 V ++ on A [.submit (task 2) .refuse] ++
    finishes V 1 .leaveTimedOut ++ on A [.enqueue (task 2)]

theorem append_after_termination : Reaches appendLater (¬G5 ·) :=
  .by_run (fixed 1) <| adds A 1 1 V ++ on A [.submit (task 2) .refuse] ++
    shutsDown B [.skipBusy V] ++ finishes V 1 .leaveClosed ++
    on V [.unregister, .tidy, .terminate] ++ on A [.enqueue (task 2)]

/-- The sweep comes between the look and the `Unlock`, which then wakes nobody. -/
theorem look_before_unlock : Reaches (fun s t a => match a with
    | .unlock => instead s t a (s.goto t .look)
    | _ => step s t a) (¬G5 ·) :=
  .by_run (fixed 1) <| adds A 1 1 V ++ finishes V 1 .idle ++ shutsDown A [.skipBusy V]

end Pool.Flaws

import Pool.Runs

/-! No guarantee is true for want of a case: each premise is met by a run of `step`. -/
namespace Pool.Examples
open Run

theorem g1_a_task_in_every_place : Reaches step fun s =>
    s.undecided ≠ [] ∧ s.past.refused ≠ [] ∧ s.queue ≠ [] ∧ s.inHand ≠ [] ∧ s.past.ran ≠ [] ∧
    s.past.cancelled ≠ [] ∧ s.past.evicted ≠ [] :=
  .by_run (fixed 1 (some 1)) <|
    adds A 1 1 V ++ queues A 2 ++ on V [.finish (task 1), .takeNext (task 2)] ++
    queues A 3 ++ on A [.withdraw (task 3)] ++ queues A 4 ++
    on A [.submit (task 5) .evict, .evict (task 5), .submit (task 6) .refuse, .refuseFull (task 6),
      .submit (task 7) .refuse]

def urgent : Task := { id := 9, priority := 1 }

theorem g2_the_count_above_a_lowered_max : Reaches step fun s =>
    s.count = s.past.highestMax ∧ s.count > s.settings.max :=
  .by_run (fixed 2) <| adds A 1 2 V ++ reserves A 2 2 ++ on B [.configure (fixed 1)]

theorem g2_priority_and_age : Reaches step (·.queue = [urgent, task 2, task 3]) :=
  .by_run (fixed 1) <|
    adds A 1 1 V ++ queues A 2 ++ queues A 3 ++ on A [.submit urgent .refuse, .enqueue urgent]

theorem g2_a_reservation : Takes step fun s t s' => s'.count > s.count ∧ (s.call t).pc = .reserve :=
  .by_run (fixed 1) (on A [.submit (task 1) .refuse, .grow (task 1) 1]) A .reserve

theorem g2_an_expiry : Takes step fun s _ s' => s'.started < s.started ∧ ¬s.IsClosed :=
  .by_run { core := 0, max := 1 } (adds A 1 1 V ++ finishes V 1 .idle) V .leaveTimedOut

theorem g2_a_take : Takes step fun s _ s' => s'.active > s.active ∧ s'.queue ≠ s.queue :=
  .by_run (fixed 1) (adds A 1 1 V ++ finishes V 1 .idle ++ queues A 2) V (.take (task 2))

theorem g2_an_eviction_at_capacity : Takes step fun s _ s' =>
    s.settings.capacity = some 1 ∧ s'.queue = [urgent] ∧ s'.past.evicted = [task 2] :=
  .by_run (fixed 1 (some 1)) (adds A 1 1 V ++ queues A 2 ++ on A [.submit urgent .evict])
    A (.evict urgent)

theorem g3_g4_g8_g12_a_backlog_at_rest : Reaches step fun s =>
    s.AtRest ∧ s.waiting ≠ [] ∧ s.line.asleep = [B] ∧ (s.call B).pc = .blocked ∧ ¬s.past.spawnRefused :=
  .by_run (fixed 2 (some 1)) <| adds A 1 2 V ++ adds A 2 2 W ++ queues A 3 ++ blocks B 4

theorem g3_a_wait_for_a_spawn : Reaches step (·.awaitingSpawn = [B]) :=
  .by_run (fixed 1) <| reserves A 1 1 ++ on B [.submit (task 2) .refuse, .awaitSpawn (task 2)]

/-- G4 does need its exception for a refused spawn. -/
theorem g4_a_backlog_below_the_limit : Reaches step fun s =>
    s.AtRest ∧ s.waiting ≠ [] ∧ s.started < s.settings.eager :=
  .by_run (fixed 2) <|
    adds A 1 2 V ++ reserves A 2 2 ++ isRefused A W ++ on A [.notYet, .enqueue (task 2)]

theorem g5_g13_a_drain_runs_its_follow_up_and_ends : Reaches step fun s =>
    s.AtRest ∧ s.inHand = [] ∧ s.state = Terminated ∧ s.past.ran = [task 2, task 1] :=
  .by_run (fixed 2) <| drainsWithFollowUp ++ finishes V 1 .leaveClosed ++
    on V [.unregister, .notYet] ++ on W [.leaveClosed, .unregister, .tidy, .terminate]

theorem g1_g6_a_stop_interrupts_and_hands_back : Reaches step fun s =>
    (s.worker V).pc = .run ∧ s.past.stopped ∧ (s.word V).interrupted ∧ s.past.handedBack = [task 2] :=
  .by_run (fixed 1) <| adds A 1 1 V ++ queues A 2 ++ stops A [.interruptBusy V, .skipBusy V]

theorem g8_a_refusal : Takes step fun s t s' =>
    (s.call t).task = some (task 2) ∧ (s.call t).pc = .verdict ∧ s'.past.refused = [(task 2, .full)] :=
  .by_run (fixed 1 (some 0)) (adds A 1 1 V ++ on A [.submit (task 2) .refuse]) A (.refuseFull (task 2))

theorem g11_a_sleeper_above_the_floor : Reaches step fun s =>
    s.AtRest ∧ s.MayExpire ∧ s.idle.asleep = [V] :=
  .by_run { core := 0, max := 1 } <| adds A 1 1 V ++ finishes V 1 .idle

def inScope : Task := { id := 9, inScope := true }

/-- After `shutdown()`, a task's scope still works, and its plain submission and an outsider's fail. -/
theorem g13_who_gets_in : Reaches step fun s => s.state = Shutdown ∧ (s.worker V).isBusy ∧
    s.queue = [inScope] ∧ s.past.refused = [(task 2, .shutDown), (task 3, .shutDown)] :=
  .by_run (fixed 1) <| adds A 1 1 V ++ on A [.limitFollowUps] ++ shutsDown A [.skipBusy V] ++
    on V [.submit inScope .refuse, .enqueue inScope, .submit (task 2) .refuse, .refuseShutDown (task 2)] ++
    on A [.submit (task 3) .refuse, .refuseShutDown (task 3)]

end Pool.Examples

-------------------------------- MODULE Pool --------------------------------
(* The whole specification: which step each thread takes next, and which    *)
(* steps are owed.                                                          *)
EXTENDS Deferral

Step(t) ==
    \E pc \in {thread[t].pc} :
        CASE pc = "look"         -> Look(t)
          [] pc \in {"execute", "awaitSpawn", "blocked"} -> Execute(t)
          [] pc = "leaveLine"    -> LeaveLine(t)
          [] pc = "cancel"       -> Cancel(t)
          [] pc = "survey"       -> Survey(t)
          [] pc = "reserve"      -> TryReserve(t)
          [] pc = "register"     -> TryRegister(t)
          [] pc = "enrol"        -> Enrol(t)
          [] pc = "spawn"        -> Spawn(t)
          [] pc = "rollBack"     -> RollBack(t)
          [] pc = "unregister"   -> Unregister(t, thread[t].child, thread[t])
          [] pc = "begin"        -> Begin(t)
          [] pc = "lock"         -> Lock(t)
          [] pc = "checkStop"    -> CheckStop(t)
          [] pc = "collect"      -> Collect(t)
          [] pc = "run"          -> Run(t)
          [] pc = "panicked"     -> Reconsider(t)
          [] pc = "replaced"     -> Replaced(t)
          [] pc = "next"         -> TakeNext(t) \/ Unlock(t)
          [] pc = "exit"         -> Exit(t)
          [] pc = "configure"    -> Configure(t)
          [] pc = "shutdown"     -> ShutDown(t)
          [] pc = "shutdownNow"  -> ShutDownNow(t)
          [] pc = "beginSweep"   -> BeginSweep(t)
          [] pc = "sweep"        -> Sweep(t)
          [] pc = "tryLock"      -> TryLock(t, thread[t].child)
          [] pc = "tryTerminate" -> TryTerminate(t)
          [] pc = "terminate"    -> Terminate(t)
          [] pc = "defer"        -> Defer(t)
          [] pc = "ensureWorker" -> EnsureWorker(t)
          [] pc = "drop"         -> Drop(t)
          [] pc = "forget"       -> Forget(t)
          [] pc = "release"      -> Release(t)
          [] pc = "finishRelease" -> FinishRelease(t)

Live == {t \in DOMAIN thread : thread[t].pc \notin {"done", "within"}}

(* A sleeping thread may step too: that is a time-out, or a wake-up for no reason. *)
Next == \E t \in Live : Step(t) \/ GiveUp(t)

(* But only a thread that is awake must. So no guarantee leans on a time-out. *)
(* Weak fairness for each thread implies this, and the guarantees need no more. *)
Progress == \E t \in Live \ asleep : Step(t)

Spec == Init /\ [][Next]_vars /\ WF_vars(Progress)
=============================================================================

import Pool.Invariants.Counts

/-! A submitter sleeps in line only while every free place is promised to one that is awake. -/
namespace Pool

namespace Line
variable (l : Line) (u t n : Nat)

def count : Nat := l.asleep.count u + l.woken.count u

@[grind =] theorem count_promise : (l.promise n).count u = l.count u := by
  have := congrArg (List.count u) (List.take_append_drop n l.asleep)
  simp only [count, promise, List.count_append] at this ⊢
  omega

@[grind =] theorem count_wakeAll : l.wakeAll.count u = l.count u := l.count_promise ..

theorem count_remove (once : l.count u ≤ 1) :
    (l.remove t).count u = if u = t then 0 else l.count u := by
  grind [count, remove]

grind_pattern count_remove => (l.remove t).count u

@[grind =] theorem count_join (rank) :
    count { l with asleep := insertBy rank t l.asleep } u = l.count u + if u = t then 1 else 0 := by
  grind [count]

@[grind =] theorem asleep_promise : (l.promise n).asleep.length = l.asleep.length - n := by
  simp [promise]

@[grind =] theorem woken_promise :
    (l.promise n).woken.length = l.woken.length + min n l.asleep.length := by
  simp [promise]

@[grind =] theorem asleep_wakeAll : l.wakeAll.asleep.length = 0 := by simp [wakeAll, promise]

theorem length_remove : (l.remove t).asleep.length ≤ l.asleep.length ∧
    l.woken.length ≤ (l.remove t).woken.length + 1 := by
  grind [remove]

grind_pattern length_remove => l.remove t

end Line

variable {s : State}

theorem in_line (r : Reachable step s) (u) :
    s.line.count u = if (s.call u).pc = .blocked then 1 else 0 := by
  by_induction r with Line.count
  each_action a h
  case block => rw [Line.count_promise, Line.count_join]; auto
  all_goals auto

theorem line_served (r : Reachable step s) : 0 < s.line.asleep.length → 0 < s.started := by
  by_induction r
  each_action a h <;> auto

def State.NoRoomForSleepers (s : State) : Prop :=
  0 < s.line.asleep.length → ¬s.hasRoom s.line.woken.length

theorem offered (s : State) : s.offerRoom.NoRoomForSleepers := by
  simp only [State.NoRoomForSleepers, State.offerRoom, State.unpromised, State.hasRoom, State.load,
    State.served, Line.asleep_promise, Line.woken_promise]
  cases s.settings.capacity <;> simp; omega

theorem room_is_promised (r : Reachable step s) : s.NoRoomForSleepers := by
  by_induction r with State.NoRoomForSleepers
  have := active_lt r t
  cases a <;> obtain ⟨enabled, rfl⟩ := of_onlyIf h <;> clear h
  case refuseShutDown | grow | awaitSpawn | refuseNoThread | block | evict | refuseFull | leaveLine
      | idle => exact offered _
  case withdraw k | joinInline k => exact offered { s with queue := s.queue.erase k }
  case withdrawFirst | joinFirst => exact offered { s with active := s.active - 1 }
  case start | leaveAboveMax | leaveClosed | leaveTimedOut | configure | shutDown
      | shutDownNow => exact fun h => absurd s.line.asleep_wakeAll (Nat.ne_of_gt h)
  case enqueue | finish | take | takeNext =>
    simp only [State.NoRoomForSleepers, State.hasRoom, State.load, State.served, State.push,
      State.judged, State.complete, State.hand] at ih ⊢
    generalize s.settings.capacity = capacity at ih
    cases capacity <;> simp only [Option.all_none, Option.all_some] at ih ⊢ <;> auto
  all_goals exact ih

end Pool

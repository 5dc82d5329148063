//! Random timetables against a model of one worker and a list of times (G14, G15).

use std::collections::VecDeque;

use proptest::prelude::*;
use proptest::{collection::vec, option};
use threadwell_manual::timetable::{Call, Repeat, Resolution, Seen, Task, Timetable};

/// Times are drawn from so many ticks that two unrelated ones seldom coincide.
const UNIT: u32 = 1_000_000;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Place {
    Timer { due: u32 },
    Queue { due: u32 },
    Running { due: u32, began: u32, ends: u32 },
    Gone,
}

#[derive(Clone, Copy)]
enum Event {
    /// Whatever this task waits for in its place.
    Task(usize),
    Call(Call),
}

struct Model<'a> {
    tasks: &'a [Task],
    places: Vec<Place>,
    cancelled: Vec<bool>,
    queue: VecDeque<usize>,
    now: u32,
    shut_down: bool,
    stopped: bool,
    seen: Seen,
}

impl Model<'_> {
    fn is_periodic(&self, task: usize) -> bool {
        let repeat = &self.tasks[task].repeat;
        matches!(repeat, Some(Repeat::FixedRate(_) | Repeat::FixedDelay(_)))
    }

    fn next_time(&self, task: usize) -> Option<u32> {
        let Task {
            expires_after,
            timeout,
            ..
        } = self.tasks[task];
        match self.places[task] {
            Place::Timer { due } => Some(due),
            Place::Queue { due } => Some(due + expires_after.into_iter().chain(timeout).min()?),
            Place::Running { due, ends, .. } => Some(timeout.map_or(ends, |it| ends.min(due + it))),
            Place::Gone => None,
        }
    }

    fn resolve(&mut self, task: usize, resolution: Resolution) {
        self.queue.retain(|other| *other != task);
        self.places[task] = Place::Gone;
        self.seen
            .handles
            .insert(self.tasks[task].name.clone(), resolution);
    }

    fn enqueue(&mut self, task: usize, due: u32) {
        self.places[task] = Place::Queue { due };
        self.queue.push_back(task);
    }

    /// Follows a run, or one that was skipped.
    fn ended(&mut self, task: usize, began: u32) {
        let (spec, now) = (&self.tasks[task], self.now);
        let is_last = self.cancelled[task] || self.stopped;
        let runs = self.seen.starts[&spec.name].len();
        let due = match &spec.repeat {
            _ if self.is_periodic(task) && (is_last || self.shut_down) => {
                return self.resolve(task, Resolution::Cancelled);
            }
            Some(Repeat::FixedRate(period)) => {
                let mut times = (0..).map(|k| spec.delay.unwrap_or(0) + k * period);
                times.find(|time| *time > began).unwrap().max(now)
            }
            Some(Repeat::FixedDelay(pause)) => now + pause,
            _ if spec.panics => return self.resolve(task, Resolution::Panicked),
            Some(Repeat::Retry(delays)) if !is_last && runs <= delays.len() => {
                now + delays[runs - 1]
            }
            _ => return self.resolve(task, Resolution::Value),
        };
        self.places[task] = Place::Timer { due };
    }

    fn cancel(&mut self, task: usize) {
        self.cancelled[task] = true;
        match self.places[task] {
            Place::Running { began, .. } => self.ended(task, began),
            Place::Timer { .. } | Place::Queue { .. } => self.resolve(task, Resolution::Cancelled),
            Place::Gone => {}
        }
    }

    fn close(&mut self, call: Call) {
        (self.shut_down, self.stopped) = (true, self.stopped || call == Call::Stop);
        let is_running = |place| matches!(place, Place::Running { .. });
        for task in 0..self.tasks.len() {
            if self.is_periodic(task) && !is_running(self.places[task]) {
                self.cancel(task);
            }
        }
        if call == Call::Stop {
            let on_timer = |task: &usize| matches!(self.places[*task], Place::Timer { .. });
            let mut later = Vec::from_iter((0..self.tasks.len()).filter(on_timer));
            later.sort_by_key(|task| self.next_time(*task));
            let returned = self.queue.iter().chain(&later);
            self.seen.returned = returned.map(|it| self.tasks[*it].name.clone()).collect();
            (0..self.tasks.len()).for_each(|task| self.cancel(task));
        }
    }

    fn apply(&mut self, event: Event) {
        match event {
            Event::Call(Call::Cancel(task)) => self.cancel(task),
            Event::Call(call) => self.close(call),
            Event::Task(task) => match self.places[task] {
                Place::Timer { due } => self.enqueue(task, due),
                Place::Queue { .. } if self.is_periodic(task) => {
                    self.queue.retain(|other| *other != task);
                    self.ended(task, self.now);
                }
                Place::Queue { .. } => self.resolve(task, Resolution::TimedOut),
                Place::Running { began, .. } => self.ended(task, began),
                Place::Gone => unreachable!("it waits for nothing"),
            },
        }
        self.start_next();
        if self.shut_down && self.places.iter().all(|place| *place == Place::Gone) {
            self.seen.terminated_at.get_or_insert(self.now);
        }
    }

    fn start_next(&mut self) {
        let busy = self
            .places
            .iter()
            .any(|it| matches!(it, Place::Running { .. }));
        if !busy
            && let Some(task) = self.queue.pop_front()
            && let Place::Queue { due } = self.places[task]
        {
            let starts = self.seen.starts.get_mut(&self.tasks[task].name).unwrap();
            let takes = self.tasks[task].takes.get(starts.len()).unwrap_or(&0);
            starts.push(self.now);
            let (began, ends) = (self.now, self.now + takes);
            self.places[task] = Place::Running { due, began, ends };
        }
    }
}

/// `None` if two unrelated things happen at one time, when either may come first.
fn predict(timetable: &Timetable) -> Option<Seen> {
    let tasks = &timetable.tasks[..];
    let mut model = Model {
        tasks,
        places: vec![Place::Gone; tasks.len()],
        cancelled: vec![false; tasks.len()],
        queue: VecDeque::new(),
        now: 0,
        shut_down: false,
        stopped: false,
        seen: Seen::default(),
    };
    for (place, task) in tasks.iter().enumerate() {
        model.seen.starts.insert(task.name.clone(), Vec::new());
        model
            .seen
            .handles
            .insert(task.name.clone(), Resolution::Pending);
        match task.delay {
            Some(due) => model.places[place] = Place::Timer { due },
            None => model.enqueue(place, 0),
        }
        model.start_next();
    }
    let mut calls = VecDeque::from(timetable.calls());
    loop {
        let waits = |task| Some((model.next_time(task)?, Event::Task(task)));
        let call = calls.front().map(|&(at, call)| (at, Event::Call(call)));
        let mut events = Vec::from_iter((0..tasks.len()).filter_map(waits).chain(call));
        // A late run is queued behind the tasks that wait already, however soon those end.
        let is_due = |event| matches!(event, Event::Task(it) if matches!(model.places[it], Place::Timer { .. }));
        events.sort_by_key(|&(at, event)| (at, !is_due(event)));
        match events[..] {
            [(at, _), (second, _), ..] if at == second && at > model.now => return None,
            [(at, event), ..] if at <= timetable.until => {
                calls.drain(..usize::from(matches!(event, Event::Call(_))));
                model.now = at;
                model.apply(event);
            }
            _ => return Some(model.seen),
        }
    }
}

fn task() -> impl Strategy<Value = Task> {
    let (time, sometimes) = (|| UNIT..8 * UNIT, |time| option::weighted(0.3, time));
    let repeat = prop_oneof![
        time().prop_map(Repeat::FixedRate),
        time().prop_map(Repeat::FixedDelay),
        vec(time(), 0..4).prop_map(Repeat::Retry),
    ];
    let limits = (sometimes(time()), sometimes(time()));
    let fate = (prop::bool::weighted(0.1), sometimes(1..40 * UNIT));
    let parts = (
        option::of(time()),
        option::of(repeat),
        limits,
        vec(time(), 40),
        fate,
    );
    parts.prop_map(|(delay, repeat, limits, takes, (panics, cancel_at))| Task {
        name: String::new(),
        delay,
        repeat,
        expires_after: limits.0,
        timeout: limits.1,
        takes,
        panics,
        cancel_at,
    })
}

fn timetable() -> impl Strategy<Value = Timetable> {
    let moment = || option::weighted(0.4, 1..40 * UNIT);
    (vec(task(), 1..6), moment(), moment()).prop_map(|(mut tasks, shutdown_at, stop_at)| {
        for (place, task) in tasks.iter_mut().enumerate() {
            task.name = place.to_string();
        }
        Timetable {
            tasks,
            shutdown_at,
            stop_at,
            until: 40 * UNIT,
        }
    })
}

proptest! {
    #![proptest_config(crate::seeded(2000))]

    #[test]
    fn timed_tasks_start_and_end_when_the_model_says(timetable in timetable()) {
        let predicted = predict(&timetable);
        prop_assume!(predicted.is_some());
        prop_assert_eq!(Some(timetable.play()), predicted);
    }
}

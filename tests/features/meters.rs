//! The feature `metrics`.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicU64, Ordering::SeqCst};
use std::sync::{Arc, Mutex};

use metrics::{
    Gauge, GaugeFn, Histogram, HistogramFn, Key, KeyName, Metadata, Recorder, SharedString, Unit,
};
use threadwell::WhenFull;

use crate::support::*;

/// Keeps one number for each series. For a histogram that is how many values it got.
#[derive(Default)]
struct Series {
    numbers: Mutex<BTreeMap<String, Arc<AtomicU64>>>,
    /// Stands in for every gauge.
    gauge: Option<Gauge>,
    described: Mutex<Vec<String>>,
}

struct Broken;

impl GaugeFn for Broken {
    fn increment(&self, _: f64) {
        fail();
    }

    fn decrement(&self, _: f64) {
        fail();
    }

    fn set(&self, _: f64) {
        fail();
    }
}

struct Samples(Arc<AtomicU64>);

impl HistogramFn for Samples {
    fn record(&self, _: f64) {
        self.0.fetch_add(1, SeqCst);
    }
}

impl Series {
    fn describe(&self, name: &KeyName, unit: Option<Unit>, text: &str) {
        assert!(unit.is_some() && !text.is_empty());
        self.described.lock().unwrap().push(name.as_str().into());
    }

    fn register(&self, key: &Key) -> Arc<AtomicU64> {
        let labels = key.labels().map(|label| (label.key(), label.value()));
        assert!(labels.eq([("pool", "io")]));
        assert!(self.described.lock().unwrap().contains(&key.name().into()));
        self.numbers
            .lock()
            .unwrap()
            .entry(key.name().into())
            .or_default()
            .clone()
    }

    fn count(&self, name: &str) -> u64 {
        self.numbers.lock().unwrap()[&format!("threadwell_{name}")].load(SeqCst)
    }

    fn gauges(&self) -> [f64; 3] {
        ["threads", "tasks_running", "tasks_waiting"].map(|name| f64::from_bits(self.count(name)))
    }
}

impl Recorder for Series {
    fn describe_counter(&self, name: KeyName, unit: Option<Unit>, text: SharedString) {
        self.describe(&name, unit, &text);
    }
    fn describe_gauge(&self, name: KeyName, unit: Option<Unit>, text: SharedString) {
        self.describe(&name, unit, &text);
    }
    fn describe_histogram(&self, name: KeyName, unit: Option<Unit>, text: SharedString) {
        self.describe(&name, unit, &text);
    }

    fn register_counter(&self, key: &Key, _: &Metadata<'_>) -> metrics::Counter {
        metrics::Counter::from_arc(self.register(key))
    }

    fn register_gauge(&self, key: &Key, _: &Metadata<'_>) -> Gauge {
        let own = || Gauge::from_arc(self.register(key));
        self.gauge.clone().unwrap_or_else(own)
    }

    fn register_histogram(&self, key: &Key, _: &Metadata<'_>) -> Histogram {
        Histogram::from_arc(Arc::new(Samples(self.register(key))))
    }
}

#[test]
fn series_follow_the_pool_through_its_life() {
    let series = Series::default();
    let builder = || single(3, WhenFull::Reject).metrics("io");
    let pool = metrics::with_local_recorder(&series, builder)
        .build()
        .unwrap();
    let gate = occupy(&pool, 1);
    pool.execute(fail).unwrap();
    pool.execute(|| {}).unwrap();
    let cancelled = pool.submit(|| {}).unwrap();
    assert!(pool.execute(|| {}).is_err());
    assert_eq!(series.gauges(), [1.0, 1.0, 3.0]);
    assert!(cancelled.cancel());
    gate.open();
    terminate(&pool);
    assert_eq!(series.gauges(), [0.0; 3]);
    let total = |what| series.count(&format!("tasks_{what}_total"));
    assert_eq!(
        ["completed", "panicked", "rejected", "dropped"].map(total),
        [3, 1, 1, 1]
    );
    let samples = ["queue_wait_seconds", "run_time_seconds"].map(|name| series.count(name));
    assert_eq!(samples, [3, 3]);
}

#[test]
fn recorder_that_panics_costs_no_task() {
    let series = Series {
        gauge: Some(Gauge::from_arc(Arc::new(Broken))),
        ..Series::default()
    };
    let builder = metrics::with_local_recorder(&series, || sized(1, 1).metrics("io"));
    let (pool, runs) = (builder.build().unwrap(), Counter::default());
    pool.execute(runs.task()).unwrap();
    run(&pool, runs.task());
    assert_eq!(runs.get(), 2);
}

#[test]
fn refusal_counts_as_rejected_only_and_a_discard_as_dropped_only() {
    for (policy, expected) in [(WhenFull::Reject, [1, 0]), (WhenFull::Discard, [0, 1])] {
        let series = Series::default();
        let builder = metrics::with_local_recorder(&series, || single(0, policy).metrics("io"));
        let pool = builder.build().unwrap();
        let gate = occupy(&pool, 1);
        let verdict = pool.execute(|| {});
        assert_eq!(series.gauges(), [1.0, 1.0, 0.0]);
        drop(verdict);
        let totals =
            ["rejected", "dropped"].map(|what| series.count(&format!("tasks_{what}_total")));
        assert_eq!(totals, expected);
        gate.open();
    }
}

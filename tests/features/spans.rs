//! The feature `tracing`.

use std::sync::Once;

use tracing::{Span, info_span};
use tracing_subscriber::layer::{Identity, SubscriberExt};
use tracing_subscriber::{Registry, registry::LookupSpan};

use crate::support::*;

fn subscribe() {
    static ONCE: Once = Once::new();
    // A registry closes spans only under a layer.
    ONCE.call_once(|| {
        tracing::subscriber::set_global_default(Registry::default().with(Identity::new())).unwrap()
    });
}

fn current() -> Option<&'static str> {
    Span::current().metadata().map(|span| span.name())
}

#[test]
fn submitters_span_follows_every_kind_of_task_and_its_hooks_and_no_other() {
    subscribe();
    let log = Log::new();
    let record = log.recorder();
    let pool = sized(1, 1).after_task(move |_| record(current()));
    let pool = pool.build().unwrap();
    info_span!("request").in_scope(|| {
        assert_eq!(run(&pool, current), Some("request"));
        let scoped = pool.scope(|s| s.submit(current).unwrap().join());
        assert_eq!(scoped.unwrap(), Some("request"));
        let mapped = pool.map(0..1, |_| current()).next().unwrap();
        assert_eq!(mapped.unwrap(), Some("request"));
        pool.execute(|| {}).unwrap();
    });
    assert_eq!(run(&pool, current), None);
    assert_eq!(log.entries()[3..], [Some("request"), None]);
}

#[test]
fn span_stays_open_with_a_returned_job_and_closes_after_it() {
    subscribe();
    let (pool, gate) = stalled();
    let span = info_span!("request");
    let id = span.id().unwrap();
    let is_open = || {
        tracing::dispatcher::get_default(|it| {
            it.downcast_ref::<Registry>().unwrap().span(&id).is_some()
        })
    };
    let task = span.in_scope(|| pool.submit(current).unwrap());
    drop(span);
    let job = pool.shutdown_now().remove(0);
    assert!(is_open());
    job.run();
    assert_eq!((task.join().unwrap(), is_open()), (Some("request"), false));
    gate.open();
}

/// Logs the name of each span that closes.
struct Closes(Log<&'static str>);

impl tracing_subscriber::Layer<Registry> for Closes {
    fn on_close(&self, id: tracing::Id, context: tracing_subscriber::layer::Context<'_, Registry>) {
        self.0.push(context.metadata(&id).unwrap().name());
    }
}

#[test]
fn thread_local_subscriber_goes_with_its_span_whether_the_task_runs_or_not() {
    subscribe();
    let ((pool, gate), closed) = (stalled(), Log::new());
    let subscriber = Registry::default().with(Closes(closed.clone()));
    let [runs, cancelled] = tracing::subscriber::with_default(subscriber, || {
        let submit = |()| info_span!("inner").in_scope(|| pool.submit(current).unwrap());
        [(); 2].map(|()| info_span!("outer").in_scope(|| submit(())))
    });
    assert!(cancelled.cancel());
    assert_eq!(closed.entries(), ["inner", "outer"]);
    gate.open();
    assert_eq!(outcome(runs).unwrap(), Some("inner"));
    assert_eq!(closed.entries()[2..], ["inner", "outer"]);
}

#[test]
fn inline_task_sees_only_its_own_span() {
    subscribe();
    let seen = on_worker(&threadwell::ThreadPool::new(1), |pool| {
        let bare = pool.submit(current).unwrap();
        let own = info_span!("child").in_scope(|| pool.submit(current).unwrap());
        let (_outer, _inner) = (info_span!("outer").entered(), info_span!("inner").entered());
        [bare.join().unwrap(), own.join().unwrap(), current()]
    });
    assert_eq!(seen, [None, Some("child"), Some("inner")]);
}

#[test]
fn periodic_task_keeps_no_span_open_and_a_retry_keeps_its_own_for_each_attempt() {
    subscribe();
    let (pool, seen, closed) = (sized(1, 1).build().unwrap(), Log::new(), Log::new());
    let subscriber = Registry::default().with(Closes(closed.clone()));
    let (record, pause) = (seen.recorder(), MOMENT / 10);
    let attempt = move || {
        record(current());
        Err::<(), _>(())
    };
    let retry = tracing::subscriber::with_default(subscriber, || {
        info_span!("periodic").in_scope(|| pool.task().at_fixed_rate(pause, || {}).unwrap());
        assert_eq!(closed.entries(), ["periodic"]);
        info_span!("retry").in_scope(|| pool.task().retry([pause; 2], attempt).unwrap())
    });
    assert!(retry.wait_timeout(PATIENCE));
    assert_eq!(seen.entries(), [Some("retry"); 3]);
    assert_eq!(closed.entries(), ["periodic", "retry"]);
}

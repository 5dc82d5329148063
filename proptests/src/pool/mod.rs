//! The whole pool against a sequential model, under random settings and operations.
//!
//! After each operation, all that can be seen of the pool must equal what the model says. The
//! interleavings are not explored here: that is the work of loom and shuttle.

mod model;
mod ops;
mod system;
mod task;
mod view;

use std::assert_matches;
use std::time::Duration;

use proptest::prelude::*;
use proptest_state_machine::{ReferenceStateMachine, StateMachineTest, prop_state_machine};
use threadwell::{Priority, RunState, WhenFull};

use model::Model;
use ops::{Call, Ending, Load, Op, Order, Pace, Request, Returned, Settings};
use system::System;
use view::Life;

impl ReferenceStateMachine for Model {
    type State = Self;
    type Transition = Op;

    fn init_state() -> BoxedStrategy<Self> {
        ops::settings().prop_map(Self::new).boxed()
    }

    fn transitions(model: &Self) -> BoxedStrategy<Op> {
        thread_local! {
            static HEAVY: BoxedStrategy<Op> = ops::op(Load::Heavy).boxed();
            static LIGHT: BoxedStrategy<Op> = ops::op(Load::Light).boxed();
            static RUSHED: BoxedStrategy<Op> = ops::rushed_op().boxed();
        }
        match model.last_op {
            Some(op) if op.rushes_on(model.settings.when_full) => RUSHED.with(Clone::clone),
            // The load comes in waves of eight tasks.
            _ if model.view.tasks.len() % 16 < 8 => LIGHT.with(Clone::clone),
            _ => HEAVY.with(Clone::clone),
        }
    }

    fn apply(mut model: Self, op: &Op) -> Self {
        model.step(*op);
        model
    }
}

impl StateMachineTest for System {
    type SystemUnderTest = Self;
    type Reference = Model;

    fn init_test(model: &Model) -> Self {
        Self::new(model.settings)
    }

    fn apply(mut system: Self, model: &Model, _: Op) -> Self {
        if let Some(op) = model.last_op {
            system.step(op);
            system.view().assert_is(&model.view, op);
        }
        system
    }

    /// G1, G5 and G7: whatever went before, the pool can be wound up with nothing left over.
    fn teardown(mut system: Self, mut model: Model) {
        let finish = Op::Tell(0, Order::End(Ending::Return));
        // Only a task that sleeps for ever makes it come to `shutdown_now`.
        for mut op in [Op::Shutdown, Op::ShutdownNow(Returned::Drop)] {
            while model.step(op).is_some() {
                system = <Self as StateMachineTest>::apply(system, &model, op);
                op = finish;
            }
        }
        assert_eq!(system.view().pool.state, RunState::Terminated);
        for task in system.view().tasks {
            assert_matches!(task.life, Life::Ran | Life::Dropped, "{task:?}");
        }
    }
}

prop_state_machine! {
    #![proptest_config(crate::seeded(1500))]

    #[test]
    fn the_pool_does_what_the_sequential_model_does(sequential 1..80 => System);
}

/// G11, by a path too narrow for chance: a worker that went idle within core size, and so waits
/// with no time-out, is still idle when the pool grows past that size.
#[test]
fn a_long_idle_core_worker_expires_as_soon_as_a_burst_makes_it_surplus() {
    let keep_alive = Duration::from_nanos(5);
    let model = Model::new(Settings {
        core: 2,
        max: 3,
        keep_alive,
        core_timeout: false,
        capacity: Some(0),
        growth: None,
        when_full: WhenFull::Reject,
    });
    let request = Request {
        call: Call::Submit,
        priority: Priority::NORMAL,
        wait: None,
    };
    let (submit, cancel) = (Op::Submit(request, Pace::Rush), Op::Cancel(1, Pace::Rush));
    let one_idle_for_long = [
        Op::Prestart,
        Op::Advance(keep_alive),
        submit,
        Op::Tell(0, Order::End(Ending::Return)),
    ];
    let burst = [
        submit,
        submit,
        submit,
        cancel,
        cancel,
        Op::Advance(Duration::ZERO),
    ];
    let ops = [&one_idle_for_long[..], &burst].concat();
    System::test_sequential(crate::seeded(1), model, ops, None);
}

//! The whole pool against a sequential model, under random settings and operations.
//!
//! After each operation, all that can be seen of the pool must equal what the model says. The
//! interleavings are not explored here: that is the work of loom and shuttle.

mod model;
mod ops;
mod system;
mod task;
mod view;

use proptest::prelude::*;
use proptest_state_machine::{ReferenceStateMachine, StateMachineTest, prop_state_machine};
use threadwell::RunState;

use model::Model;
use ops::{Ending, Op, Order, Returned};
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
            static ANY: BoxedStrategy<Op> = ops::op().boxed();
            static RUSHED: BoxedStrategy<Op> = ops::rushed_op().boxed();
        }
        match model.last_op {
            Some(op) if op.rushes_on(model.settings.when_full) => RUSHED.with(Clone::clone),
            _ => ANY.with(Clone::clone),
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
            assert!(matches!(task.life, Life::Ran | Life::Dropped), "{task:?}");
        }
    }
}

prop_state_machine! {
    #![proptest_config(crate::seeded(1000))]

    #[test]
    fn the_pool_does_what_the_sequential_model_does(sequential 1..80 => System);
}

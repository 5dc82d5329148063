//! threadwell on bare-metal RISC-V. QEMU's exit status says whether every result was right.

#![no_std]
#![no_main]

extern crate alloc;

mod board;
mod harts;
mod port;
mod scenarios;

use core::{fmt::Write, panic::PanicInfo, time::Duration};

use riscv::register::{mcause, mepc};
use talc::{TalcLock, source::Claim};
use threadwell::platform::contract;

use board::{Console, Exit};

/// Long, because an emulator's host may be busy.
const PATIENCE: Duration = Duration::from_secs(60);

#[global_allocator]
static HEAP: TalcLock<spin::Mutex<()>, Claim> = TalcLock::new({
    static mut ARENA: [u8; 1 << 20] = [0; _];
    // SAFETY: nothing else can name the arena.
    unsafe { Claim::array(&raw mut ARENA) }
});

#[riscv_rt::entry]
fn main(hart: usize) -> ! {
    if hart != 0 {
        harts::serve();
    }
    harts::start_all();
    harts::as_thread(|| {
        for &(name, scenario) in scenarios::ALL {
            run(name, || {
                scenario();
                let leaked = HEAP.lock().counters().allocated_bytes;
                assert_eq!(leaked, 0, "bytes are still allocated");
            });
        }
        run("the port keeps the Platform contract", || {
            let verdict = contract::check::<port::BareMetal>(board::sleep, PATIENCE);
            verdict.unwrap_or_else(|breach| panic!("{breach}"));
        });
    });
    board::exit(Exit::Success)
}

fn run(name: &str, test: impl FnOnce()) {
    _ = write!(Console, "{name} ... ");
    test();
    _ = writeln!(Console, "ok");
}

#[panic_handler]
fn panic(info: &PanicInfo<'_>) -> ! {
    _ = writeln!(Console, "FAILED\nhart {} {info}", board::hart());
    board::exit(Exit::Failure)
}

/// riscv-rt's own handler would spin in silence.
#[unsafe(export_name = "ExceptionHandler")]
extern "C" fn exception(_: &riscv_rt::TrapFrame) -> ! {
    panic!("{:?} at {:#x}", mcause::read().cause(), mepc::read())
}

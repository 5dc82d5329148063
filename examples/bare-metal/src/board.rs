//! QEMU's `virt` board: the timer, interrupts between harts, the console and the exit.
//!
//! No interrupt is ever taken. They are enabled only so far that they end a `wfi`.

use core::{fmt, ptr, time::Duration};

use riscv::asm::{fence, wfi};
use riscv::register::{mhartid, mie};

pub const HARTS: usize = 4;

const FINISHER: usize = 0x0010_0000;
const MSIP: usize = 0x0200_0000;
const MTIMECMP: usize = 0x0200_4000;
const MTIME: usize = 0x0200_bff8;
const UART: usize = 0x1000_0000;
const NANOS_PER_TICK: u64 = 100;

fn read(register: usize) -> u32 {
    // SAFETY: this file passes only the addresses of the board's registers.
    unsafe { ptr::with_exposed_provenance::<u32>(register).read_volatile() }
}

fn write<T>(register: usize, value: T) {
    // SAFETY: this file passes only the addresses of the board's registers, with their widths.
    unsafe { ptr::with_exposed_provenance_mut::<T>(register).write_volatile(value) }
}

pub fn hart() -> usize {
    mhartid::read()
}

/// The time since reset, which all harts share.
pub fn now() -> Duration {
    loop {
        let (high, low) = (read(MTIME + 4), read(MTIME));
        // The low half may have wrapped between the two reads.
        if high == read(MTIME + 4) {
            let ticks = u64::from(high) << 32 | u64::from(low);
            return Duration::from_nanos(ticks * NANOS_PER_TICK);
        }
    }
}

/// Makes `hart` look at its condition again, if it is in [`wait_until`].
pub fn nudge(hart: usize) {
    // Atomics order memory only. This puts the write to the device after them.
    fence();
    write(MSIP + 4 * hart, 1u32);
}

/// Sleeps until `ready` holds or `timeout` has passed, and tells whether it holds. Whoever makes it
/// hold must then [`nudge`] this hart.
pub fn wait_until(timeout: Duration, mut ready: impl FnMut() -> bool) -> bool {
    let deadline = now().saturating_add(timeout);
    let ticks = deadline.as_nanos().div_ceil(NANOS_PER_TICK.into());
    let ticks = u64::try_from(ticks).unwrap_or(u64::MAX);
    write(MTIMECMP + 8 * hart(), ticks as u32);
    write(MTIMECMP + 8 * hart() + 4, (ticks >> 32) as u32);
    // SAFETY: `mstatus.MIE` stays clear, so neither leads to a trap.
    unsafe {
        mie::set_msoft();
        mie::set_mtimer();
    }
    loop {
        // A nudge that comes after this line stays pending, so the `wfi` cannot miss it.
        write(MSIP + 4 * hart(), 0u32);
        fence();
        if ready() {
            return true;
        }
        if now() >= deadline {
            return false;
        }
        wfi();
    }
}

pub fn sleep(duration: Duration) {
    wait_until(duration, || false);
}

pub struct Console;

impl fmt::Write for Console {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        text.bytes().for_each(|byte| write(UART, byte));
        Ok(())
    }
}

/// What the finisher device takes. A failure has QEMU's exit status in its high half.
#[repr(u32)]
pub enum Exit {
    Success = 0x5555,
    Failure = 1 << 16 | 0x3333,
}

pub fn exit(exit: Exit) -> ! {
    write(FINISHER, exit as u32);
    loop {
        wfi();
    }
}

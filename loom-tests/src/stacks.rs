//! Keeps the stacks of a checker's threads for the next execution.
//!
//! Loom maps and unmaps a stack for each thread of each execution, and shuttle for each of each
//! search. That takes up to half the time, and each unmapping stalls the other tests' cores too.
//! Neither has a hook for this, so these two functions take the place of libc's in the test binaries.
//! Nothing else there asks `mmap` for anonymous memory: std and `malloc` have other ways in.

use std::ffi::{c_int, c_void};
use std::sync::Mutex;

use libc::{MAP_ANONYMOUS, MAP_FAILED, SYS_munmap, mmap64, off_t, syscall};

struct Stack {
    address: usize,
    length: usize,
    in_use: bool,
}

static STACKS: Mutex<Vec<Stack>> = Mutex::new(Vec::new());

#[unsafe(no_mangle)]
unsafe extern "C" fn mmap(
    hint: *mut c_void,
    length: usize,
    protection: c_int,
    flags: c_int,
    file: c_int,
    offset: off_t,
) -> *mut c_void {
    // SAFETY: these are the caller's own arguments.
    let map = || unsafe { mmap64(hint, length, protection, flags, file, offset) };
    if flags & MAP_ANONYMOUS == 0 || !hint.is_null() {
        return map();
    }
    let mut stacks = STACKS.lock().unwrap();
    let is_free = |stack: &&mut Stack| !stack.in_use && stack.length == length;
    if let Some(stack) = stacks.iter_mut().find(is_free) {
        stack.in_use = true;
        return std::ptr::with_exposed_provenance_mut(stack.address);
    }
    let mapped = map();
    stacks.extend((mapped != MAP_FAILED).then(|| Stack {
        address: mapped.expose_provenance(),
        length,
        in_use: true,
    }));
    mapped
}

#[unsafe(no_mangle)]
unsafe extern "C" fn munmap(address: *mut c_void, length: usize) -> c_int {
    let mut stacks = STACKS.lock().unwrap();
    match stacks.iter_mut().find(|it| it.address == address.addr()) {
        Some(stack) => {
            stack.in_use = false;
            0
        }
        // SAFETY: these are the caller's own arguments.
        None => unsafe { syscall(SYS_munmap, address, length) as c_int },
    }
}

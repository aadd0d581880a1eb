//! The loops of `lock_loops.h` and `rwlock_loops.h` in Rust, so that the fast paths are inlined.

use parking_lot::lock_api::{RawMutex as _, RawRwLock as _};
use parking_lot::{RawMutex, RawRwLock};
use std::sync::atomic::{AtomicU32, AtomicU64, Ordering::Relaxed};

const WORK_MULTIPLIER: u64 = 6364136223846793005;
const WORK_INCREMENT: u64 = 1442695040888963407;
const SCATTER_BITS: u32 = 24;

#[repr(C)]
#[derive(Clone, Copy)]
struct Job {
    object: *mut Object,
    guarded: *mut u64,
    end: *const AtomicU32,
    limit: u64,
    inside: u64,
    outside: u64,
    writes: u64,
    index: u64,
    state: u64,
    operations: u64,
    longest: i64,
}

#[repr(C)]
struct Object {
    lock: RawMutex,
    counter: u32,
}

#[repr(C)]
pub struct LockPeer {
    size: usize,
    lock: extern "C" fn(&RawMutex),
    unlock: unsafe extern "C" fn(&RawMutex),
    repeat: unsafe extern "C" fn(&mut Job),
    repeat_timed: unsafe extern "C" fn(&mut Job),
    scatter: unsafe extern "C" fn(&mut Job),
}

#[inline(always)]
fn work(mut state: u64, units: u64) -> u64 {
    for _ in 0..units {
        state = state.wrapping_mul(WORK_MULTIPLIER).wrapping_add(WORK_INCREMENT);
        // SAFETY: the template is a comment. It only keeps the steps from being merged.
        unsafe { std::arch::asm!("/* {0} */", inout(reg) state, options(nomem, nostack)) };
    }
    state
}

unsafe extern "C" fn repeat<const TIMED: bool>(job: &mut Job) {
    let mut own = *job;
    let lock = &(*own.object).lock;

    while own.operations < own.limit && (*own.end).load(Relaxed) == 0 {
        let asked = TIMED.then(std::time::Instant::now);
        lock.lock();
        let taken = TIMED.then(std::time::Instant::now);
        if own.inside != 0 {
            *own.guarded = work(*own.guarded, own.inside);
        }
        lock.unlock();
        own.state = work(own.state, own.outside);
        own.operations += 1;
        if let (Some(asked), Some(taken)) = (asked, taken) {
            own.longest = own.longest.max((taken - asked).as_nanos() as i64);
        }
    }
    *job = own;
}

unsafe extern "C" fn scatter(job: &mut Job) {
    let mut own = *job;

    while (*own.end).load(Relaxed) == 0 {
        own.state = work(own.state, 1);
        let object = own.object.add((own.state >> (64 - SCATTER_BITS)) as usize);
        (*object).lock.lock();
        (*object).counter += 1;
        (*object).lock.unlock();
        own.operations += 1;
    }
    *job = own;
}

extern "C" fn lock(lock: &RawMutex) {
    lock.lock();
}

unsafe extern "C" fn unlock(lock: &RawMutex) {
    lock.unlock();
}

#[no_mangle]
#[allow(non_upper_case_globals)]
pub static bench_lock: LockPeer = LockPeer {
    size: std::mem::size_of::<RawMutex>(),
    lock,
    unlock,
    repeat: repeat::<false>,
    repeat_timed: repeat::<true>,
    scatter,
};

#[repr(C, align(128))]
struct Table {
    lock: RawRwLock,
    copies: [AtomicU64; 2],
}

static TABLE: Table = Table { lock: RawRwLock::INIT, copies: [AtomicU64::new(0), AtomicU64::new(0)] };

#[no_mangle]
unsafe extern "C" fn bench_rwlock(job: &mut Job) {
    let mut own = *job;

    while (*own.end).load(Relaxed) == 0 {
        own.state = work(own.state, 1 + own.outside);
        if ((own.state >> 32) * 100) >> 32 < own.writes {
            TABLE.lock.lock_exclusive();
            let version = TABLE.copies[0].load(Relaxed) + 1;
            TABLE.copies[0].store(version, Relaxed);
            own.state = work(own.state, own.inside);
            TABLE.copies[1].store(version, Relaxed);
            TABLE.lock.unlock_exclusive();
        } else {
            TABLE.lock.lock_shared();
            let version = TABLE.copies[0].load(Relaxed);
            own.state = work(own.state, own.inside);
            assert!(TABLE.copies[1].load(Relaxed) == version);
            TABLE.lock.unlock_shared();
        }
        own.operations += 1;
    }
    *job = own;
}

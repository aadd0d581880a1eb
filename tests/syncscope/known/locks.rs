// Usage: locks mutex|rwlock|deadlock|channel
// The first two are as in locks.cc.
use std::sync::{mpsc, Barrier, Mutex, RwLock};
use std::thread::{self, sleep};
use std::time::{Duration, Instant};

static MUTEX: Mutex<()> = Mutex::new(());
static OTHER: Mutex<()> = Mutex::new(());
static TABLE: RwLock<()> = RwLock::new(());

#[inline(never)]
fn long_hold(is_rwlock: bool, is_held: &Barrier) {
    let _mutex = (!is_rwlock).then(|| MUTEX.lock());
    let _table = is_rwlock.then(|| TABLE.write());
    is_held.wait();
    sleep(Duration::from_millis(50));
}

#[inline(never)]
fn short_hold(is_rwlock: bool) -> (Instant, Instant) {
    let began = Instant::now();
    let _mutex = (!is_rwlock).then(|| MUTEX.lock());
    let _table = is_rwlock.then(|| TABLE.read());
    let ended = Instant::now();
    sleep(Duration::from_millis(10));
    (began, ended)
}

fn contend(is_rwlock: bool) {
    let (mut total, mut long) = (Duration::ZERO, Duration::ZERO);
    for _ in 0..4 {
        let is_held = Barrier::new(4);
        let waits: Vec<(Instant, Instant)> = thread::scope(|scope| {
            let wait = || {
                is_held.wait();
                short_hold(is_rwlock)
            };
            let threads = [(); 3].map(|()| scope.spawn(wait));
            long_hold(is_rwlock, &is_held);
            threads.map(|thread| thread.join().unwrap()).to_vec()
        });
        let first = waits.iter().map(|wait| wait.1).min().unwrap();
        for (began, ended) in waits {
            total += ended - began;
            long += first.saturating_duration_since(began);
        }
    }
    println!("{{\"total\": {}, \"long\": {}}}", total.as_nanos(), long.as_nanos());
}

#[inline(never)]
fn lock_both(first: &Mutex<()>, second: &Mutex<()>, are_held: &Barrier) {
    let _first = first.lock();
    are_held.wait();
    let _second = second.lock();
}

fn main() {
    let are_held = Barrier::new(2);
    match std::env::args().nth(1).unwrap().as_str() {
        "deadlock" => thread::scope(|scope| {
            scope.spawn(|| lock_both(&MUTEX, &OTHER, &are_held));
            lock_both(&OTHER, &MUTEX, &are_held);
        }),
        "channel" => {
            let (sender, receiver) = mpsc::channel();
            thread::spawn(move || {
                sleep(Duration::from_millis(200));
                sender.send(())
            });
            receiver.recv().unwrap();
        }
        kind => contend(kind == "rwlock"),
    }
}

// The test `relaxed` fails on a weakly ordered processor, and the others are correct.
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{mpsc, Arc, Mutex};
use std::thread;

fn pass_message(order: Ordering) {
    let message = AtomicU32::new(0);
    let ready = AtomicU32::new(0);

    thread::scope(|scope| {
        scope.spawn(|| {
            message.store(42, Ordering::Relaxed);
            ready.store(1, order);
        });
        if ready.load(Ordering::Acquire) == 1 {
            assert_eq!(message.load(Ordering::Relaxed), 42);
        }
    });
}

#[test]
fn relaxed() {
    pass_message(Ordering::Relaxed);
}

#[test]
fn released() {
    pass_message(Ordering::Release);
}

#[test]
fn locked() {
    let total = Arc::new(Mutex::new(0));
    let (sender, receiver) = mpsc::channel();
    let shared = total.clone();
    let helper = thread::spawn(move || {
        *shared.lock().unwrap() += 1;
        sender.send(Box::new(1)).unwrap();
    });

    *total.lock().unwrap() += 1;
    assert_eq!(*receiver.recv().unwrap(), 1);
    helper.join().unwrap();
    assert_eq!(*total.lock().unwrap(), 2);
}

// Two threads take a Mutex and a RwLock on the heap in opposite orders, and the main one joins them.
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, RwLock};
use std::{thread, time::Duration};

static ARRIVALS: AtomicUsize = AtomicUsize::new(0);

fn meet() {
    ARRIVALS.fetch_add(1, Ordering::SeqCst);
    while ARRIVALS.load(Ordering::SeqCst) < 2 {
        thread::sleep(Duration::from_millis(1));
    }
}

fn post(journal: &Mutex<u32>, accounts: &RwLock<u32>) {
    let _journal = journal.lock().unwrap();
    meet();
    let _accounts = accounts.write().unwrap();
}

fn audit(journal: &Mutex<u32>, accounts: &RwLock<u32>) {
    let _accounts = accounts.read().unwrap();
    meet();
    let _journal = journal.lock().unwrap();
}

fn main() {
    let (journal, accounts) = (Arc::new(Mutex::new(0)), Arc::new(RwLock::new(0)));
    let threads = [post, audit].map(|work| {
        let (journal, accounts) = (journal.clone(), accounts.clone());
        thread::spawn(move || work(&journal, &accounts))
    });
    for thread in threads {
        thread.join().unwrap();
    }
}

"""Usage: locks.py lock|rlock|gil|idle. The first three are as in locks.cc."""
import concurrent.futures
import ctypes
import json
import os
import queue
import sys
import threading
import time

WAITERS = 3
keeping_gil = ctypes.PyDLL(None)


def long_hold(lock, gate):
    with lock:
        os.write(gate, b"x" * WAITERS)
        time.sleep(0.05)


def short_hold(lock, gate, waits):
    os.read(gate, 1)
    began = time.monotonic_ns()
    with lock:
        waits.append((began, time.monotonic_ns()))
        time.sleep(0.01)


def long_hold_of_gil(gate, opened):
    opened.append(time.monotonic_ns())
    keeping_gil.write(gate, b"x" * WAITERS, WAITERS)
    keeping_gil.usleep(100000)
    time.sleep(0.001)


def short_hold_of_gil(gate, opened, waits):
    os.read(gate, 1)
    waits.append((opened[0], time.monotonic_ns()))


def contend(kind):
    lock = threading.RLock() if kind == "rlock" else threading.Lock()
    out, gate = os.pipe()
    sums = {"total": 0, "long": 0}
    for _ in range(4):
        waits, opened = [], []
        work = (short_hold_of_gil, (out, opened, waits)) if kind == "gil" else (short_hold, (lock, out, waits))
        threads = [threading.Thread(target=work[0], args=work[1]) for _ in range(WAITERS)]
        for thread in threads:
            thread.start()
        if kind == "gil":
            long_hold_of_gil(gate, opened)
        else:
            long_hold(lock, gate)
        for thread in threads:
            thread.join()
        first = min(ended for _, ended in waits)
        sums["total"] += sum(ended - began for began, ended in waits)
        sums["long"] += sum(max(first - began, 0) for began, _ in waits)
    print(json.dumps(sums))


def stay_idle():
    event, items, simple = threading.Event(), queue.Queue(), queue.SimpleQueue()
    with concurrent.futures.ThreadPoolExecutor(3) as pool:
        futures = [pool.submit(wait) for wait in (event.wait, items.get, simple.get)]
        time.sleep(0.2)
        event.set()
        items.put(1)
        simple.put(1)
        pool.submit(time.sleep, 0.1).result()
        concurrent.futures.wait(futures)
    sleeper = threading.Thread(target=time.sleep, args=(0.1,))
    sleeper.start()
    sleeper.join()


if sys.argv[1] == "idle":
    stay_idle()
else:
    contend(sys.argv[1])

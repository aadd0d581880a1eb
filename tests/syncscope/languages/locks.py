"""Hangs in Python. The argument names one."""

import concurrent.futures
import ctypes
import queue
import subprocess
import sys
import threading
import time

accounts, journal = threading.Lock(), threading.Lock()
arrivals = []


def ready():
    open("ready", "w").close()


def meet():
    arrivals.append(None)
    while len(arrivals) < 2:
        time.sleep(0.001)
    ready()


def both(first, second):
    with first:
        meet()
        second.acquire()  # waits


def start(name, function, *arguments):
    thread = threading.Thread(target=function, args=arguments, name=name)
    thread.start()
    return thread


def tick():
    while True:
        time.sleep(0.02)


def locks():
    start("prüfer", both, accounts, journal)
    start("writer", both, journal, accounts)
    tick()


def rlocks():
    one, other = threading.RLock(), threading.RLock()
    start("left", both, one, other)
    start("right", both, other, one)
    tick()


def join():
    lock = threading.RLock()
    with lock:
        thread = start("left", lock.acquire)
        ready()
        thread.join()


def gil():
    """A PyDLL's functions keep the GIL."""
    mutex = ctypes.create_string_buffer(64)

    def hold():
        ctypes.CDLL(None).pthread_mutex_lock(mutex)
        meet()
        tick()

    start("left", hold)
    meet()
    ctypes.PyDLL(None).pthread_mutex_lock(mutex)


def child():
    process = subprocess.Popen(["head", "-c", "1000000", "/dev/zero"], stdout=subprocess.PIPE)
    ready()
    process.wait()


def importing():
    """The module joins a thread that imports it too."""
    with open("circular.py", "w") as module:
        module.write("import __main__ as m\nthread = m.start('left', __import__, 'circular')\nm.ready()\nthread.join()\n")
    sys.path.insert(0, ".")
    __import__("circular")


def exiting():
    threading.Thread(target=tick, daemon=True).start()
    start("left", threading.Event().wait)
    ready()


def callback():
    start("ticker", tick)
    ready()
    ctypes.CDLL(None).qsort(bytes(2), 2, 1, ctypes.CFUNCTYPE(ctypes.c_int)(queue.Queue().get))


def idle():
    start("consumer", queue.Queue().get)
    start("ticker", tick)
    ready()
    concurrent.futures.Future().result()


globals()[sys.argv[1]]()

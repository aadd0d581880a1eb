"""Threads update the ledger, and let the GIL go while they hold its lock.

With --no-hooks this deadlocks, and a watchdog prints the stacks. With --hang two threads wait for
each other, neither with the GIL, and `syncscope check` names their Python frames.
"""

import argparse
import faulthandler
import signal
import threading
import time

import ledger

THREADS: int = 4
DEPOSITS: int = 200


def deposit(balance: int) -> int:
    time.sleep(0)
    return balance + 1


def deposit_when_awaited(balance: int) -> int:
    """Finishes only after another thread has asked for the lock, which it does with the GIL."""
    while ledger.callers() < 2:
        time.sleep(0)
    return balance + 1


def make_deposits() -> None:
    ledger.publish_frames()
    for _ in range(DEPOSITS):
        ledger.update(deposit)


def delegate(balance: int) -> int:
    """Waits, with the lock, for a thread that needs it."""
    helper = threading.Thread(target=make_deposits)
    helper.start()
    helper.join()
    return balance


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--no-hooks", action="store_true", help="show the deadlock")
    parser.add_argument("--hang", action="store_true", help="give syncscope check a hang")
    arguments = parser.parse_args()
    ledger.publish_frames()
    if arguments.no_hooks:
        faulthandler.dump_traceback_later(2, exit=True)
    else:
        ledger.install_hooks()
    if arguments.hang:
        # With a handler that could end a wait, syncscope would only note a stall.
        signal.signal(signal.SIGINT, signal.SIG_DFL)
        ledger.update(delegate)

    first = threading.Thread(target=ledger.update, args=(deposit_when_awaited,))
    first.start()
    while ledger.callers() == 0:
        time.sleep(0)
    threads = [threading.Thread(target=make_deposits) for _ in range(THREADS)]
    for thread in threads:
        thread.start()
    for thread in [first, *threads]:
        thread.join()

    balance: int = ledger.update(int)
    print(balance)
    raise SystemExit(balance != 1 + THREADS * DEPOSITS)


if __name__ == "__main__":
    main()

"""Keeps Python's threads, locks, queues, pipes and children busy. It exits on any error."""

import concurrent.futures
import hashlib
import subprocess
import threading

lock, relock = threading.Lock(), threading.RLock()


def work(number):
    with lock, relock:
        hashlib.sha256(bytes(100_000)).digest()
    if number % 50 == 0:
        assert subprocess.run("cat", input=bytes(300_000), capture_output=True).stdout == bytes(300_000)
    return number


# Between two pools, the main thread would otherwise be the only one.
threading.Thread(target=threading.Event().wait, daemon=True).start()
print("ready", flush=True)
while True:
    with concurrent.futures.ThreadPoolExecutor(8) as pool:
        assert sum(pool.map(work, range(200))) == 19900

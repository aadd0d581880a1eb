"""The programs that are measured, their commands, and how each result is checked.

A command keeps the program's defaults, but for the amount of work, which takes about half a second
on two cores, and the number of threads, which is the same whatever the number of CPUs.
"""

import math
import random
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

# A load is lock-heavy if it takes a lock at least every 20 µs of CPU time. Below that, uncontended
# locks of 20 ns are less than 0.1% of its time.
LOCK_HEAVY_RATE = 50_000

SERVER_SOCKET = "out/socket"


@dataclass(frozen=True)
class Load:
    """Commands run in a folder of the load's own, whose subfolder `out` is empty for each run."""

    name: str
    command: str
    packages: str
    # Calls that take or try a mutex, rwlock or semaphore, or wait on a condvar, for each second of
    # CPU time on glibc. Counted on Debian 12 and two cores by a preload that forwarded each call,
    # and then fixed, so that no change to libsync moves a load into or out of the mean. The CPU
    # time varies by a factor of two or more, so only one digit is given.
    lock_rate: int
    # A pattern that the output must contain. Without one, it must be the same as on glibc.
    expect: str | None = None
    # A command that reads back what the program stored. It must print the same as on glibc.
    read_back: str | None = None
    # If there is a client, `command` starts memcached. The client is timed, and has no preload.
    client: str | None = None
    # These make the input once, untimed: a function that writes the file `input`, and a command.
    write_input: Callable[[Path], None] | None = None
    prepare: str | None = None

    @property
    def lock_heavy(self) -> bool:
        return self.lock_rate >= LOCK_HEAVY_RATE


def text(lines: int) -> Callable[[Path], None]:
    """Lines of eight made-up words, some far more common than others."""

    def write(path: Path) -> None:
        generator = random.Random(1)
        words = [generator.randbytes(generator.randint(1, 5)).hex() for _ in range(5000)]
        weights = [1 / rank for rank in range(1, len(words) + 1)]
        drawn = generator.choices(words, weights, k=8 * lines)
        path.write_text("".join(" ".join(drawn[i : i + 8]) + "\n" for i in range(0, 8 * lines, 8)))

    return write


def video(width: int, height: int, frames: int) -> Callable[[Path], None]:
    """Raw YUV 4:2:0 of a camera that pans over a grey, grainy pattern."""

    def write(path: Path) -> None:
        generator = random.Random(1)
        scene = [
            bytes(
                int(120 + 90 * math.sin(x / 17) * math.cos(x * y / 4000)) + generator.randrange(16)
                for x in range(width + 2 * frames)
            )
            for y in range(height + frames)
        ]
        with path.open("wb") as file:
            for frame in range(frames):
                for row in scene[frame : frame + height]:
                    file.write(row[2 * frame : 2 * frame + width])
                file.write(b"\x80" * (width * height // 2))

    return write


# memcached ignores --user unless it is started as root, and then insists on it.
MEMCACHED = f"memcached --threads=4 --user=root --enable-shutdown --unix-socket={SERVER_SOCKET}"
# memcslap takes a server for a Unix socket only if its path is absolute.
MEMCSLAP = f"memcslap --servers=/proc/self/cwd/{SERVER_SOCKET} --concurrency=8"

LOADS = [
    Load(
        "memcached-set",
        MEMCACHED,
        client=f"{MEMCSLAP} --test=set --execute-number=4000",
        expect=r"set +32000 keys by",
        packages="memcached libmemcached-tools",
        lock_rate=2_000_000,
    ),
    Load(
        "memcached-get",
        MEMCACHED,
        client=f"{MEMCSLAP} --test=get --execute-number=4000",
        expect=r"get +32000 keys by",
        packages="memcached libmemcached-tools",
        lock_rate=2_000_000,
    ),
    Load(
        "rocksdb-write",
        "db_bench --db=out/db --benchmarks=fillrandom --threads=4 --num=25000 --seed=1",
        expect=r" 100000 operations",
        read_back="ldb --db=out/db scan --hex --no_value",
        packages="rocksdb-tools",
        lock_rate=300_000,
    ),
    Load(
        "rocksdb-read",
        "db_bench --db=db --use_existing_db --readonly --benchmarks=readrandom --threads=4"
        " --num=100000 --reads=50000 --seed=1",
        prepare="db_bench --db=db --benchmarks=fillseq,compact --num=100000",
        expect=r" 200000 operations.*\(50000 of 50000 found\)",
        packages="rocksdb-tools",
        lock_rate=500_000,
    ),
    # The default cache of 1 GiB would spend the whole run being filled.
    Load(
        "rocksdb-cache",
        "cache_bench --threads=4 --ops_per_thread=50000 --cache_size=33554432",
        expect=r"Count: 200000 ",
        packages="rocksdb-tools",
        lock_rate=400_000,
    ),
    Load(
        "kyoto-cache",
        "kccachetest order -th 4 100000",
        expect=r"^ok$",
        packages="kyotocabinet-utils",
        lock_rate=3_000_000,
    ),
    Load(
        "kyoto-hash",
        "kchashtest order -th 4 out/db.kch 50000",
        expect=r"^ok$",
        packages="kyotocabinet-utils",
        lock_rate=5_000_000,
    ),
    Load(
        "sqlite-shared",
        "drive-sqlite shared 4 40000",
        expect=r"^160000 rows$",
        packages="libsqlite3-0",
        lock_rate=10_000_000,
    ),
    Load(
        "sqlite-apart",
        "drive-sqlite apart 4 40000",
        expect=r"^160000 rows$",
        packages="libsqlite3-0",
        lock_rate=10_000_000,
    ),
    # The shell has one thread, so glibc locks without atomic instructions.
    Load(
        "sqlite-shell",
        "sqlite3 :memory: 'CREATE TABLE t(line)' '.import input t' 'CREATE INDEX i ON t(line)'"
        " 'SELECT substr(line, 1, 3), count(*) FROM t GROUP BY 1'",
        write_input=text(200_000),
        packages="sqlite3",
        lock_rate=3_000_000,
    ),
    Load(
        "libuv-1",
        "drive-libuv 1 25000",
        expect=r"^25000 jobs$",
        packages="libuv1-dev",
        lock_rate=100_000,
    ),
    Load(
        "libuv-64",
        "drive-libuv 64 250000",
        expect=r"^250000 jobs$",
        packages="libuv1-dev",
        lock_rate=1_000_000,
    ),
    Load(
        "sysbench-mutex",
        "sysbench mutex --threads=4 run",
        expect=r"total number of events: +4$",
        packages="sysbench",
        lock_rate=200_000,
    ),
    Load(
        "sysbench-threads",
        "sysbench threads --threads=8 --time=0 --events=500 run",
        expect=r"total number of events: +500$",
        packages="sysbench",
        lock_rate=500_000,
    ),
    Load(
        "python-pool",
        "python3 -c 'from concurrent.futures import ThreadPoolExecutor as Pool;"
        " print(sum(Pool(4).map(abs, range(30000))))'",
        packages="python3",
        lock_rate=600_000,
    ),
    Load(
        "gstreamer-queues",
        "gst-launch-1.0 --quiet fakesrc num-buffers=150000 sizetype=fixed sizemax=50"
        " filltype=pattern-span ! queue ! queue ! filesink location=/dev/stdout",
        packages="gstreamer1.0-tools",
        lock_rate=1_000_000,
    ),
    Load(
        "x264",
        "x264 --threads 4 --input-res 640x360 --demuxer raw --output - input",
        write_input=video(640, 360, 60),
        packages="x264",
        lock_rate=600_000,
    ),
    Load(
        "pigz",
        "pigz --processes 4 --stdout input",
        write_input=text(300_000),
        packages="pigz",
        lock_rate=3_000,
    ),
    Load(
        "sort",
        "sort --parallel=4 input",
        write_input=text(500_000),
        packages="coreutils",
        lock_rate=5_000,
    ),
    # A process for each line, which does next to nothing but load its libraries.
    Load(
        "short-processes",
        "xargs --arg-file=input --max-lines=1 echo",
        write_input=text(600),
        packages="findutils",
        lock_rate=0,
    ),
]

#!/usr/bin/env python3
"""Measures unmodified programs with a preload and without, and prints a Markdown table.

A speed above 1 is a gain, and so is a CPU time below 1. The run fails if the preload does not
load, or if a program fails or gives a wrong result. `scripts/bench --programs` installs the
programs, builds the preload and the drivers, and then runs this.

examples:
  run.py --cpus 1 --rounds 15 'libuv-*'
  run.py --baseline old.so --preload new.so 'sqlite-*'
  run.py --once --wrap 'perf record -g --' rocksdb-write
  run.py --once --wrap 'strace -cf' --preload glibc libuv-1
"""

import argparse
import os
import re
import shlex
import signal
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from fnmatch import fnmatchcase
from pathlib import Path
from typing import NoReturn

from chart import to_svg
from loads import LOADS, Load
from measure import Failure, Runner
from results import Comparison, Results, count, from_json, to_json, to_markdown

GLIBC = "glibc"
TMPFS = "/dev/shm"


class Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: {message}; see --help\n")


def positive(text: str) -> int:
    if not text.isdecimal() or int(text) == 0:
        raise argparse.ArgumentTypeError(f"takes a whole number above 0, not '{text}'")
    return int(text)


def output_file(text: str) -> Path:
    path = Path(text)
    if path.is_dir() or not os.access(path if path.exists() else path.parent, os.W_OK):
        raise argparse.ArgumentTypeError(f"cannot write {text}")
    return path


def parse_options() -> tuple[argparse.Namespace, list[Load]]:
    parser = Parser(
        description=__doc__,
        formatter_class=argparse.RawDescriptionHelpFormatter,
        usage="%(prog)s [OPTION]... [LOAD]...",
        allow_abbrev=False,
    )
    add = parser.add_argument
    add("globs", nargs="*", metavar="LOAD", help="a name or a glob (all loads)")
    add("--rounds", type=positive, default=7, metavar="N", help="pairs of runs of each load (7)")
    add("--cpus", type=positive, metavar="N", help="measure on N CPUs only (on 2, and on 1)")
    add("--build", type=Path, metavar="FOLDER", help="CMake's folder (build/bench-programs)")
    add("--preload", metavar="FILE", help="a library, or glibc (the build's libsync-pthread.so)")
    add("--baseline", default=GLIBC, metavar="FILE", help="what to compare it with (glibc)")
    add("--json", type=output_file, metavar="FILE", help="write the results and every sample")
    add("--chart", type=output_file, metavar="FILE", help="write a chart in SVG")
    add("--wrap", type=shlex.split, default=[], metavar="COMMAND", help="a prefix, for --once")
    add = parser.add_mutually_exclusive_group().add_argument
    add("--once", action="store_true", help="run with the preload once, and show the command")
    add("--list", action="store_true", help="print the loads and their commands")
    add("--packages", action="store_true", help="print the Debian packages that the loads need")
    add("--report", type=Path, metavar="FILE", help="report on the samples that --json saved")
    parser.set_defaults(build=Path(__file__).resolve().parents[2] / "build/bench-programs")
    options = parser.parse_intermixed_args()

    if options.wrap and not options.once:
        parser.error("--wrap needs --once")
    if options.once and (options.json or options.chart):
        parser.error("--once compares nothing, so it writes no JSON and no chart")
    if options.report and options.globs:
        parser.error("--report takes no loads")
    available = len(os.sched_getaffinity(0))
    if options.cpus and options.cpus > available:
        parser.error(f"--cpus is {options.cpus}, but this process may use only {available}")
    options.cpu_counts = [options.cpus] if options.cpus else [2, 1] if available > 1 else [1]
    options.preload = options.preload or str(options.build / "src/pthread/libsync-pthread.so")
    globs = options.globs or ["*"]
    for glob in globs:
        if not any(fnmatchcase(load.name, glob) for load in LOADS):
            parser.error(f"no load is called '{glob}'")
    return options, [load for load in LOADS if any(fnmatchcase(load.name, g) for g in globs)]


def library(name: str) -> Path | None:
    return None if name == GLIBC else Path(name).absolute()


def processor() -> str:
    match = re.search(r"^model name\s*: (.*)", Path("/proc/cpuinfo").read_text(), re.MULTILINE)
    return match[1] if match else "unknown processor"


@contextmanager
def confined(cpus: int) -> Iterator[None]:
    """Keeps the processes that start meanwhile, clients included, to that many CPUs."""
    allowed = os.sched_getaffinity(0)
    os.sched_setaffinity(0, sorted(allowed)[-cpus:])
    try:
        yield
    finally:
        os.sched_setaffinity(0, allowed)


@contextmanager
def prepared(loads: list[Load], options: argparse.Namespace) -> Iterator[list[Runner]]:
    preloads = [path for path in map(library, [options.baseline, options.preload]) if path]
    drivers = options.build.absolute() / "bench/programs"
    with tempfile.TemporaryDirectory(prefix="libsync-bench-", dir=TMPFS) as scratch:
        runners = [Runner(load, Path(scratch), drivers) for load in loads]
        for runner in runners:
            runner.prepare(preloads)
        yield runners


def run_once(runners: list[Runner], options: argparse.Namespace) -> None:
    cpus = options.cpu_counts[0]
    for runner in runners:
        with confined(cpus):
            sample = runner.run(library(options.preload), options.wrap, show=True)
        print(
            f"{runner.load.name} on {count(cpus, 'core')}: {sample.seconds:.3f} s,"
            f" and {sample.cpu_seconds:.3f} s of CPU time"
        )


def compare(runners: list[Runner], options: argparse.Namespace) -> Results:
    """Each round visits every load, so that a spell of noise spoils one sample of several loads
    rather than all samples of one. The two sides take turns to go first."""
    work = [(each, Comparison(each.load, cpus)) for each in runners for cpus in options.cpu_counts]
    for number in range(1, options.rounds + 1):
        print(f"Round {number} of {options.rounds}", file=sys.stderr)
        for runner, comparison in work:
            sides = [(options.baseline, comparison.baseline), (options.preload, comparison.preload)]
            with confined(comparison.cpus):
                for name, samples in sides if number % 2 else reversed(sides):
                    samples.append(runner.run(library(name)))
    names = Path(options.baseline).name, Path(options.preload).name
    return Results(processor(), *names, [comparison for _, comparison in work])


def read_results(path: Path) -> Results:
    try:
        return from_json(path.read_text())
    except (ValueError, KeyError, TypeError) as error:
        raise Failure(f"{path} is not what --json writes: {error!r}") from error


def report(results: Results, options: argparse.Namespace) -> None:
    print(to_markdown(results), end="")
    if options.json:
        options.json.write_text(to_json(results), encoding="utf-8")
    if options.chart:
        options.chart.write_text(to_svg(results), encoding="utf-8")


def main() -> None:
    options, loads = parse_options()
    if options.list:
        for load in loads:
            command = f"{load.command} & {load.client}" if load.client else load.command
            print(f"{load.name:17} {'lock-heavy' if load.lock_heavy else 'other':10} {command}")
    elif options.packages:
        print(*sorted({name for load in loads for name in load.packages.split()}), sep="\n")
    elif options.report:
        report(read_results(options.report), options)
    else:
        with prepared(loads, options) as runners:
            if options.once:
                run_once(runners, options)
            else:
                report(compare(runners, options), options)


if __name__ == "__main__":
    # Leave by an exception, which ends the programs and removes their files.
    for ending in signal.SIGHUP, signal.SIGINT, signal.SIGTERM:
        signal.signal(ending, lambda number, _: sys.exit(128 + number))
    try:
        main()
    except (Failure, OSError) as problem:
        sys.exit(f"run.py: {problem}")

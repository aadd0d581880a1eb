"""Runs a load once, times it, and checks its result."""

import hashlib
import os
import re
import select
import shlex
import shutil
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from loads import SERVER_SOCKET, Load

# A run takes about a second, so one that takes this long has hung.
TIMEOUT_SECONDS = 120


class Failure(Exception):
    """The measurement is void."""


@dataclass(frozen=True)
class Sample:
    seconds: float
    cpu_seconds: float  # of the measured program and its children, but not of a client


class Process:
    """A command in a process group of its own, whose output goes to two files."""

    def __init__(self, command: list[str], stem: Path) -> None:
        self.command = shlex.join(command)
        self.stdout = stem.with_suffix(".stdout")
        self.stderr = stem.with_suffix(".stderr")
        with self.stdout.open("wb") as stdout, self.stderr.open("wb") as stderr:
            self.started = time.perf_counter()
            self.child = subprocess.Popen(
                command, stdin=subprocess.DEVNULL, stdout=stdout, stderr=stderr, process_group=0
            )
        self.pidfd = os.pidfd_open(self.child.pid)

    def __enter__(self) -> "Process":
        return self

    def __exit__(self, *exception: object) -> None:
        if self.child.returncode is None:
            os.killpg(self.child.pid, signal.SIGKILL)
            self.child.wait()
        os.close(self.pidfd)

    def ends_within(self, seconds: float) -> bool:
        return bool(select.select([self.pidfd], [], [], seconds)[0])

    def finish(self) -> Sample:
        if not self.ends_within(TIMEOUT_SECONDS):
            raise self.failure(f"still running after {TIMEOUT_SECONDS} s")
        seconds = time.perf_counter() - self.started
        _, status, usage = os.wait4(self.child.pid, 0)
        code = self.child.returncode = os.waitstatus_to_exitcode(status)
        if code != 0:
            raise self.failure(f"exit status {code}" if code > 0 else f"killed by signal {-code}")
        # The dynamic linker says so, and carries on without the library.
        if b"cannot be preloaded" in self.stderr.read_bytes():
            raise self.failure("the preload did not load")
        return Sample(seconds, usage.ru_utime + usage.ru_stime)

    def failure(self, reason: str) -> Failure:
        last_lines = self.stderr.read_text(errors="replace").splitlines()[-10:]
        return Failure("\n".join([f"{reason}, from: {self.command}", *last_lines]))


@contextmanager
def serving(server: Process, path: Path) -> Iterator[None]:
    """Waits until memcached answers, and afterwards has it shut down, so that a wrapper such as
    perf sees it end by itself."""
    with socket.socket(socket.AF_UNIX) as connection:
        connection.settimeout(TIMEOUT_SECONDS)
        while connection.connect_ex(str(path)) != 0:
            if server.ends_within(0.002) or time.perf_counter() > server.started + TIMEOUT_SECONDS:
                raise server.failure("the server did not start")
        connection.sendall(b"version\r\n")
        if not connection.recv(100).startswith(b"VERSION"):
            raise server.failure("the server did not answer")
        yield
        connection.sendall(b"shutdown\r\n")
        connection.recv(100)


class Runner:
    """Runs one load, in a folder of its own. A preload of None means glibc."""

    def __init__(self, load: Load, scratch: Path, drivers: Path) -> None:
        self.load = load
        self.folder = scratch / load.name
        # The system's own programs, whatever else the caller has on the PATH.
        self.path = f"{drivers}:/usr/bin:/bin"
        self.reference: bytes | None = None

    def prepare(self, preloads: Sequence[Path]) -> None:
        """Makes the input, and then an untimed run on glibc, which warms the caches and gives the
        result that all later runs must match."""
        self.folder.mkdir()
        program = shlex.split(self.load.command)[0]
        if not shutil.which(program, path=self.path):
            raise Failure(f"{program} is missing: scripts/bench --programs installs or builds it")
        for preload in preloads:
            self._require_loaded(program, preload)
        if self.load.write_input:
            self.load.write_input(self.folder / "input")
        if self.load.prepare:
            self._output_of(self.load.prepare)
        self.run(None)

    def run(self, preload: Path | None, wrapper: Sequence[str] = (), show: bool = False) -> Sample:
        out = self.folder / "out"
        out.mkdir()
        command = [*wrapper, *self._command(self.load.command, preload)]
        with Process(command, out / "program") as program:
            if self.load.client:
                with serving(program, self.folder / SERVER_SOCKET):
                    with Process(self._command(self.load.client), out / "client") as timed:
                        seconds = timed.finish().seconds
                sample = Sample(seconds, program.finish().cpu_seconds)
            else:
                timed, sample = program, program.finish()
        if show:
            for process in dict.fromkeys([program, timed]):
                print(process.command, flush=True)
                sys.stderr.write(process.stderr.read_text(errors="replace"))
        self._check_result(timed)
        shutil.rmtree(out)
        return sample

    def _command(self, text: str, preload: Path | None = None) -> list[str]:
        """env makes the settings, so that none of them applies to a wrapper."""
        settings = [f"PATH={self.path}", "LC_ALL=C", f"XDG_CACHE_HOME={self.folder}"]
        settings.append(f"LD_PRELOAD={preload or ''}")
        return ["env", f"--chdir={self.folder}", *settings, *shlex.split(text)]

    def _output_of(self, text: str, preload: Path | None = None) -> bytes:
        with Process(self._command(text, preload), self.folder / "untimed") as process:
            process.finish()
            return process.stdout.read_bytes()

    def _require_loaded(self, program: str, preload: Path) -> None:
        """Asks the dynamic linker, as ldd does: a static program ignores a preload in silence."""
        if bytes(preload) not in self._output_of(f"LD_TRACE_LOADED_OBJECTS=1 {program}", preload):
            raise Failure(f"the preload did not load: {program} ignores {preload}")

    def _check_result(self, process: Process) -> None:
        output = process.stdout.read_bytes()
        if self.load.expect:
            if not re.search(self.load.expect.encode(), output, re.MULTILINE):
                raise process.failure(f"wrong result: '{self.load.expect}' is not in the output")
            output = b""
        if self.load.read_back:
            output += self._output_of(self.load.read_back)
        digest = hashlib.sha256(output).digest()
        self.reference = self.reference or digest
        if digest != self.reference:
            raise process.failure("wrong result: it differs from the first run's, on glibc")

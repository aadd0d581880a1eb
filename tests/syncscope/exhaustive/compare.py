#!/usr/bin/env python3
"""Compares `syncscope explore --exhaustive` with brute force, on seeded random programs.

Usage: compare.py SYNCSCOPE INTERPRETER FIRST-SEED COUNT

A program is a list of threads, each a list of operations on the objects x or y:

    Wx1 store   Rx load     Ax add      Cx1 swap 0 for 1    Nx spin until not 0     F fence
    lx lock     ux unlock   tx trylock, and unlock          ix increment a counter under the lock
    cx wait until the counter is not 0  ex one timed wait   sx signal               bx broadcast
    px post     dx wait     qx trywait  rx read-lock        wx write-lock           ox unlock that

An atomic operation is seq_cst unless it ends in .rlx, .acq, .rel or .ar. For a seq_cst program, the
brute force is the search of all states below, which shares nothing with the explorer. For a weaker
one it is the explorer itself, with every operation made to conflict with every other.
"""
import json
import os
import random
import subprocess
import sys
from collections.abc import Iterator
from typing import NamedTuple

Program = list[list[str]]
HANG = "hang"


class State(NamedTuple):
    places: tuple[tuple[int, str], ...]  # each thread's operation, and its phase within that
    seen: tuple[str, ...]
    values: frozenset[tuple[str, int]]  # those that are not 0


def moves(state: State, thread: int, program: Program) -> Iterator[State]:
    """Each state that one step of the thread can lead to."""
    index, phase = state.places[thread]
    operation = program[thread][index]
    kind, name = operation[0], operation[1:2]
    values = dict(state.values)

    def get(key: str) -> int:
        return values.get(key + name, 0)

    def step(saw: object = "", then: str = "", woken: tuple[int, ...] = (), **changes: int) -> State:
        places, seen = list(state.places), list(state.seen)
        places[thread] = (index, then) if then else (index + 1, "")
        for other in woken:
            places[other] = (places[other][0], "woken")
        seen[thread] += str(saw)
        changed = values | {key + name: value for key, value in changes.items()}
        return State(tuple(places), tuple(seen), frozenset(i for i in changed.items() if i[1]))

    waiters = tuple(
        other
        for other, (at, its_phase) in enumerate(state.places)
        if its_phase == "waiting" and program[other][at][1] == name
    )
    if phase == "waiting":
        if kind == "e":
            yield step(then="expired")
            if not values.get("spurious"):
                woken = step(then="woken")
                yield woken._replace(values=woken.values | {("spurious", 1)})
    elif phase in ("woken", "expired"):
        if not get("mutex") and kind == "e":
            yield step(int(phase == "expired"), mutex=1)
        elif not get("mutex"):
            yield step(then="again", mutex=1)
    elif phase == "held":
        yield step(0, mutex=0)
    elif kind == "W":
        yield step(atomic=int(operation[2]))
    elif kind == "R":
        yield step(get("atomic"))
    elif kind == "A":
        yield step(get("atomic"), atomic=get("atomic") + 1)
    elif kind == "C":
        yield step(get("atomic"), atomic=get("atomic") or int(operation[2]))
    elif kind == "N" and get("atomic"):
        yield step()
    elif kind == "l" and not get("mutex"):
        yield step(mutex=1)
    elif kind == "u":
        yield step(mutex=0)
    elif kind == "t":
        yield step(1) if get("mutex") else step(then="held", mutex=1)
    elif kind == "i":
        yield step(get("counter"), counter=get("counter") + 1)
    elif kind == "c" and get("counter"):
        yield step()
        return
    elif kind in "ce":
        yield step(then="waiting", mutex=0)
    elif kind == "s":
        yield from [step(woken=(waiter,)) for waiter in waiters] or [step()]
    elif kind == "b":
        yield step(woken=waiters)
    elif kind == "p":
        yield step(permits=get("permits") + 1)
    elif kind == "d" and get("permits"):
        yield step(permits=get("permits") - 1)
    elif kind == "q":
        yield step(int(not get("permits")), permits=max(get("permits") - 1, 0))
    elif kind == "r" and get("readers") >= 0:
        yield step(readers=get("readers") + 1)
    elif kind == "w" and not get("readers"):
        yield step(readers=-1)
    elif kind == "o":
        yield step(readers=max(get("readers") - 1, 0))


def outcomes_of_all_states(program: Program) -> set[str]:
    start = State(((0, ""),) * len(program), ("",) * len(program), frozenset())
    known, unvisited, outcomes = {start}, [start], set()
    while unvisited:
        state = unvisited.pop()
        running = [t for t, code in enumerate(program) if state.places[t][0] < len(code)]
        following = {after for thread in running for after in moves(state, thread, program)}
        if running and not following:
            return {HANG}
        if not running:
            values = dict(state.values)
            finals = f"{values.get('atomicx', 0)},{values.get('atomicy', 0)}"
            outcomes.add("/".join([*state.seen, finals]))
        unvisited += following - known
        known |= following
    return outcomes


def blocking_program(rng: random.Random) -> Program:
    """Each program draws on only a few families of operation, so that its threads meet."""
    families = [
        ["W{a}1", "W{a}2", "R{a}", "A{a}", "C{a}3"],
        ["W{a}1", "N{a}", "A{a}", "R{a}"],
        ["l{a},i{a},u{a}", "t{a}", "l{a},R{b},u{a}", "l{a},W{b}1,u{a}"],
        ["lx,ix,ly,iy,uy,ux", "ly,tx,uy", "ly,iy,uy", "ly,lx,ux,uy"],
        ["lx,cx,ix,ux", "lx,ix,sx,ux", "lx,ix,ux,bx", "lx,ix,ux,sx"],
        ["lx,ex,ux", "lx,ix,ux,sx", "bx"],
        ["p{a}", "p{a},W{b}1", "d{a},R{b}", "q{a}"],
        ["rx,Rx,Ry,ox", "wx,Ax,Ay,ox", "rx,Ay,ox"],
    ]
    pieces: list[str] = sum(rng.sample(families, rng.choice([1, 2])), [])
    sizes = rng.choice([[2, 2], [3, 2], [1, 1, 1], [2, 1, 1], [2, 2, 1], [1, 1, 1, 1]])

    def piece() -> str:
        return rng.choice(pieces).format(a=rng.choice("xxy"), b=rng.choice("xy"))

    program = [",".join(piece() for _ in range(size)).split(",") for size in sizes]
    # One timed wait that expires ends all with earlier deadlines, which the states above leave out.
    return program if sum(code.count("ex") for code in program) < 2 else blocking_program(rng)


def weak_program(rng: random.Random) -> Program:
    orders = {"W": ".rlx .rel .sc", "R": ".rlx .acq .sc", "A": ".rlx .ar .sc", "C": ".rlx .ar .sc"}

    def operation(thread: int) -> str:
        kind = rng.choice("WWWRRRAC")
        value = str(thread + 1) if kind in "WC" else ""
        fence = rng.choice(["", "", "", "", ",F.sc", ",F.ar"])
        return kind + rng.choice("xy") + value + rng.choice(orders[kind].split()) + fence

    sizes = rng.choice([[2, 2], [3, 2], [2, 2, 1], [2, 1, 1]])
    return [[operation(thread) for _ in range(size)] for thread, size in enumerate(sizes)]


def explore(program: Program, *options: str) -> tuple[set[str], int]:
    """The outcomes that the explorer reaches, and how many schedules it takes."""
    with open("seen", "w+", encoding="ascii") as seen:
        command = [sys.argv[1], "explore", "--exhaustive", "--json", "report.json", "--"]
        command += [sys.argv[2], "seen", *options, *(",".join(code) for code in program)]
        run = subprocess.run(command, capture_output=True, text=True, check=False)
        with open("report.json", encoding="utf-8") as file:
            report = json.load(file)
        if run.returncode == 66 and report["findings"][0]["kind"] != "crash":
            return {HANG}, report["schedules"]
        if run.returncode != 0 or not report["exhaustive"]:
            sys.exit(f"no proof for {command}:\n{run.stderr}")
        return set(seen.read().split()), report["schedules"]


def main() -> None:
    first, count = int(sys.argv[3]), int(sys.argv[4])
    hangs = schedules = 0
    for seed in range(first, first + count):
        rng = random.Random(seed)
        if seed % 3 == 0:
            program = weak_program(rng)
            expected = explore(program, "--conflict")[0]
        else:
            program = blocking_program(rng)
            expected = outcomes_of_all_states(program)
        found, taken = explore(program)
        text = " ".join(",".join(code) for code in program)
        if os.environ.get("VERBOSE"):
            print(f"{seed}: {text}: {len(found)} outcomes in {taken} schedules", flush=True)
        if found != expected:
            sys.exit(f"seed {seed}: {text}: missed {expected - found}, extra {found - expected}")
        hangs += found == {HANG}
        schedules += taken
    print(f"{count} programs agree, in {schedules} schedules; {hangs} of them hang")


if __name__ == "__main__":
    main()

# shellcheck shell=bash
# Functions for the scripts that test `syncscope inspect`. Each takes the build folder.
# shellcheck source=tests/syncscope/common.sh
source "$(dirname "${BASH_SOURCE[0]}")/common.sh"

# shellcheck disable=SC2034 # the scripts use it
stuck=$build/tests/syncscope/stuck/stuck
program=

# Ends the program that start() has begun, and all its descendants.
stop() {
    [[ -z $program ]] || { kill -KILL -- "-$program" && wait "$program"; } 2>/dev/null || true
    program=
}
trap 'stop; rm -rf "$scratch"' EXIT

# How many threads of the program's session are blocked, other than in a sleep or in opening a file.
count_blocked() {
    local process
    for process in $(pgrep --session "$program"); do
        cat /proc/"$process"/task/*/syscall 2>/dev/null || true
    done | grep -cvE '^(running|-1|35|230|257|270)\b' || true
}

# Usage: start BLOCKED COMMAND...
# Runs the command in a session of its own, as $program, and waits until so many threads are blocked.
start() {
    stop
    setsid "${@:2}" &
    program=$!
    until (($(count_blocked) >= $1)); do
        kill -0 $program || fail "${*:2} has ended"
        sleep 0.02
    done
}

# Usage: start_ready COMMAND...
# As start(), but it waits until the command has printed a line.
start_ready() {
    stop
    rm -f ready && mkfifo ready
    setsid "$@" >ready &
    program=$!
    read -r <ready || fail "$* has ended"
}

# Prints the kinds in report.json, in the form in which a case gives them.
kinds() {
    jq --raw-output '[.findings[].kind, "note:" + .notes[].kind] | if . == [] then "clean" else join(",") end' report.json
}

# Usage: expect_report KINDS OPENING ARGUMENT...
# Runs syncscope with the arguments, and checks its status, its kinds and its first line.
expect_report() {
    local wanted=66

    [[ $1 != clean && $1 != note:* ]] || wanted=0
    expect $wanted . timeout 60 "$syncscope" "$3" --json report.json "${@:4}"
    if [[ $(kinds) != "$1" ]] || ! head -n 1 output | grep -Eq -- "$2"; then
        cat output >&2
        fail "expected $1 and '$2', but got $(kinds), from: ${*:3}"
    fi
}

# Usage: run_job FOLDER COMMAND... It runs in the background, and so has its own $program.
run_job() {
    program=
    trap stop EXIT
    cd "$1" || exit
    echo "== ${*:3:4}"
    "${@:2}"
    touch passed
}

# Usage: in_parallel FUNCTION <LINES
# Calls the function with each line's first four words and its rest, in a folder of its own.
in_parallel() {
    local line count=0 a b c d rest

    while read -r a b c d rest; do
        while (($(jobs -rp | wc -l) >= 6)); do wait -n || true; done
        mkdir "job-$((++count))"
        run_job "job-$count" "$1" "$a" "$b" "$c" "$d" "$rest" >"job-$count/log" 2>&1 &
    done
    wait
    for line in job-*; do
        [[ -e $line/passed ]] || { cat "$line/log" >&2 && touch failed; }
    done
    [[ ! -e failed ]] || fail "see the cases above"
    rm -r job-*
}

# shellcheck shell=bash
# Functions and paths that syncscope's test scripts share. Each script takes the build folder.
build=$(realpath "$1")
# shellcheck source=tests/common.sh
source "$(dirname "${BASH_SOURCE[0]}")/../common.sh"

syncscope=$build/bin/syncscope
# shellcheck disable=SC2034 # the scripts use these
subject=$build/tests/syncscope/subject/subject faults=$build/tests/syncscope/faults/faults
# It is empty if this build has no libsync-pthread.so.
# shellcheck disable=SC2034
sync_pthread=$(compgen -G "$build/src/pthread/libsync-pthread.so" || true)
unset DEBUGINFOD_URLS

# Usage: load_with REPORT-OPTION... Reads p.prof into report.json.
load_with() {
    "$syncscope" report p.prof --format json "$@" >report.json
}

load() {
    load_with --by holder
}

# Usage: profile [OPTION]... PROGRAM [ARGUMENT]...
# Records the program in p.prof, and reads that into report.json.
profile() {
    recorded=$*
    expect 0 'Wrote p.prof' "$syncscope" profile -o p.prof "$@"
    load
}

# Usage: holds JQ-CONDITION
# Whether the condition is true of report.json.
holds() {
    # shellcheck disable=SC2016 # these are jq's
    jq --exit-status '
        def names: [.stack[].function];
        def through($function): map(select(any(.stack[]; .function == $function)));
        def at($function): map(select(.stack[0].function == $function));
        def count: map(.count) | add // 0;
        def total: map(.total_ns) | add // 0;
        def noted($text): any(.notes[]; contains($text));
        '"$1" report.json >/dev/null
}

# Usage: require JQ-CONDITION
# Fails the test, and shows the profile, unless the condition holds.
require() {
    holds "$1" && return
    for view in holder waiter; do
        "$syncscope" report p.prof --by $view >&2
    done
    "$syncscope" report p.prof --idle >&2
    fail "after ${recorded-the last run}, not true: $1"
}

# Usage: shows PATTERN...
# The last output has a match for each, in which \n matches a line break.
shows() {
    local pattern
    for pattern; do
        grep -Pzq -- "$pattern" output || fail "no '$pattern' in: $(cat output)"
    done
}

# Usage: await_report JQ-CONDITION
# Waits until the condition holds for a program that is still running, or the test times out.
await_report() {
    until [[ -e p.prof ]] && load && holds "$1"; do sleep 0.05; done
}

# shellcheck shell=bash
# What the tests that are scripts share. They run in an empty folder, which is removed afterwards.
set -euo pipefail

# shellcheck disable=SC2034 # the scripts use it
root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"

fail() {
    echo "FAILED: $*" >&2
    exit 1
}

# Usage: expect STATUS PATTERN COMMAND...
# The command exits with STATUS, and PATTERN is in its output, which is left in ./output.
expect() {
    local status=0
    "${@:3}" >output 2>&1 || status=$?
    if [[ $status != "$1" ]] || ! grep -Eq -- "$2" output; then
        cat output >&2
        fail "expected status $1 and '$2', but got status $status, from: ${*:3}"
    fi
}

# Usage: expect_usage_error PATTERN COMMAND...
expect_usage_error() {
    expect 2 "$@"
    [[ $(wc -l <output) == 1 ]] || fail "more than one line from: ${*:2}"
}

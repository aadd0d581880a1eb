# shellcheck shell=bash
# Shared by the run-* scripts, which measure what syncscope costs and print Markdown tables for
# docs/performance.md. It takes the build folder and the number of rounds off their arguments, and
# moves to a scratch folder. A script that uses `compare` sets `tool` to the command to measure.
set -euo pipefail

# shellcheck disable=SC2034 # the scripts use it
build=$(realpath "$1") rounds=$2
shift 2
tool=()
scratch=$(mktemp -d)
server=
trap '[[ -z $server ]] || kill "$server"; rm -rf "$scratch"' EXIT
cd "$scratch"
# shellcheck disable=SC2016 # the variables are jq's, not the shell's
functions='def median: sort | (.[length / 2 | floor] + .[(length - 1) / 2 | floor]) / 2;
    def fixed($digits): pow(10; $digits) as $unit | . * $unit | round / $unit;
    def middle_half($digits): sort
        | "\(.[length / 4 | floor] | fixed($digits)) to \(.[length * 3 / 4 | floor] | fixed($digits))";'

microseconds() {
    echo "${EPOCHREALTIME/[.,]/}"
}

# Usage: compare TITLE UNIT FUNCTION ARGUMENT...
# Prints a table row that compares a native run with a run under the tool. FUNCTION must put
# "${prefix[@]}" before the program that it runs, and print the cost of the run. The two runs swap
# places each round, so that neither always goes first.
compare() {
    local round side prefix costs=()

    for ((round = 0; round < rounds; round++)); do
        for side in $((round % 2)) $((1 - round % 2)); do
            prefix=()
            ((side == 0)) || prefix=("${tool[@]}" --)
            "${@:3}" >cost
            costs[side]=$(<cost)
        done
        echo "[${costs[0]}, ${costs[1]}]"
    done >pairs
    jq --slurp --raw-output --arg title "$1" --arg unit "$2" "$functions"'
        map(.[1] / .[0]) as $ratios
        | (transpose | map("\(median | fixed(1)) \($unit)") | join(" | ")) as $costs
        | "| \($title) | \($costs) | \($ratios | median | fixed(2))× | \($ratios | middle_half(2)) |"' pairs
}

# Usage: comparison_heading FIRST-COLUMN TOOL-COLUMN
comparison_heading() {
    printf '\n| %s | Native | %s | Ratio | Middle half |\n|---|--:|--:|--:|--:|\n' "$1" "$2"
}

# Prints the milliseconds that pigz takes.
compress() {
    local start
    start=$(microseconds)
    "${prefix[@]}" pigz -p 4 <text >/dev/null
    echo $((($(microseconds) - start) / 1000))
}

# Prints the milliseconds that memcached's clients take. The server listens only on a Unix socket in
# the scratch folder.
serve() {
    local start as_user=()

    ((EUID != 0)) || as_user=(-u root)
    rm -f socket
    "${prefix[@]}" memcached "${as_user[@]}" -t 4 -s "$PWD/socket" >&2 &
    server=$!
    until [[ -S socket ]]; do kill -0 "$server" && sleep 0.01; done
    start=$(microseconds)
    memcslap --servers="$PWD/socket" --concurrency=8 --execute-number=10000 --test=set >&2 >/dev/null
    echo $((($(microseconds) - start) / 1000))
    kill "$server"
    wait "$server"
    server=
}

# Usage: compare_programs TOOL-COLUMN
compare_programs() {
    seq 20000000 >text
    comparison_heading Program "$1"
    # One run differs from the next by 5 to 10%, which is more than the cost to be measured.
    rounds=$((3 * rounds)) compare \
        "pigz -p 4 on 169 MB, syncscope's start and end included; $((3 * rounds)) rounds" ms compress
    rounds=$((9 * rounds)) compare "memcached -t 4, 80,000 sets from 8 clients; $((9 * rounds)) rounds" ms serve
}

# Prints the clock ticks in which the CPUs had work to do, and how many of those were steal time:
# time that the hypervisor gave to other virtual machines.
cpu_ticks() {
    awk '/^cpu / { print $2 + $3 + $4 + $7 + $8 + $9, $9 }' /proc/stat
}

# Usage: run_parts FUNCTION...
# Prints a caption that names the machine, and then each function's table. The steal time goes to
# standard error: it tells whoever measures whether to trust the run, and is no part of the results.
run_parts() {
    local part processor busy busy_before stolen stolen_before

    processor=$(sed -n '/^model name/{s/^[^:]*: //p;q}' /proc/cpuinfo)
    echo "$(nproc) cores (${processor:-unknown processor}); medians of $rounds rounds"
    read -r busy_before stolen_before < <(cpu_ticks)
    for part; do
        $part
    done
    read -r busy stolen < <(cpu_ticks)
    printf '\nSteal time was %d%% of the CPU time that this run asked for.\n\n' \
        $((100 * (stolen - stolen_before) / (busy - busy_before))) >&2
}

# shellcheck shell=bash
# What the run- scripts share. `compare` needs `tool`, the command to measure.
set -euo pipefail

# shellcheck disable=SC2034 # the scripts use it
build=$(realpath "$1") rounds=$2
shift 2
tool=()
scratch=$(mktemp -d)
server=
trap '[[ -z $server ]] || kill "$server"; rm -rf "$scratch"' EXIT
cd "$scratch"
# shellcheck disable=SC2016 # these are jq's
functions='def median: sort | (.[length / 2 | floor] + .[(length - 1) / 2 | floor]) / 2;
    def fixed($digits): pow(10; $digits) as $unit | . * $unit | round / $unit;
    def verdict($good): if $good then "" else " **miss**" end;'

microseconds() {
    echo "${EPOCHREALTIME/[.,]/}"
}

# Usage: compare TITLE UNIT TARGET FUNCTION ARGUMENT...
# The function runs its arguments after "${prefix[@]}", and prints a cost. The order alternates.
compare() {
    local round side prefix costs=()

    for ((round = 0; round < rounds; round++)); do
        for side in $((round % 2)) $((1 - round % 2)); do
            prefix=()
            ((side == 0)) || prefix=("${tool[@]}" --)
            "${@:4}" >cost
            costs[side]=$(<cost)
        done
        echo "[${costs[0]}, ${costs[1]}]"
    done >pairs
    jq --slurp --raw-output --arg title "$1" --arg unit "$2" --argjson target "$3" "$functions"'
        (map(.[1] / .[0]) | sort) as $ratios | ($ratios | median) as $ratio
        | "| \($title) | \(map(.[0]) | median | fixed(1)) \($unit) | \(map(.[1]) | median | fixed(1))"
        + " \($unit) | \($ratio | fixed(2))×\(verdict($ratio <= ($target // infinite))) | \($ratios[length / 4 | floor]
            | fixed(2)) to \($ratios[length * 3 / 4 | floor] | fixed(2)) | \(if $target then "\($target)×" else "" end) |"' pairs
}

comparison_heading() {
    printf '\n| %s | Native | %s | Ratio | Middle half | Target |\n|---|--:|--:|--:|--:|--:|\n' "$1" "$2"
}

compress() {
    local start
    start=$(microseconds)
    "${prefix[@]}" pigz -p 4 <text >/dev/null
    echo $((($(microseconds) - start) / 1000))
}

# The time that the clients take. The server's socket is a file in our own folder.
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

# Usage: compare_programs HEADING TARGET
compare_programs() {
    seq 20000000 >text
    comparison_heading Program "$1"
    compare "pigz -p 4 on 169 MB, syncscope's start and end included" ms "$2" compress
    compare "memcached -t 4, 80,000 sets from 8 clients" ms "$2" serve
}

# The ticks for which this machine's CPUs had work, and those of them that its host gave to others.
cpu_ticks() {
    awk '/^cpu / { print $2 + $3 + $4 + $7 + $8 + $9, $9 }' /proc/stat
}

run_parts() {
    local part busy busy_before stolen stolen_before

    read -r busy_before stolen_before < <(cpu_ticks)
    for part; do
        $part
    done
    read -r busy stolen < <(cpu_ticks)
    printf '\nThe host withheld %d%% of the CPU time that this run asked for.\n' \
        $((100 * (stolen - stolen_before) / (busy - busy_before)))
}

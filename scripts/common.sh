# shellcheck shell=bash
# Package lists and functions that the scripts share. Sourcing it moves to the top of the checkout.
set -euo pipefail
# shellcheck disable=SC2034 # scripts resolve the paths in their arguments against it
caller_folder=$PWD
cd "$(dirname "${BASH_SOURCE[0]}")/.."

# The targets that build() makes, with spaces between them. Empty means all.
targets=

# Debian's packages, by what needs them.
# shellcheck disable=SC2034 # the scripts use these
{
    # To build the library, syncscope and sync-stress.
    build_packages=(gcc libc6-dev cmake ninja-build pkg-config libjansson-dev libjemalloc-dev
        liburcu-dev libdw-dev libiberty-dev libprotobuf-c-dev protobuf-c-compiler zlib1g-dev)
    unit_test_packages=("${build_packages[@]}" g++ libcmocka-dev jq)
    # The scripts that test syncscope call pgrep, and read its man page with mandoc and col.
    quick_packages=("${unit_test_packages[@]}" procps mandoc bsdextrautils)
    example_packages=(libsqlite3-dev liblua5.4-dev python3-dev libboost-fiber-dev)
    # clang, its sanitizers, and the symbolizer for their reports.
    clang_packages=(clang libclang-rt-dev llvm)
    bench_packages=("${build_packages[@]}" g++ libsqlite3-dev libuv1-dev libboost-fiber-dev)
    # The locks that sync-bench compares libsync with. Two more come from conda-forge.
    peer_packages=(libnsync-dev libabsl-dev)
    conda_peers=$PWD/build/conda
    # Real programs to run under syncscope.
    profiled_packages=(pigz memcached libmemcached-tools)
}

die() {
    echo "${0##*/}: $*" >&2
    exit 1
}

heading() {
    printf '\n== %s\n' "$*"
}

# If the arguments ask for help, prints the comment at the top of the script and exits.
help_if_asked() {
    if [[ " $* " == *" -h "* || " $* " == *" --help "* ]]; then
        sed -n '2,/^# shellcheck/{/^# shellcheck/!s/^# \?//p}' "scripts/${0##*/}"
        exit 0
    fi
}

# Usage: require_known NOUN 'CHOICE...' ARGUMENT...
# Exits with a usage error unless every argument is one of the choices.
require_known() {
    local argument

    for argument in "${@:3}"; do
        [[ " $2 " == *" $argument "* && $argument != *" "* ]] && continue
        echo "${0##*/}: no $1 is called '$argument'; see --help" >&2
        exit 2
    done
}

# Usage: run_with_verdicts FUNCTION ARGUMENT...
# Calls the function on each argument, prints a table of the results, and fails if any call did.
# `set -e` has no effect inside the function, so it must return or exit on a failure itself.
run_with_verdicts() {
    local argument start verdict verdicts=()

    for argument in "${@:2}"; do
        heading "$argument"
        start=$SECONDS
        "$1" "$argument" && verdict=pass || verdict=FAIL
        verdicts+=("$(printf '%-8s %s %4d s' "$argument" "$verdict" $((SECONDS - start)))")
    done
    heading Verdict
    printf '%s\n' "${verdicts[@]}"
    [[ ${verdicts[*]} != *FAIL* ]]
}

# Usage: need_packages PACKAGE...
# Installs those of the Debian packages that are missing.
need_packages() {
    local package missing=() sudo=()

    if ! command -v dpkg-query >/dev/null; then
        echo "This is not Debian. Assuming that the equivalents of these are installed: $*" >&2
        return
    fi
    for package in $(printf '%s\n' "$@" | sort -u); do
        [[ $(dpkg-query --show --showformat '${db:Status-Status}' "$package" 2>&1) == installed* ]] ||
            missing+=("$package")
    done
    ((${#missing[@]})) || return 0
    if ((EUID != 0)); then
        command -v sudo >/dev/null || die "as root, run: apt-get install ${missing[*]}"
        sudo=(sudo)
    fi
    heading "Installing ${missing[*]}"
    quietly "${sudo[@]}" apt-get update
    quietly "${sudo[@]}" env DEBIAN_FRONTEND=noninteractive \
        apt-get install --yes --no-remove --no-install-recommends "${missing[@]}"
}

# Runs a command without showing its output. If it fails, shows the output and exits.
quietly() {
    local output
    output=$("$@" 2>&1) || {
        echo "$output" >&2
        die "failed: $*"
    }
}

# Usage: build PRESET FOLDER [CMAKE-OPTION...]
# Configures FOLDER and builds $targets there. A new folder uses Ninja; one that is already
# configured keeps its generator.
build() {
    CMAKE_GENERATOR=Ninja quietly cmake --preset "$1" -B "$2" "${@:3}"
    # shellcheck disable=SC2086 # $targets is split into words on purpose
    quietly cmake --build "$2" --parallel "$(nproc)" --target ${targets:-all}
}

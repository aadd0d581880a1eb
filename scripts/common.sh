# shellcheck shell=bash
# What the scripts share. They work from the top of the checkout.
set -euo pipefail
# shellcheck disable=SC2034 # for paths that the user gives
caller_folder=$PWD
cd "$(dirname "${BASH_SOURCE[0]}")/.."

targets= # see build()
build_packages=(gcc g++ libc6-dev cmake ninja-build pkg-config libjansson-dev libjemalloc-dev
    libsqlite3-dev liburcu-dev libdw-dev libiberty-dev libprotobuf-c-dev protobuf-c-compiler zlib1g-dev)
# shellcheck disable=SC2034 # the scripts use these
{
    profiled_packages=(pigz memcached libmemcached-tools)
    sanitizer_packages=("${build_packages[@]}" clang libclang-rt-dev llvm jq)
    test_packages=("${sanitizer_packages[@]}" libcmocka-dev relacy-dev make patch binutils bsdutils
        python3-dev git file dpkg-dev abigail-tools "${profiled_packages[@]}" chromium golang-go mandoc
        bsdextrautils redis-server redis-tools zstd python3 gdb liblua5.4-dev libuv1-dev procps
        libdebuginfod1)
    peer_packages=(libnsync-dev libabsl-dev libuv1-dev)
    conda_peers=$PWD/build/conda
}

die() {
    echo "${0##*/}: $*" >&2
    exit 1
}

heading() {
    printf '\n== %s\n' "$*"
}

# Prints the comment at the top of the script if it was asked for help.
help_if_asked() {
    if [[ " $* " == *" -h "* || " $* " == *" --help "* ]]; then
        sed -n '2,/^# shellcheck/{/^# shellcheck/!s/^# \?//p}' "scripts/${0##*/}"
        exit 0
    fi
}

# Usage: require_known NOUN 'CHOICE...' ARGUMENT...
require_known() {
    local argument

    for argument in "${@:3}"; do
        [[ " $2 " == *" $argument "* && $argument != *" "* ]] && continue
        echo "${0##*/}: no $1 is called '$argument'; see --help" >&2
        exit 2
    done
}

# Usage: run_with_verdicts FUNCTION ARGUMENT...
# Calls the function on each argument, prints a table of how it went, and fails if any call did.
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

# Installs those of the Debian packages that are missing.
need_packages() {
    local package missing=() sudo=()

    if ! command -v dpkg-query >/dev/null; then
        echo "This is not Debian. Assuming that the equivalents of these are installed: $*" >&2
        return
    fi
    for package; do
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

# Shows a command's output only if it fails.
quietly() {
    local output
    output=$("$@" 2>&1) || {
        echo "$output" >&2
        die "failed: $*"
    }
}

# Usage: build PRESET FOLDER [CMAKE-OPTION...]
# A folder that `cmake --preset` has already set up keeps its generator. $targets may name some.
build() {
    CMAKE_GENERATOR=Ninja quietly cmake --preset "$1" -B "$2" "${@:3}"
    # shellcheck disable=SC2086 # it is a list
    quietly cmake --build "$2" --parallel "$(nproc)" --target ${targets:-all}
}

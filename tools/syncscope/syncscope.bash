# shellcheck shell=bash
# Bash completion for syncscope. It takes the commands and their options from --help.

# Usage: _syncscope_options SYNCSCOPE [COMMAND]
# Prints each option on a line, followed by the name of its argument if it has one.
_syncscope_options() {
    "$@" --help 2>/dev/null | sed -En 's/^  (-[a-zA-Z], )?(--[a-z-]+( [A-Z]+\b)?).*/\1\2/p' |
        sed -E 's/^(-.), (--[a-z-]+)(.*)/\1\3\n\2\3/'
}

_syncscope_words() {
    mapfile -t COMPREPLY < <(compgen -W "$1" -- "$cur")
}

_syncscope() {
    local cur prev words cword options at
    _init_completion || return

    if ((cword == 1)); then
        _syncscope_words "inspect check explore profile report --help --version"
        return
    fi
    options=$(_syncscope_options "$1" "${words[1]}")

    # The first word that is no option, nor an option's argument, begins the program's own command.
    if [[ ${words[1]} == @(check|explore|profile) ]]; then
        for ((at = 2; at <= cword; at++)); do
            if [[ ${words[at]} == -- ]] && ((at < cword)); then
                _command_offset $((at + 1))
                return
            elif [[ ${words[at]} != -* ]]; then
                _command_offset $at
                return
            elif [[ $'\n'$options == *$'\n'"${words[at]} "* ]]; then
                at=$((at + 1))
            fi
        done
    fi

    case $(awk -v option="$prev" '$1 == option { print $2 }' <<<"$options") in
    FILE | OLD) _filedir ;;
    DIR) _filedir -d ;;
    FORMAT) _syncscope_words "text json folded pprof html perfetto" ;;
    VIEW) _syncscope_words "holder waiter lock cause" ;;
    ?*) ;;
    *)
        if [[ $cur == -* ]]; then
            _syncscope_words "$(awk '/^--/ { print $1 }' <<<"$options")"
        elif [[ ${words[1]} == inspect && " ${words[*]} " != *" --core "* ]]; then
            _pids
        else
            _filedir
        fi
        ;;
    esac
}

complete -F _syncscope syncscope

# shellcheck shell=bash
# Completion for bash.

_cairn() {
    local i words=${BASH_SOURCE[0]%/*}/../../cairn/completion-words
    for ((i = 2; i < COMP_CWORD; i++)); do
        if [[ ${COMP_WORDS[i]} == -- ]]; then
            # What follows is another program's command line.
            if declare -F _command_offset >/dev/null; then
                _command_offset $((i + 1))
            fi
            return 0
        fi
    done
    mapfile -t COMPREPLY < <(compgen -W "$("$words" "${COMP_WORDS[@]:0:COMP_CWORD}" "$2")" -- "$2")
}

complete -o default -F _cairn cairn

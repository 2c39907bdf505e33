# shellcheck shell=bash
# Completion for bash. Commands, options and choices come from the program's own messages.

_cairn_words() {
    local program=${COMP_WORDS[0]} command=${COMP_WORDS[1]} word=$1 previous=$2
    if ((COMP_CWORD == 1)) || [[ $command == help ]]; then
        "$program" --help | sed -n '/^Commands:/,/^$/s/^  \([a-z]*\) .*/\1/p'
    elif [[ $word == -* ]]; then
        "$program" "$command" --help | sed -n 's/^  \(-., \|    \)\(--[a-z-]*\).*/\2/p'
    elif [[ $command != record && $previous =~ ^(-f|--format|--by)$ ]] ||
        [[ $previous == --method ]]; then
        "$program" "$command" "$previous" '?' 2>&1 | sed -n 's/.*one of //p' | tr -d ,
    fi 2>/dev/null
}

_cairn() {
    local i
    for ((i = 2; i < COMP_CWORD; i++)); do
        if [[ ${COMP_WORDS[i]} == -- ]]; then
            # What follows is another program's command line.
            if declare -F _command_offset >/dev/null; then
                _command_offset $((i + 1))
            fi
            return 0
        fi
    done
    mapfile -t COMPREPLY < <(compgen -W "$(_cairn_words "$2" "$3")" -- "$2")
}

complete -o default -F _cairn cairn

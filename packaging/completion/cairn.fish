# Completion for fish.

function __cairn_complete
    set -l earlier (commandline -opc)
    set -l word (commandline -ct)
    if set -l dashes (contains -i -- -- $earlier)
        # What follows is another program's command line.
        set -e earlier[1..$dashes]
        complete -C (string join ' ' -- (string escape -- $earlier) "$word")
        return
    end
    set -l words (status dirname)/../../cairn/completion-words
    $words $earlier "$word" | string match -e ''; or __fish_complete_path "$word"
end

complete -c cairn -f -a '(__cairn_complete)'

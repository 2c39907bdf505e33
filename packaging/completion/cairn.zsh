#compdef cairn
# Completion for zsh.

local dashes=${words[(i)--]} folder=${functions_source[_cairn]:h}
if ((dashes < CURRENT)); then
    # What follows is another program's command line.
    shift $dashes words
    ((CURRENT -= dashes))
    _normal
    return
fi

local -a offers=(${(f)"$($folder/../../cairn/completion-words "${(@)words[1,CURRENT]}")"})
if (($#offers)); then
    compadd -a offers
else
    _files
fi

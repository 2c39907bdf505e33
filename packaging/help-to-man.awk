# Turns the commands' --help texts into roff. A group of options that several commands share is
# given once, after them all.

function emit(text) {
    if (group != "")
        body = body text "\n"
    else
        print text
}

function end_group() {
    if (group ~ /^Options/)
        printf "%s", body
    else if (group != "" && !(group in shared))
        shared[order[++groups] = group] = body
    group = body = ""
}

function end_example() {
    if (in_example)
        print ".EE\n.RE"
    in_example = 0
}

BEGIN { print ".SH COMMANDS" }
/^Usage: / { end_example(); end_group(); print ".SS \"" substr($0, 8) "\""; next }
/^$/ { end_example(); end_group(); blank = 1; next }
/^[A-Z].*:$/ && blank { title = $0; blank = 0; next }
title != "" && /^ +\\-/ { group = substr(title, 1, length(title) - 1); title = "" }
title != "" { print ".PP\n" title; title = "" }

group != "" && /^(  |      )\\-/ {
    sub(/^ +/, "")
    split($0, parts, /   */)
    emit(".TP\n\\fB" parts[1] "\\fR")
    $0 = substr($0, length(parts[1]) + 1)
}
group != "" { sub(/^ +/, ""); if ($0 != "") emit("\\&" $0); next }

blank { print ".PP"; blank = 0 }
/^ / && !in_example { print ".RS 2\n.EX"; in_example = 1 }
!/^ / { end_example() }
{ sub(/^  /, ""); print "\\&" $0 }

END {
    end_example()
    end_group()
    print ".SH SHARED OPTIONS\nEvery command that reads a profile takes these."
    for (i = 1; i <= groups; i++)
        printf ".SS \"%s\"\n%s", order[i], shared[order[i]]
}

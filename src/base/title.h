/* Titles, which servers write over their arguments: "postgres: walwriter". */
#pragma once

#include <stdbool.h>
#include <string.h>

/* An ordinary command line begins with a path, or with the process's name as a whole word. */
static inline bool command_line_is_title(const char *line, const char *name)
{
    size_t length = strcspn(line, " ");
    return length && !memchr(line, '/', length) &&
           (length != strlen(name) || memcmp(line, name, length) != 0);
}

/* The names of a continuous recording's files, such as 20250301T143000.125Z_10s.cairn. They sort by
 * time and tell what a file covers, so a query for a range of time opens few files. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct interval_span {
    int64_t wall_start_ns; /* a name rounds it down to a millisecond */
    int64_t length_ns;     /* as planned: the last file of a recording is shorter */
};

struct interval_name {
    char text[64];
};

struct interval_name interval_name_of(struct interval_span span);

/* False for any name that interval_name_of() does not give. */
bool interval_name_parse(const char *name, struct interval_span *span);

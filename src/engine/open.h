/*
 * src/engine is the layer that the program and libcairn both call, to open, record, query and
 * export. This part leads from paths to a profile that is ready for queries.
 */
#pragma once

#include "format/format.h"
#include "query/filter/select.h"

/* Everything is borrowed, and zero is the default. */
struct open_options {
    struct code_search search;
    struct selection selection;
    enum detail detail; /* what the caller needs of the samples */
    bool full_names;
    bool warns_of_missing_files;
    uint64_t expansion_limit;
    /* Refuses the inputs if writing to `output`, or to standard output, would harm one. */
    bool guards_output;
    const char *output;
    struct samples *all_rows; /* if set, see profile_select_beside() */
    struct file_set *inputs;  /* if set, it gains the files that are read */
    const struct monitor *monitor;
};

/* Reads and merges one or more paths, and prepares the result. */
struct profile *engine_open(const char *const *paths, size_t count,
                            const struct open_options *options, struct error *err);

/* Shortens the names of a finalized profile, and narrows it to the selection. */
bool engine_prepare(struct profile *profile, const struct open_options *options, struct error *err);

/* The steps of engine_open() that a stream takes too. */
struct read_options engine_read_options(const struct open_options *options);
bool engine_guard_input(const struct open_options *options, const char *path, struct error *err);

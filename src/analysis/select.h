/* The selection that every command takes. It narrows a profile, so no reader need know of it. */
#pragma once

#include "base/monitor.h"
#include "profile/profile.h"

/* Borrowed words, any one of which may match. */
struct word_list {
    const char *const *words;
    size_t count;
};

/* All zeros selects everything. Each member is spelled as on the command line. */
struct selection {
    struct word_list events, processes, threads;
    struct word_list focus, ignore, hide;
    const char *from, *to;
    bool no_inline, no_kernel;
};

/* Drops and rewrites the samples of a settled profile, and leaves it settled. */
bool profile_select(struct profile *profile, const struct selection *selection,
                    const struct monitor *monitor, struct error *err);

/* The selection that every command takes. It narrows a profile, so no reader need know of it. */
#pragma once

#include "base/monitor.h"
#include "base/word_list.h"
#include "profile/detail.h"
#include "profile/profile.h"

/* All zeros selects every sample. Each member is spelled as on the command line, and any one word
 * of a list may match. */
struct selection {
    struct word_list events, processes, threads;
    struct word_list focus, ignore, hide;
    struct word_list where, spans;
    int64_t slower_than_ns; /* of those spans, or else of a wait */
    bool wants_spans;       /* and so is not empty for lack of samples */
    const char *from, *to;
    struct wall_range range; /* if set, what reading took those two to mean */
    bool no_inline, no_kernel, no_native;
    bool interpreter_frames; /* keeps what is otherwise hidden: see interpreter_frames.h */
    bool no_idle;    /* judged by all of a thread's samples in the range: see query/filter/idle.h */
    bool shows_heap; /* its allocations are the default event */
    bool keeps_heap_history; /* see heap_history.h */
};

/*
 * Drops and rewrites the samples of a finalized profile, and leaves it so, with no empty stack.
 * `focus` and `ignore` see the stacks before any frame is removed. A word that matches nothing, or
 * a selection that leaves nothing, is a warning. A refused selection leaves the profile unharmed.
 */
bool profile_select(struct profile *profile, const struct selection *selection,
                    const struct monitor *monitor, struct error *err);

/* The same, but `all_rows`, which is empty, gets every row, with only its frames removed. */
bool profile_select_beside(struct profile *profile, const struct selection *selection,
                           struct samples *all_rows, const struct monitor *monitor,
                           struct error *err);

/* What must be kept of the samples, for the selection and then a question that needs `detail`. */
enum detail selection_detail(const struct selection *selection, enum detail detail);

/* False only if no selection with these words keeps the thread, whatever others there are. */
bool tasks_may_match(const struct profile *profile, thread_id thread, struct word_list processes,
                     struct word_list threads);

/* Whether a selection's pattern for events matches any. */
bool profile_has_event(const struct profile *profile, const char *pattern);

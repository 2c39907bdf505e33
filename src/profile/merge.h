/* Merging and copying profiles. */
#pragma once

#include "base/buffer.h"
#include "profile/profile.h"

/* The FACT_HOST of files from more than one. */
#define SEVERAL_HOSTS "[several]"

/* The sum of many profiles. Adding one costs time in proportion to its own size. All zeros is
 * none. */
struct merged {
    struct profile *profile;              /* its times are right after merged_profile() */
    int64_t headroom_ns;                  /* by which its start is too early, until then */
    struct hash_index processes, threads; /* indexes of the rows merged so far */
    struct buffer first_input;            /* the name of the first that had samples */
    const struct copy_filter *filter;     /* or NULL */
    /* If set, samples of other threads may be dropped. Each event keeps one, and the heap its
     * history, so that a selection of those threads comes out the same. */
    bool (*wants_thread)(const struct profile *profile, thread_id thread, const void *context);
    const void *context;
};

void merged_fini(struct merged *merged);

/* Refuses a part whose samples would all be left out of the shown events. `input` is the file or
 * folder that it comes from; the parts of one folder always pass. */
bool merged_check_input(struct merged *merged, const struct profile *part, const char *input,
                        struct error *err);

/* Takes over `part`, and adds its samples and what they reach. Times are aligned by the wall clock.
 * Processes and threads that agree in id, name and start are the same ones, and so are the
 * spellings of an event: see events_pair(). */
bool merged_take(struct merged *merged, struct profile *part, struct error *err);

/* What has been merged so far, borrowed; NULL if that is nothing. */
struct profile *merged_profile(struct merged *merged);

/* A copy without the rows that no sample reaches. */
struct profile *profile_copy(const struct profile *profile, struct error *err);

/* Copies stacks, whose locations have their frames, and replaces each id by that in `into`.
 * Failures stick in that. */
bool profile_copy_stacks(struct profile *into, const struct profile *from, stack_id *stacks,
                         size_t count);

/* Gives a copy the original's `heap_sizes`. Failures stick in it. */
void profile_copy_heap_sizes(struct profile *copy, const struct profile *original);

/* Rewrites a profile's parts while it is copied. Returned text need last only until the next
 * call. */
struct copy_filter {
    void *context;
    const char *(*text)(void *context, string_id id); /* all but command lines and build IDs */
    const char *(*command_line)(void *context, const struct process *process);
    void (*location)(struct location *location);
    bool (*keeps_label)(void *context, const struct sample_label *label);
};

/* As profile_copy(), but without any properties other than containers. */
struct profile *profile_copy_through(const struct profile *profile,
                                     const struct copy_filter *filter, struct error *err);

/* The empty profile of a recording's next interval. It has the same events under the same ids, with
 * nothing counted, and the first `properties` properties. */
struct profile *profile_new_interval(const struct profile *profile, size_t properties,
                                     struct error *err);

#include "record/linux/switch_gaps.h"

#include <stdlib.h>

#include "base/numbers.h"

/* What is missing beyond this much a switch has another cause, such as chance. */
#define LONGEST_GAP_NS (5 * NS_PER_US)

struct gaps {
    int64_t unsampled_ns, most_ns;
};

void switch_gaps_fini(struct switch_gaps *gaps)
{
    for (struct map_entry *entry = NULL; (entry = map_next(&gaps->threads, entry));)
        free(entry->pointer);
    map_fini(&gaps->threads);
}

void switch_gaps_note_sample(struct switch_gaps *gaps, int32_t tid, int64_t weight_ns)
{
    struct gaps *own = map_pointer(&gaps->threads, (uint32_t)tid);
    if (own)
        own->unsampled_ns -= weight_ns;
}

void switch_gaps_note_exit(struct switch_gaps *gaps, int32_t tid)
{
    free(map_pointer(&gaps->threads, (uint32_t)tid));
    map_remove(&gaps->threads, (uint32_t)tid);
}

int64_t switch_gaps_note_runs(struct switch_gaps *gaps, int32_t tid, struct wait_runs runs,
                              int64_t period_ns)
{
    struct map_entry *entry = map_put(&gaps->threads, (uint32_t)tid);
    struct gaps *own = entry ? entry->pointer : NULL;
    if (!own) { /* the samples of these first runs have not been counted */
        if (entry)
            entry->pointer = calloc(1, sizeof *own);
        return 0;
    }
    own->unsampled_ns += runs.total_ns;
    own->most_ns += runs.count * LONGEST_GAP_NS;
    int64_t due_ns =
        MAX(MIN(own->unsampled_ns - period_ns, own->most_ns), 0) / period_ns * period_ns;
    own->unsampled_ns -= due_ns;
    own->most_ns = MIN(own->most_ns - due_ns, period_ns);
    return due_ns;
}

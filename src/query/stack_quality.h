/* How well the stacks of the shown samples were unwound, by process and by module. */
#pragma once

#include "profile/quality.h"

struct process_quality {
    process_id process;
    struct walk_counts walks;
    uint32_t deepest; /* in physical frames, without markers */
};

struct module_quality {
    module_id module;
    uint64_t self;   /* samples that were taken in it */
    uint64_t total;  /* samples that have it anywhere in their stacks */
    uint64_t broken; /* walks that broke in it; module 0 stands for unmapped addresses */
};

/* Only what has samples is listed, largest first. */
struct quality {
    struct walk_counts walks;
    struct loss_totals losses;
    VECTOR(struct process_quality) processes;
    VECTOR(struct module_quality) modules;
};

/* `quality` starts as all zeros. */
bool quality_init(struct quality *quality, const struct profile *profile, struct error *err);
void quality_fini(struct quality *quality);

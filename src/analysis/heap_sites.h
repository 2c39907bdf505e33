/* The heap by allocation site: the innermost function outside the allocator and the language's
 * standard library. */
#pragma once

#include "profile/heap_events.h"

struct heap_figures {
    int64_t weights[HEAP_EVENT_COUNT];
    double variances[HEAP_EVENT_COUNT];
};

struct heap_site {
    function_id function;
    frame_id frames[HEAP_EVENT_COUNT]; /* the line of it that has the most of each event */
    struct heap_figures figures;
};

struct heap_sites {
    VECTOR(struct heap_site) rows;
    struct heap_figures whole;
    uint64_t samples;
    /* The longest in the recording; 0 if all is exact, and negative if that is not known. */
    int64_t period;
    int64_t peak_ns;
};

/* `sites` starts as all zeros. */
bool heap_sites_init(struct heap_sites *sites, const struct profile *profile, struct error *err);
void heap_sites_fini(struct heap_sites *sites);

/* Largest first. */
void heap_sites_sort(struct heap_sites *sites, enum heap_event event);

/* The true number of bytes lies this near their estimate, at least 19 times in 20. */
int64_t heap_margin(const struct heap_sites *sites, const struct heap_figures *figures,
                    enum heap_event event);

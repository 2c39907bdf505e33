/* How the recorder's two threads ask to be scheduled. Each call is about the calling thread. */
#pragma once

#include <stdbool.h>

/* It runs as soon as it wakes, as far as it may ask for that. */
void priority_become_urgent(void);

/* While a thread is patient it keeps its share of the CPU, but preempts nothing when it wakes. */
struct patience {
    bool changed_policy;
};

struct patience patience_begin(void);
void patience_fini(struct patience *patience);

/*
 * A thread leaves the CPU with interrupts off, so a tick in its last moments goes to the next one.
 * For a thread that switches all the time those gaps add up, and its running and waiting would fall
 * short of its lifetime. So its samples are held against its time on the CPU by the scheduler.
 */
#pragma once

#include "base/map.h"
#include "record/linux/wait_report.h"

/* All zeros is empty. Without memory, a thread's gaps go uncounted. */
struct switch_gaps {
    struct map threads;
};

void switch_gaps_fini(struct switch_gaps *gaps);

void switch_gaps_note_sample(struct switch_gaps *gaps, int32_t tid, int64_t weight_ns);
void switch_gaps_note_exit(struct switch_gaps *gaps, int32_t tid);

/* Gives the running time, in whole periods, that is due to the thread's gaps by now. */
int64_t switch_gaps_note_runs(struct switch_gaps *gaps, int32_t tid, struct wait_runs runs,
                              int64_t period_ns);

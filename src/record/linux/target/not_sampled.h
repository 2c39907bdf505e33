/*
 * Enters as "[not sampled]" the CPU time that the kernel counted and no sample holds: time in a
 * kernel that the user may not sample, in tasks that ended within their first period, and in lost
 * samples. It is entered in whole periods, like the samples that it stands in for.
 *
 * A living process is charged the difference between its CPU clock and its weight in the profile.
 * The clock of a process that is reaped between two readings is lost, so that process is charged
 * what the target's total then lacks. A reading follows each exit, so there is seldom more than one
 * such process. Several share the amount, by how long each lived without a child to wait for.
 *
 * Where whole CPUs are sampled, chance alone gives a process too much or too little weight, and
 * that evens out. There, only a difference that chance cannot explain is entered.
 */
#pragma once

#include "base/map.h"
#include "pipeline/pipeline.h"
#include "record/linux/ring/batch.h"

/* Set the first group, and leave the rest zero. Below, NULL does nothing. */
struct not_sampled {
    struct pipeline *pipeline;
    event_id event;
    int64_t period_ns;
    int64_t lag_ns;   /* so much of a living process's time may yet be entered by others */
    bool is_unbiased; /* whole CPUs are sampled */
    pid_t command_pid;

    struct map processes;
    int64_t attributed_ns; /* to the whole target, with samples or without */
    int64_t remainder_ns;  /* of that, what does not yet make a period */
    int64_t uncounted_ns;  /* the largest excess of the CPU clocks' total over the perf events' */
};

void not_sampled_fini(struct not_sampled *account);

/* Call these in time order. Without memory, a process gets nothing. */
void not_sampled_note_start(struct not_sampled *account, struct task task, pid_t parent_pid);
void not_sampled_note_exit(struct not_sampled *account, struct task task);
void not_sampled_note_sample(struct not_sampled *account, pid_t pid, int64_t weight_ns);
void not_sampled_reconcile(struct not_sampled *account, const struct cpu_reading *reading,
                           int64_t time_ns);

/* For a caller that knows which thread to charge. */
void not_sampled_enter(struct not_sampled *account, struct task task, int64_t amount_ns);

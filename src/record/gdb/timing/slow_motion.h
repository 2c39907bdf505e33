/*
 * Weights by the target's own time, for any firmware in QEMU with -icount. There the clock follows
 * the instructions, which QEMU runs at an uneven pace and some thirty times faster than that clock
 * says, but it sleeps through a wfi in the host's time. And the host often lets QEMU finish a burst
 * of work before it serves a request to halt. At full speed, next to no halt finds such work.
 *
 * So QEMU is slowed down, until each instruction costs about the same and a burst spans many
 * samples. The clock's advance between two halts then goes to the two samples at its ends. Only
 * where a sleep begins or ends between them is the part of work an estimate, from the host's time
 * that the clock does not account for. That needs sleep=on; otherwise sleep is left out.
 *
 * QEMU runs several cores in turns, on one clock. The advance goes to the cores that have moved.
 */
#pragma once

#include "record/gdb/remote/server.h"
#include "record/gdb/timing/target_clock.h"
#include "record/gdb/timing/time_accounts.h"

/* See qemu_set_drag(). Less will do while task switches are timed. A stop at a breakpoint makes
 * QEMU translate all code again, which must take little time beside running it. A core that
 * spins for a lock does so until the next halt ends its turn, so turns must be short. */
enum {
    DRAG_WITH_SWITCH_TIMER = 32,
    USUAL_DRAG = 96,
    DRAG_WITH_BREAKPOINTS = 384,
    DRAG_WITH_CORES = 320
};

/* A core at one halt. */
struct core_sighting {
    uint64_t account; /* of its sample; 0 if there is none */
    uint64_t registers_hash;
    bool sleeps;
};

/* Set the first four members; the rest start as zeros. */
struct slow_motion {
    struct gdb_server *server;
    struct target_clock *clock;
    struct time_accounts *accounts;
    bool omits_sleep;

    bool is_on, has_slept;
    unsigned drag, least_drag;
    /* Running medians: the target's time for each of the host's while it works, and the host's time
     * between two halts. */
    double speed, usual_run_ns;
    struct core_sighting before[MOST_CORES], now[MOST_CORES]; /* the caller fills `now` */
    int64_t owed_sleep_ns[MOST_CORES];                        /* to the next sample of a sleep */
    struct pace_review {
        unsigned halts;
        bool has_slept;
        int64_t timed_ns, estimated_ns; /* of work */
    } review;
    int64_t elapsed_ns, estimated_ns;
    int64_t untimed_run_ns; /* the host's time since the clock was read */
    int64_t advanced_ns;    /* the target's time that was given out ahead of a reading */
};

/* What passed between two halts, in the target's time. */
struct timed_run {
    int64_t elapsed_ns, work_ns;
    int64_t unsampled_ns; /* work that no sample stands for */
};

/* For a halted target in such a QEMU. */
void slow_motion_start(struct slow_motion *motion);

/* Leaves the emulator as it was, and halted. */
void slow_motion_fini(struct slow_motion *motion);

void slow_motion_set_least_drag(struct slow_motion *motion, unsigned drag);

/* Credits the accounts of this halt and the last, between which the host let `run_ns` pass.
 * The time of a pause counts for nothing. */
struct timed_run slow_motion_weigh(struct slow_motion *motion, int64_t run_ns, bool is_paused);

/* Call it when the samples of the last halt have their weights, and can take no more. */
void slow_motion_close_accounts(struct slow_motion *motion);

/* Whether so little is estimated that the load is right to within a few points. */
bool slow_motion_knows_sleep(const struct slow_motion *motion);

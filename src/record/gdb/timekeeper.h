/*
 * Decides by which clock samples are weighed. On a board, and in QEMU without -icount, that is the
 * host's. With -icount it is the target's own: read at each task switch once a kernel is seen idle,
 * if that does not disturb the firmware, and otherwise at each halt, in slow motion. Unless
 * sleep=on is known, the clock's jumps are bounded first, and only task switches can time sleep.
 */
#pragma once

#include "record/gdb/rtos/task_walk.h"
#include "record/gdb/timing/icount_mode.h"
#include "record/gdb/timing/slow_motion.h"
#include "record/gdb/timing/switch_timer.h"
#include "record/gdb/timing/wake_probe.h"
#include "record/recording.h"

/* Set the first three members, and call timekeeper_start(). */
struct timekeeper {
    struct gdb_server *server;
    struct target_xml *description;
    struct task_table *tasks;

    unsigned cores; /* that are sampled */
    enum icount_mode icount;
    struct time_accounts accounts;
    struct target_clock clock;
    struct slow_motion motion;
    struct switch_timer switches;
    struct wake_probe wakes;
    bool is_paused;  /* the pipeline dropped the last sample, so time does not count either */
    int64_t run_ns;  /* by the host's clock, since the last sample */
    uint32_t serial; /* of the last sample that has an account of its own */
    struct known_task *running[MOST_CORES]; /* at this halt */
    int32_t last_tid;                       /* of its last sample */
    int32_t idle_tid;
    bool owes_sleep; /* the probe has taken time that no sample stands for yet */
    bool has_idled, has_slept, has_slept_outside_idle;
    uint64_t idle_task_samples, idle_task_interrupts;
};

/* What a halt found on a core. */
struct core_state {
    unsigned core;
    int32_t tid;
    const struct unwind_regs *regs;
    const struct task_stack *stack;
    bool sleeps, is_idle;
};

/* The account of the host's time, which all samples share. */
enum { COMMON_ACCOUNT = 0 };

/* For a halted target. */
void timekeeper_start(struct timekeeper *keeper, unsigned cores);
/* Leaves the server as it was. */
void timekeeper_fini(struct timekeeper *keeper);

/* Tells that the target has run for so long more, by the host's clock. */
void timekeeper_add_run(struct timekeeper *keeper, int64_t run_ns);

/* Gives the account that will weigh a sample of the core. False if none can, so that the sample is
 * to be left out. */
bool timekeeper_see_core(struct timekeeper *keeper, const struct core_state *state,
                         uint64_t *account);

/* Call it when the cores of a halt have been seen. */
void timekeeper_end_halt(struct timekeeper *keeper);

/* While `switches` is on: reads the clock of the halted target, and passes a switch that it has
 * stopped at. That may turn `switches` off. */
void timekeeper_read_switches(struct timekeeper *keeper);

/* Call it last in a halt, since it may let the target run on for a while. */
void timekeeper_probe_wakes(struct timekeeper *keeper);

/* Gives the new samples their weights, and says in the profile how good they are. When it ends,
 * time that no sample stands for enters it too, under `event`. */
void timekeeper_settle(struct timekeeper *keeper, struct recording *recording, event_id event,
                       int64_t now_ns, bool ends_profile);

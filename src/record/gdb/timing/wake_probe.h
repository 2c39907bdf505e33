/*
 * Measures for how much of its time a task that sleeps is awake, as the idle task is in its
 * interrupts. Samples cannot tell: on a busy host, QEMU serves a request to halt once its core
 * sleeps again, and so after the interrupt.
 *
 * A step takes the sleeping core to its wake, and a breakpoint stops it at its next wfi. Each such
 * stop makes QEMU translate all code again, so only short windows are probed.
 */
#pragma once

#include "record/gdb/timing/switch_timer.h"

/* Set the first member; the rest start as zeros. */
struct wake_probe {
    struct switch_timer *timer;

    uint64_t sleeper, sleep_pc; /* the task that was last seen asleep, and where */
    int64_t due_ns;             /* of the next window, on the timer's clock */
    struct probe_window {
        unsigned runs;
        int64_t start_ns, probed_ns;
    } window;
    int64_t probed_ns, awake_ns; /* of the sleeper's time, in all windows */
    int64_t longest_wake_ns, second_wake_ns;
};

void wake_probe_see_sleep(struct wake_probe *probe, uint64_t pc);

/* For a halted target. In a window, lets the sleeper run through one wake or up to a task switch,
 * and returns true: then read the timer, and call this again. */
bool wake_probe_run(struct wake_probe *probe);

/*
 * Detects QEMU's -icount sleep=off, which no command reports. QEMU takes a core that stops after a
 * step to be asleep. With sleep=off it then moves the target's clock to the next timer's deadline.
 * With sleep on it adds only host time that has passed, and the step's one instruction, at most
 * 1024 ns, is shorter than the host's own work for a step. So only with sleep=off can the target's
 * clock gain on the host's during a step, however slow or busy the host is.
 *
 * A probe misses if no timer is set, or if the deadline is near, since QEMU reports whole
 * milliseconds. So it is repeated: often at first, and then seldom.
 */
#pragma once

#include "record/gdb/image/memory_map.h"
#include "record/gdb/remote/server.h"
#include "record/gdb/remote/target_xml.h"

/* Set the first three members; the rest start as zeros. */
struct sleep_probe {
    struct gdb_server *server;
    struct target_xml *description;
    const struct memory_map *image;

    unsigned awake_halts; /* of the first core, since the last probe; the caller counts them */
    unsigned probes;
    bool cannot_step;
};

/* For a halted target. If a probe is due, steps the first core by up to two instructions. True if
 * that proves sleep=off. */
bool sleep_probe_finds_sleep_off(struct sleep_probe *probe);

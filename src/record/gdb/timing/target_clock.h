/* The clock of a target in QEMU with -icount: RISC-V's mcycle, or a Cortex-M's SysTick. Cortex-R
 * and Cortex-A have none that QEMU's server offers. */
#pragma once

#include "record/gdb/remote/target_registers.h"
#include "record/gdb/rtos/rtos.h"

/* Set the first four members; the rest start as zeros. */
struct target_clock {
    struct rsp_client *client;
    const struct target_xml *description;
    const struct rtos *rtos;
    struct target_ram *ram;

    double ns_per_count; /* 0 if there is no clock */
    bool has_reading, has_advanced;
    bool wraps;                      /* it is SysTick, and no kernel counts its periods */
    uint32_t count;                  /* at the last reading */
    uint32_t periods, period_counts; /* of SysTick: at that reading, and in each */
    uint32_t period_start;           /* the count at which that period began */
    uint32_t counted;                /* what the kernel had counted at that reading */
    bool has_just_woken; /* set it for a reading at which a handler may have only just begun */
};

/* These need a halted target. Without the first, there is no clock. */
void target_clock_init(struct target_clock *clock);

/* Gives the time since the last reading. Of a clock that wraps, that is the possible value nearest
 * to `expected_ns`. False, with a time of 0, if either reading failed. */
bool target_clock_read(struct target_clock *clock, double expected_ns, int64_t *advance_ns);

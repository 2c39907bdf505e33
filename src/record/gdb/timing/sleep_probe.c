#include "record/gdb/timing/sleep_probe.h"

#include "record/gdb/remote/target_registers.h"
#include "record/gdb/timing/qemu.h"

enum { EARLY_PROBES = 32, HALTS_AN_EARLY_PROBE = 4, HALTS_A_LATE_PROBE = 256 };

/* A step in a sleep, or into one, may never end. */
static bool keeps_working(const struct sleep_probe *probe)
{
    struct unwind_regs regs;
    if (!gdb_server_select_core(probe->server, 0) ||
        !registers_read(probe->description, probe->server->client, true, &regs))
        return false;
    uint64_t pc = unwind_regs_pc(&regs) & ~UINT64_C(1);
    for (unsigned size = 0; size <= 4; size += 2)
        if (memory_map_sleeps_before(probe->image, pc + size))
            return false;
    return true;
}

static bool step(struct sleep_probe *probe, bool holds_clock)
{
    if (!keeps_working(probe))
        return false;
    probe->cannot_step = !qemu_step_first_core(probe->server->client, holds_clock);
    return !probe->cannot_step;
}

bool sleep_probe_finds_sleep_off(struct sleep_probe *probe)
{
    unsigned interval = probe->probes < EARLY_PROBES ? HALTS_AN_EARLY_PROBE : HALTS_A_LATE_PROBE;
    if (probe->cannot_step || probe->awake_halts < interval)
        return false;
    probe->awake_halts = 0;
    probe->probes++;
    /* The first step adds the host time that an earlier sleep or stop still owes to the clock. */
    struct rsp_client *client = probe->server->client;
    int64_t before_ms, after_ms;
    return step(probe, true) && qemu_read_clock_lag(client, &before_ms) && step(probe, false) &&
           qemu_read_clock_lag(client, &after_ms) && after_ms < before_ms;
}

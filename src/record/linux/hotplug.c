#include "record/linux/hotplug.h"

#include <errno.h>

#include "base/clock.h"

static struct cpu_witness open_witness(const struct sampler *sampler, int cpu)
{
    struct perf_event_attr attr = event_plan_placeholder(&sampler->plan);
    attr.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED;
    attr.disabled = 0;
    return (struct cpu_witness){.fd = event_open(&attr, -1, cpu, 0)};
}

bool hotplug_init(struct hotplug *hotplug, struct sampler *sampler, int64_t every_ns)
{
    const struct rings *rings = &sampler->rings;
    *hotplug = (struct hotplug){
        .sampler = sampler, .every_ns = every_ns, .checked_ns = clock_monotonic_ns()};
    if (sampler->scope == SAMPLE_THREADS && !rings->program)
        return true;
    if (!vector_reserve(&hotplug->witnesses, rings->cpus.count))
        return false;
    for (size_t i = 0; i < rings->cpus.count; i++) {
        const struct cpu_rings *cpu = &rings->cpus.items[i];
        struct cpu_witness witness =
            cpu->was_offline ? (struct cpu_witness){.fd = -1} : open_witness(sampler, cpu->cpu);
        if (witness.fd < 0 && !cpu->was_offline && errno != ENODEV)
            return false;
        hotplug->witnesses.items[hotplug->witnesses.count++] = witness;
    }
    return true;
}

void hotplug_fini(struct hotplug *hotplug)
{
    for (size_t i = 0; i < hotplug->witnesses.count; i++)
        fd_close(&hotplug->witnesses.items[i].fd);
    vector_fini(&hotplug->witnesses);
}

static bool has_advanced(struct cpu_witness *witness)
{
    struct {
        uint64_t count, enabled_ns;
    } reading;
    if (witness->fd < 0 || read(witness->fd, &reading, sizeof reading) != sizeof reading ||
        reading.enabled_ns == witness->enabled_ns)
        return false;
    witness->enabled_ns = reading.enabled_ns;
    return true;
}

static bool revive(struct sampler *sampler, struct cpu_rings *cpu, struct cpu_witness *witness)
{
    fd_close(&witness->fd);
    *witness = open_witness(sampler, cpu->cpu);
    if (witness->fd >= 0 && !sampler_revive_cpu(sampler, cpu))
        fd_close(&witness->fd);
    return witness->fd >= 0;
}

bool hotplug_revive_cpus(struct hotplug *hotplug, int64_t now_ns)
{
    if (now_ns - hotplug->checked_ns < hotplug->every_ns)
        return false;
    hotplug->checked_ns = now_ns;
    bool revived = false;
    for (size_t i = 0; i < hotplug->witnesses.count; i++) {
        struct cpu_witness *witness = &hotplug->witnesses.items[i];
        if (!has_advanced(witness))
            revived |= revive(hotplug->sampler, &hotplug->sampler->rings.cpus.items[i], witness);
    }
    return revived;
}

#include "record/linux/events/cpu_hotplug.h"

#include <errno.h>

#include "os/clock.h"

static struct cpu_watchdog open_watchdog(const struct evlist *evlist, int cpu)
{
    struct perf_event_attr attr = evsel_placeholder(evlist->evsels);
    attr.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED;
    attr.disabled = 0;
    return (struct cpu_watchdog){.fd = event_open(&attr, -1, cpu, 0)};
}

bool cpu_hotplug_init(struct cpu_hotplug *hotplug, struct evlist *evlist, int64_t every_ns)
{
    const struct ring_set *rings = &evlist->rings;
    *hotplug = (struct cpu_hotplug){
        .evlist = evlist, .every_ns = every_ns, .checked_ns = clock_monotonic_ns()};
    if (evlist->scope == SAMPLE_THREADS && !rings->program)
        return true;
    if (!vector_reserve(&hotplug->watchdogs, rings->cpus.count))
        return false;
    for (size_t i = 0; i < rings->cpus.count; i++) {
        const struct cpu_rings *cpu = &rings->cpus.items[i];
        struct cpu_watchdog watchdog =
            cpu->was_offline ? (struct cpu_watchdog){.fd = -1} : open_watchdog(evlist, cpu->cpu);
        if (watchdog.fd < 0 && !cpu->was_offline && errno != ENODEV)
            return false;
        hotplug->watchdogs.items[hotplug->watchdogs.count++] = watchdog;
    }
    return true;
}

void cpu_hotplug_fini(struct cpu_hotplug *hotplug)
{
    for (size_t i = 0; i < hotplug->watchdogs.count; i++)
        fd_close(&hotplug->watchdogs.items[i].fd);
    vector_fini(&hotplug->watchdogs);
}

static bool has_advanced(struct cpu_watchdog *watchdog)
{
    struct {
        uint64_t count, enabled_ns;
    } reading;
    if (watchdog->fd < 0 || read(watchdog->fd, &reading, sizeof reading) != sizeof reading ||
        reading.enabled_ns == watchdog->enabled_ns)
        return false;
    watchdog->enabled_ns = reading.enabled_ns;
    return true;
}

static bool revive(struct evlist *evlist, struct cpu_rings *cpu, struct cpu_watchdog *watchdog)
{
    fd_close(&watchdog->fd);
    *watchdog = open_watchdog(evlist, cpu->cpu);
    if (watchdog->fd >= 0 && !evlist_revive_cpu(evlist, cpu))
        fd_close(&watchdog->fd);
    return watchdog->fd >= 0;
}

bool cpu_hotplug_revive_cpus(struct cpu_hotplug *hotplug, int64_t now_ns)
{
    if (now_ns - hotplug->checked_ns < hotplug->every_ns)
        return false;
    hotplug->checked_ns = now_ns;
    bool revived = false;
    for (size_t i = 0; i < hotplug->watchdogs.count; i++) {
        struct cpu_watchdog *watchdog = &hotplug->watchdogs.items[i];
        if (!has_advanced(watchdog))
            revived |= revive(hotplug->evlist, &hotplug->evlist->rings.cpus.items[i], watchdog);
    }
    return revived;
}

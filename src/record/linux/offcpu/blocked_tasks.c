#include "record/linux/offcpu/blocked_tasks.h"

#include <errno.h>

static bool pass(struct blocked_tasks *sweeper, enum wait_pass which)
{
    sweeper->config.pass = which;
    return offcpu_bpf_pass(sweeper->tracer, &sweeper->config, &sweeper->output);
}

static bool choose_scope(struct blocked_tasks *sweeper, const struct evlist *evlist,
                         const struct target *target)
{
    if (evlist->scope != SAMPLE_CPUS) {
        for (size_t i = 0; i < target->pidfds.count; i++)
            if (!offcpu_bpf_mark(sweeper->tracer, target->pidfds.items[i]) && errno != ENOENT)
                return false;
    } else {
        sweeper->config.scope = target->cgroup_id ? SCOPE_CGROUP : SCOPE_EVERYTHING;
        sweeper->config.cgroup_id = target->cgroup_id;
    }
    return true;
}

bool blocked_tasks_init(struct blocked_tasks *sweeper, const struct offcpu_bpf *tracer,
                        struct offcpu_account *account, const struct evlist *evlist,
                        const struct target *target)
{
    sweeper->tracer = tracer;
    sweeper->account = account;
    sweeper->config =
        (struct offcpu_config){.period_ns = account->period_ns, .until_ns = target->start_ns};
    return choose_scope(sweeper, evlist, target) && pass(sweeper, PASS_SNAPSHOT);
}

static void free_stacks(struct map *stacks)
{
    for (struct map_entry *entry = NULL; (entry = map_next(stacks, entry));) {
        if (entry->pointer)
            offcpu_stack_fini(entry->pointer);
        free(entry->pointer);
    }
    map_fini(stacks);
}

void blocked_tasks_fini(struct blocked_tasks *sweeper)
{
    free_stacks(&sweeper->stacks);
    buffer_fini(&sweeper->output);
}

static bool walk_snapshots(struct blocked_tasks *sweeper)
{
    const struct wait_report *reports = (const void *)sweeper->output.bytes;
    for (size_t i = 0; i < sweeper->output.size / sizeof *reports; i++) {
        struct map_entry *entry = map_put(&sweeper->stacks, (uint32_t)reports[i].time.tid);
        if (entry && !entry->pointer)
            entry->pointer = calloc(1, sizeof(struct offcpu_stack));
        if (!entry || !entry->pointer)
            return false;
        offcpu_stack_walk_report(entry->pointer, sweeper->account, &reports[i]);
    }
    return true;
}

/* Keeps only the stacks of the waits that go on. */
static bool enter_committed(struct blocked_tasks *sweeper)
{
    const struct wait_time *times = (const void *)sweeper->output.bytes;
    struct map kept = {0};
    bool ok = true;
    for (size_t i = 0; ok && i < sweeper->output.size / sizeof *times; i++) {
        struct map_entry *known = map_find(&sweeper->stacks, (uint32_t)times[i].tid);
        struct offcpu_stack *stack = known ? known->pointer : NULL;
        offcpu_account_enter(sweeper->account, &times[i],
                             stack ? stack : &(struct offcpu_stack){0});
        struct map_entry *entry = stack ? map_put(&kept, known->key) : NULL;
        if (entry)
            entry->pointer = TAKE(known->pointer);
        ok = entry || !stack;
    }
    free_stacks(&sweeper->stacks);
    sweeper->stacks = kept;
    return ok;
}

bool blocked_tasks_walk(struct blocked_tasks *sweeper, int64_t begun_by_ns, int64_t until_ns)
{
    sweeper->config.begun_by_ns = begun_by_ns;
    sweeper->config.until_ns = until_ns;
    return pass(sweeper, PASS_SNAPSHOT) && walk_snapshots(sweeper);
}

bool blocked_tasks_sweep(struct blocked_tasks *sweeper, int64_t begun_by_ns, int64_t until_ns)
{
    return blocked_tasks_walk(sweeper, begun_by_ns, until_ns) && pass(sweeper, PASS_COMMIT) &&
           enter_committed(sweeper);
}

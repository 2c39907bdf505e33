#include "record/linux/offcpu/blocked_tasks.h"

#include <errno.h>
#include <sys/stat.h>

static bool pass(struct wait_sweeper *sweeper, enum wait_pass which)
{
    sweeper->config.pass = which;
    return wait_tracer_pass(sweeper->tracer, &sweeper->config, &sweeper->output);
}

static bool choose_scope(struct wait_sweeper *sweeper, const struct sampler *sampler,
                         const struct target *target)
{
    struct stat folder;
    if (sampler->scope != SAMPLE_CPUS) {
        for (size_t i = 0; i < target->pidfds.count; i++)
            if (!wait_tracer_mark(sweeper->tracer, target->pidfds.items[i]) && errno != ENOENT)
                return false;
    } else if (sampler->cgroup_fd < 0) {
        sweeper->config.scope = SCOPE_EVERYTHING;
    } else if (fstat(sampler->cgroup_fd, &folder) == 0) {
        sweeper->config.scope = SCOPE_CGROUP;
        sweeper->config.cgroup_id = folder.st_ino;
    } else {
        return false;
    }
    return true;
}

bool wait_sweeper_init(struct wait_sweeper *sweeper, const struct wait_tracer *tracer,
                       struct offcpu_account *account, const struct sampler *sampler,
                       const struct target *target)
{
    sweeper->tracer = tracer;
    sweeper->account = account;
    sweeper->config =
        (struct offcpu_config){.period_ns = account->period_ns, .until_ns = target->start_ns};
    return choose_scope(sweeper, sampler, target) && pass(sweeper, PASS_SHOW);
}

static void free_stacks(struct map *stacks)
{
    for (struct map_entry *entry = NULL; (entry = map_next(stacks, entry));) {
        if (entry->pointer)
            wait_stack_fini(entry->pointer);
        free(entry->pointer);
    }
    map_fini(stacks);
}

void wait_sweeper_fini(struct wait_sweeper *sweeper)
{
    free_stacks(&sweeper->stacks);
    buffer_fini(&sweeper->output);
}

static bool walk_shown(struct wait_sweeper *sweeper)
{
    const struct wait_report *reports = (const void *)sweeper->output.bytes;
    for (size_t i = 0; i < sweeper->output.size / sizeof *reports; i++) {
        struct map_entry *entry = map_put(&sweeper->stacks, (uint32_t)reports[i].time.tid);
        if (entry && !entry->pointer)
            entry->pointer = calloc(1, sizeof(struct wait_stack));
        if (!entry || !entry->pointer)
            return false;
        wait_stack_walk_report(entry->pointer, sweeper->account, &reports[i]);
    }
    return true;
}

/* Keeps only the stacks of the waits that go on. */
static bool enter_claimed(struct wait_sweeper *sweeper)
{
    const struct wait_time *times = (const void *)sweeper->output.bytes;
    struct map kept = {0};
    bool ok = true;
    for (size_t i = 0; ok && i < sweeper->output.size / sizeof *times; i++) {
        struct map_entry *known = map_find(&sweeper->stacks, (uint32_t)times[i].tid);
        struct wait_stack *stack = known ? known->pointer : NULL;
        offcpu_account_enter(sweeper->account, &times[i], stack ? stack : &(struct wait_stack){0});
        struct map_entry *entry = stack ? map_put(&kept, known->key) : NULL;
        if (entry)
            entry->pointer = TAKE(known->pointer);
        ok = entry || !stack;
    }
    free_stacks(&sweeper->stacks);
    sweeper->stacks = kept;
    return ok;
}

bool wait_sweeper_sweep(struct wait_sweeper *sweeper, int64_t begun_by_ns, int64_t until_ns)
{
    sweeper->config.begun_by_ns = begun_by_ns;
    sweeper->config.until_ns = until_ns;
    return pass(sweeper, PASS_SHOW) && walk_shown(sweeper) && pass(sweeper, PASS_CLAIM) &&
           enter_claimed(sweeper);
}

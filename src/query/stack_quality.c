#include "query/stack_quality.h"

#include "query/stacks.h"
#include "query/tally.h"

/* Of a stack's physical frames, without pseudo-frames. */
struct stack_shape {
    uint32_t depth;
    module_id outermost, innermost;
};

/* By stack. NULL when memory runs out. */
static struct stack_shape *find_shapes(const struct profile *profile)
{
    struct stack_shape *all = array_new(profile->stacks.count, sizeof *all);
    for (stack_id id = 1; all && id < profile->stacks.count; id++) {
        struct stack_shape caller = all[profile->stacks.items[id].caller];
        const struct location *location = stack_location(profile, id);
        bool real = location->kind != CODE_MARKER;
        all[id] =
            (struct stack_shape){.depth = caller.depth + real,
                                 .outermost = caller.depth ? caller.outermost : location->module,
                                 .innermost = real ? location->module : caller.innermost};
    }
    return all;
}

static void add_group(struct quality *quality, const struct group *group, struct stack_shape stack)
{
    struct group_key key = group->key;
    struct process_quality *process = &quality->processes.items[key.process];
    process->process = key.process;
    process->deepest = MAX(process->deepest, stack.depth);
    walk_counts_add(&process->walks, key.end, key.guessed, group->cost.count);
    walk_counts_add(&quality->walks, key.end, key.guessed, group->cost.count);
    quality->modules.items[stack.innermost].self += group->cost.count;
    if (key.end == WALK_BROKEN)
        quality->modules.items[stack.outermost].broken += group->cost.count;
}

static void charge_module(struct tally *tally, const struct profile *profile, stack_id stack,
                          void *context)
{
    (void)context;
    module_id module = stack_location(profile, stack)->module;
    if (module)
        tally_charge(tally, tally_intern(tally, (struct tally_row){{.low = module}}), false);
}

static int compare_processes(const void *left, const void *right)
{
    const struct process_quality *a = left;
    const struct process_quality *b = right;
    return a->walks.samples != b->walks.samples ? COMPARE(b->walks.samples, a->walks.samples)
                                                : COMPARE(a->process, b->process);
}

static int compare_modules(const void *left, const void *right)
{
    const struct module_quality *a = left;
    const struct module_quality *b = right;
    if (a->self != b->self)
        return COMPARE(b->self, a->self);
    return a->total != b->total ? COMPARE(b->total, a->total) : COMPARE(a->module, b->module);
}

static void drop_unsampled(struct quality *quality)
{
    vector_sort(&quality->processes, compare_processes);
    while (quality->processes.count &&
           !quality->processes.items[quality->processes.count - 1].walks.samples)
        quality->processes.count--;

    size_t kept = 0;
    for (size_t id = 0; id < quality->modules.count; id++) {
        struct module_quality row = quality->modules.items[id];
        row.module = (module_id)id;
        if (row.total || row.broken)
            quality->modules.items[kept++] = row;
    }
    quality->modules.count = kept;
    vector_sort(&quality->modules, compare_modules);
}

bool quality_init(struct quality *quality, const struct profile *profile, struct error *err)
{
    SCOPED(groups) groups = {BY_PROCESS | BY_STACK | BY_WALK};
    SCOPED(tally) modules = {0};
    if (!groups_add(&groups, profile, err) ||
        !tally_stacks(&modules, profile, &groups, charge_module, NULL, err))
        return false;
    AUTO_FREE struct stack_shape *shapes = find_shapes(profile);
    if (!shapes || !vector_resize(&quality->processes, profile->processes.count) ||
        !vector_resize(&quality->modules, profile->modules.count))
        return fail_memory(err);
    quality->losses = profile_loss_totals(profile);
    for (size_t i = 0; i < groups.rows.count; i++)
        add_group(quality, &groups.rows.items[i], shapes[groups.rows.items[i].key.stack]);
    for (size_t i = 0; i < modules.rows.count; i++)
        quality->modules.items[modules.rows.items[i].key.low].total =
            modules.rows.items[i].total.count;
    drop_unsampled(quality);
    return true;
}

void quality_fini(struct quality *quality)
{
    vector_fini(&quality->processes);
    vector_fini(&quality->modules);
}

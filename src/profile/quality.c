#include "profile/quality.h"

#include "base/numbers.h"
#include "base/quantity.h"

void walk_counts_add(struct walk_counts *counts, const struct samples *samples, size_t row)
{
    counts->samples += samples->count[row];
    counts->ends[walk_end_if_known(samples->status[row].end)] += samples->count[row];
    counts->guessed += samples->status[row].guessed ? samples->count[row] : 0;
}

static struct quantity share(const struct walk_counts *counts, uint64_t part)
{
    return quantity_share((double)part, (double)walk_counts_whole(counts));
}

void walk_counts_describe(const struct walk_counts *counts, struct buffer *text)
{
    const uint64_t *ends = counts->ends;
    if (ends[WALK_UNKNOWN] && ends[WALK_UNKNOWN] == walk_counts_whole(counts)) {
        buffer_put_text(text, "not known whether they are whole");
    } else {
        buffer_printf(
            text, "%s complete, %s truncated, %s broken", share(counts, ends[WALK_COMPLETE]).text,
            share(counts, ends[WALK_TRUNCATED]).text, share(counts, ends[WALK_BROKEN]).text);
        if (ends[WALK_UNKNOWN])
            buffer_printf(text, ", %s unknown", share(counts, ends[WALK_UNKNOWN]).text);
    }
    if (counts->guessed)
        buffer_printf(text, "; %s with guessed frames", share(counts, counts->guessed).text);
    if (ends[WALK_KERNEL_ONLY])
        buffer_printf(text, "; %s kernel only",
                      quantity_count((int64_t)ends[WALK_KERNEL_ONLY]).text);
}

struct loss_totals profile_loss_totals(const struct profile *profile)
{
    int64_t lost = 0;
    int64_t throttled_ns = 0;
    for (size_t i = 0; i < profile->losses.count; i++) {
        const struct loss *loss = &profile->losses.items[i];
        lost = add_saturating(lost, (int64_t)MIN(loss->count, INT64_MAX));
        if (loss->kind == LOSS_THROTTLED)
            throttled_ns = add_saturating(throttled_ns, loss->duration_ns);
    }
    return (struct loss_totals){(uint64_t)lost, throttled_ns};
}

const struct module *profile_first_missing_module(const struct profile *profile)
{
    for (size_t id = 1; id < profile->modules.count; id++)
        if (module_is_missing(&profile->modules.items[id]))
            return &profile->modules.items[id];
    return NULL;
}

/* What is known of each stack, found in passes over the table instead of a walk for each sample. */
struct stack_facts {
    uint64_t self, below; /* samples of this stack; of it and all that it leads to */
    uint32_t depth;
    module_id outermost, innermost;
    stack_id first_callee, next_sibling;
};

static const struct location *location_of(const struct profile *profile, size_t stack)
{
    return &profile->locations.items[profile->stacks.items[stack].location];
}

static void trace_lineage(struct stack_facts *facts, const struct profile *profile)
{
    for (size_t id = 1; id < profile->stacks.count; id++) {
        struct stack_facts *caller = &facts[profile->stacks.items[id].caller];
        const struct location *location = location_of(profile, id);
        bool real = location->kind != CODE_MARKER;
        facts[id].depth = caller->depth + real;
        facts[id].outermost = caller->depth ? caller->outermost : location->module;
        facts[id].innermost = real ? location->module : caller->innermost;
        facts[id].next_sibling = caller->first_callee;
        caller->first_callee = (stack_id)id;
    }
}

static void count_samples(struct quality *quality, struct stack_facts *facts,
                          const struct profile *profile)
{
    const struct samples *samples = &profile->samples;
    for (size_t row = 0; row < samples->rows; row++) {
        if (!profile_shows_sample(profile, row))
            continue;
        struct stack_facts *stack = &facts[samples->stack[row]];
        process_id id = profile->threads.items[samples->thread[row]].process;
        struct process_quality *process = &quality->processes.items[id];
        process->process = id;
        process->deepest = MAX(process->deepest, stack->depth);
        walk_counts_add(&process->walks, samples, row);
        walk_counts_add(&quality->walks, samples, row);
        stack->self += samples->count[row];
        if (samples->status[row].end == WALK_BROKEN)
            quality->modules.items[stack->outermost].broken += samples->count[row];
    }
    for (size_t id = profile->stacks.count - 1; id; id--) {
        facts[id].below += facts[id].self;
        facts[profile->stacks.items[id].caller].below += facts[id].below;
        quality->modules.items[facts[id].innermost].self += facts[id].self;
    }
}

/* Depth first; a module's total grows only at its outermost frame on a path. */
static void count_module_totals(struct quality *quality, const struct stack_facts *facts,
                                uint32_t *frames_on_path, const struct profile *profile)
{
    for (stack_id id = facts[0].first_callee; id;) {
        module_id module = location_of(profile, id)->module;
        if (!frames_on_path[module]++ && module)
            quality->modules.items[module].total += facts[id].below;
        stack_id next = facts[id].first_callee;
        for (; !next && id; id = profile->stacks.items[id].caller) {
            frames_on_path[location_of(profile, id)->module]--;
            next = facts[id].next_sibling;
        }
        id = next;
    }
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

static void keep_the_sampled(struct quality *quality)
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
    AUTO_FREE struct stack_facts *facts = array_new(profile->stacks.count, sizeof *facts);
    AUTO_FREE uint32_t *frames_on_path = array_new(profile->modules.count, sizeof(uint32_t));
    if (!facts || !frames_on_path ||
        !vector_resize(&quality->processes, profile->processes.count) ||
        !vector_resize(&quality->modules, profile->modules.count))
        return fail_memory(err);
    quality->losses = profile_loss_totals(profile);
    trace_lineage(facts, profile);
    count_samples(quality, facts, profile);
    count_module_totals(quality, facts, frames_on_path, profile);
    keep_the_sampled(quality);
    return true;
}

void quality_fini(struct quality *quality)
{
    vector_fini(&quality->processes);
    vector_fini(&quality->modules);
}

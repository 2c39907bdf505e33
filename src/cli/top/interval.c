#include "cli/top/interval.h"

#include <string.h>

#include "analysis/offcpu/wait_sites.h"
#include "cli/print_costs.h"
#include "query/sums.h"
#include "symbolize/short_names.h"

struct reader {
    struct aggregate *aggregate;
    const struct profile *profile;
    bool by_thread;
    struct labeller labeller;
    struct stack_sums sums;
    struct stack_steps steps;
    subject_id *functions; /* by function_id; 0 until it is met */
};

static void reader_fini(struct reader *reader)
{
    labeller_fini(&reader->labeller);
    stack_sums_fini(&reader->sums);
    stack_steps_fini(&reader->steps);
    free(reader->functions);
}

static subject_id function_of(struct reader *reader, struct stack_step step)
{
    const struct profile *profile = reader->profile;
    function_id id = profile->frames.items[step.frame].function;
    if (reader->functions[id])
        return reader->functions[id];
    const struct function *function = &profile->functions.items[id];
    const string_id identity[] = {function->linkage_name, function->file,
                                  profile->modules.items[function->module].path};
    uint64_t key = function->variant;
    for (size_t i = 0; i < COUNT_OF(identity); i++) {
        const char *text = profile_text(profile, identity[i]);
        key = hash_mix(key, hash_bytes(text, strlen(text)));
    }
    const struct function_facts facts = figures_function_facts(profile, id);
    const struct subject subject = {
        .key = key | 1,
        .name = facts.name,
        .label = labeller_name(&reader->labeller, id),
        .module = facts.module,
        .linkage_name = facts.linkage_name,
        .file = facts.file,
        .line = facts.line,
        .kind = profile->locations.items[step.location].kind,
    };
    return reader->functions[id] = aggregate_intern(reader->aggregate, &subject);
}

static subject_id owner_of(struct reader *reader, uint32_t id)
{
    const struct profile *profile = reader->profile;
    const struct thread thread =
        reader->by_thread ? profile->threads.items[id] : (struct thread){.process = id};
    const struct process *process = &profile->processes.items[thread.process];
    string_id name = thread.name ? thread.name : process->name;
    const struct subject subject = subject_of_process(
        name ? profile_text(profile, name) : "[unknown]", process->pid, thread.tid);
    return aggregate_intern(reader->aggregate, &subject);
}

static void read_stack(struct reader *reader, const struct stack_sum *sum, uint32_t number)
{
    const struct cost cost = {sum->weight, sum->count};
    const struct cost none = {0};
    struct aggregate *aggregate = reader->aggregate;
    subject_id process = owner_of(reader, sum->owner);
    aggregate_charge(aggregate, (struct aggregate_entry){process, 0, 0, number, cost, cost});
    aggregate->failed |= !stack_steps_read(&reader->steps, reader->profile, sum->stack);
    size_t own = wait_site_step(reader->profile, &reader->steps);
    subject_id callee = 0;
    for (size_t i = 0; i < reader->steps.rows.count && !aggregate->failed; i++) {
        subject_id function = function_of(reader, reader->steps.rows.items[i]);
        aggregate_charge(aggregate, (struct aggregate_entry){process, 0, function, number,
                                                             i == own ? cost : none, cost});
        if (callee)
            aggregate_charge(
                aggregate, (struct aggregate_entry){process, function, callee, number, none, cost});
        callee = function;
    }
}

static void read_samples(struct aggregate *aggregate, const struct profile *profile, bool by_thread)
{
    SCOPED(reader) reader = {
        .aggregate = aggregate,
        .profile = profile,
        .by_thread = by_thread,
        .labeller = {.profile = profile},
        .functions = array_new(profile->functions.count, sizeof(subject_id)),
    };
    enum sum_key key = by_thread ? SUM_BY_THREAD_AND_STACK : SUM_BY_PROCESS_AND_STACK;
    aggregate->failed = !reader.functions || !stack_sums_init(&reader.sums, profile, key, NULL);
    for (size_t i = 0; i < reader.sums.rows.count && !aggregate->failed; i++)
        read_stack(&reader, &reader.sums.rows.items[i], (uint32_t)i + 1);
    aggregate->totals.whole = (struct cost){reader.sums.weight, reader.sums.count};
}

bool interval_read(struct aggregate *interval, struct profile *profile,
                   const struct interval_options *options, struct error *err)
{
    for (size_t row = 0; row < profile->samples.rows; row++)
        walk_counts_add(&interval->totals.walks, &profile->samples, row);
    interval->totals.losses = profile_loss_totals(profile);
    interval->totals.wall_start_ns = profile->wall_start_ns;
    interval->totals.duration_ns = profile->duration_ns;
    /* No warnings: what matches nothing now may match in the next interval. */
    if ((!options->full_names && !profile_shorten_names(profile, err)) ||
        !profile_select(profile, &options->selection, NULL, err))
        return false;
    read_samples(interval, profile, options->by_thread);
    return !interval->failed || fail_memory(err);
}

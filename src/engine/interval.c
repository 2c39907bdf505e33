#include "engine/interval.h"

#include <string.h>

#include "analysis/offcpu/wait_place.h"
#include "query/function_names.h"

struct reader {
    struct aggregate *aggregate;
    const struct profile *profile;
    struct labeller labeller;
    struct groups groups;
    struct stack_steps steps;
    subject_id *functions; /* by function_id; 0 until it is met */
};

static void reader_fini(struct reader *reader)
{
    labeller_fini(&reader->labeller);
    groups_fini(&reader->groups);
    stack_steps_fini(&reader->steps);
    free(reader->functions);
}

uint64_t interval_function_key(const struct profile *profile, function_id id)
{
    const struct function *function = &profile->functions.items[id];
    const string_id identity[] = {function->linkage_name, function->file,
                                  profile->modules.items[function->module].path};
    uint64_t key = function->variant;
    for (size_t i = 0; i < COUNT_OF(identity); i++) {
        const char *text = profile_text(profile, identity[i]);
        key = hash_mix(key, hash_bytes(text, strlen(text)));
    }
    return key | 1;
}

static subject_id function_of(struct reader *reader, struct stack_step step)
{
    const struct profile *profile = reader->profile;
    function_id id = profile->frames.items[step.frame].function;
    if (reader->functions[id])
        return reader->functions[id];
    const struct function_facts facts = function_facts_of(profile, id);
    const struct subject subject = {
        .key = interval_function_key(profile, id),
        .name = facts.name,
        .label = labeller_name_beside_place(&reader->labeller, id),
        .module = facts.module,
        .linkage_name = facts.linkage_name,
        .file = facts.file,
        .line = facts.line,
        .kind = profile->locations.items[step.location].kind,
    };
    return reader->functions[id] = aggregate_intern(reader->aggregate, &subject);
}

static subject_id owner_of(struct reader *reader, struct group_key key)
{
    const struct profile *profile = reader->profile;
    const struct thread thread = profile->threads.items[key.thread];
    const struct process *process = &profile->processes.items[key.process];
    string_id name = thread.name ? thread.name : process->name;
    const struct subject subject = subject_of_process(
        name ? profile_text(profile, name) : "[unknown]", process->pid, thread.tid);
    return aggregate_intern(reader->aggregate, &subject);
}

static void charge(struct tally *entries, struct entry_key key, bool is_self)
{
    tally_charge(entries, tally_intern(entries, (struct tally_row){entry_key_pack(key)}), is_self);
}

static void read_group(struct reader *reader, const struct group *group)
{
    struct tally *entries = &reader->aggregate->entries;
    subject_id process = owner_of(reader, group->key);
    tally_begin_group(entries, group->cost);
    charge(entries, (struct entry_key){process}, true);
    entries->failed |= !stack_steps_read(&reader->steps, reader->profile, group->key.stack);
    size_t own = wait_site_step(reader->profile, &reader->steps);
    subject_id callee = 0;
    for (size_t i = 0; i < reader->steps.rows.count && !entries->failed; i++) {
        subject_id function = function_of(reader, reader->steps.rows.items[i]);
        charge(entries, (struct entry_key){process, 0, function}, i == own);
        if (callee)
            charge(entries, (struct entry_key){process, function, callee}, false);
        callee = function;
    }
}

static void read_samples(struct aggregate *aggregate, const struct profile *profile, bool by_thread)
{
    SCOPED(reader) reader = {
        .aggregate = aggregate,
        .profile = profile,
        .groups = {BY_STACK | (by_thread ? BY_THREAD : BY_PROCESS)},
        .labeller = {.profile = profile},
        .functions = array_new(profile->functions.count, sizeof(subject_id)),
    };
    aggregate->entries.failed = !reader.functions || !groups_add(&reader.groups, profile, NULL);
    for (size_t i = 0; i < reader.groups.rows.count && !aggregate->entries.failed; i++)
        read_group(&reader, &reader.groups.rows.items[i]);
    aggregate->totals.whole = reader.groups.whole;
}

bool interval_read(struct aggregate *interval, struct profile *profile,
                   const struct open_options *options, bool by_thread, struct error *err)
{
    SCOPED(groups) walks = {BY_WALK | ALL_EVENTS};
    if (!groups_add(&walks, profile, err))
        return false;
    for (size_t i = 0; i < walks.rows.count; i++) {
        const struct group *group = &walks.rows.items[i];
        walk_counts_add(&interval->totals.walks, group->key.end, group->key.guessed,
                        group->cost.count);
    }
    interval->totals.losses = profile_loss_totals(profile);
    interval->totals.wall_start_ns = profile->wall_start_ns;
    interval->totals.duration_ns = profile->duration_ns;
    if (!engine_prepare(profile, options, err))
        return false;
    read_samples(interval, profile, by_thread);
    return !interval->entries.failed || fail_memory(err);
}

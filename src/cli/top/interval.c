#include "cli/top/interval.h"

#include <string.h>

#include "cli/figures.h"
#include "profile/sums.h"
#include "trace/short_names.h"

struct reader {
    struct ledger *ledger;
    const struct profile *profile;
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
    const struct subject subject = {
        .key = key | 1,
        .name = profile_function_name(profile, id),
        .label = labeller_name(&reader->labeller, id),
        .module = profile_module_name(profile, function->module),
        .kind = profile->locations.items[step.location].kind,
    };
    return reader->functions[id] = ledger_intern(reader->ledger, &subject);
}

static subject_id process_of(struct reader *reader, process_id id)
{
    const struct process *process = &reader->profile->processes.items[id];
    const char *name = process->name ? profile_text(reader->profile, process->name) : "[unknown]";
    const struct subject subject = subject_of_processes(name, process->pid, COMPANY_NONE);
    return ledger_intern(reader->ledger, &subject);
}

static void read_stack(struct reader *reader, const struct stack_sum *sum, uint32_t number)
{
    const struct cost cost = {sum->weight, sum->count};
    const struct cost none = {0};
    struct ledger *ledger = reader->ledger;
    subject_id process = process_of(reader, sum->owner);
    ledger_charge(ledger, (struct ledger_entry){process, 0, 0, number, cost, cost});
    ledger->failed |= !stack_steps_read(&reader->steps, reader->profile, sum->stack);
    subject_id callee = 0;
    for (size_t i = 0; i < reader->steps.rows.count && !ledger->failed; i++) {
        subject_id function = function_of(reader, reader->steps.rows.items[i]);
        ledger_charge(ledger,
                      (struct ledger_entry){process, 0, function, number, i ? none : cost, cost});
        if (callee)
            ledger_charge(ledger,
                          (struct ledger_entry){process, function, callee, number, none, cost});
        callee = function;
    }
}

static void read_samples(struct ledger *ledger, const struct profile *profile)
{
    SCOPED(reader) reader = {
        .ledger = ledger,
        .profile = profile,
        .labeller = {.profile = profile},
        .functions = array_new(profile->functions.count, sizeof(subject_id)),
    };
    ledger->failed = !reader.functions ||
                     !stack_sums_init(&reader.sums, profile, SUM_BY_PROCESS_AND_STACK, NULL);
    for (size_t i = 0; i < reader.sums.rows.count && !ledger->failed; i++)
        read_stack(&reader, &reader.sums.rows.items[i], (uint32_t)i + 1);
    ledger->totals.whole = (struct cost){reader.sums.weight, reader.sums.count};
}

bool interval_read(struct ledger *interval, struct profile *profile,
                   const struct selection *selection, bool full_names, struct error *err)
{
    for (size_t row = 0; row < profile->samples.rows; row++)
        walk_counts_add(&interval->totals.walks, &profile->samples, row);
    interval->totals.lost = profile_loss_totals(profile).lost;
    interval->totals.duration_ns = profile->duration_ns;
    /* No warnings: what matches nothing now may match in the next interval. */
    if ((!full_names && !profile_shorten_names(profile, err)) ||
        !profile_select(profile, selection, NULL, err))
        return false;
    read_samples(interval, profile);
    return !interval->failed || fail_memory(err);
}

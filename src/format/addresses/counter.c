#include "format/addresses/counter.h"

#include <math.h>

#include "base/quantity.h"
#include "base/text.h"
#include "format/common/import.h"

bool address_counter_init(struct address_counter *counter, struct profile *profile,
                          const struct input *input, const char *what,
                          const struct read_options *options, struct error *err)
{
    *counter = (struct address_counter){profile, options->monitor, input_name(input)};
    const char *elf = options->search.elf;
    if (!elf)
        return fail(err, "%s: %s does not say what program it is of; add --elf FILE",
                    counter->input_name, what);
    counter->binary = binary_open(elf, NULL, err);
    if (!counter->binary)
        return false;
    profile->arch = binary_facts(counter->binary)->arch;
    const struct pipeline_options setup = {.search = options->search, .monitor = options->monitor};
    counter->pipeline = pipeline_new(profile, &setup, err);
    if (!counter->pipeline)
        return false;
    pipeline_rename(counter->pipeline, ADDRESS_COUNTER_TASK, text_base_name(elf));
    return pipeline_map_image(counter->pipeline, ADDRESS_COUNTER_TASK, elf, err);
}

void address_counter_fini(struct address_counter *counter)
{
    pipeline_free(counter->pipeline);
    binary_free(counter->binary);
    map_fini(&counter->counts);
}

/* No Arm instruction lies at an odd address: that bit says "Thumb". */
static uint64_t instruction_address(const struct address_counter *counter, uint64_t address)
{
    return counter->profile->arch == ARCH_ARM ? address & ~UINT64_C(1) : address;
}

void address_counter_add(struct address_counter *counter, uint64_t address, uint64_t count)
{
    if (!count)
        return;
    struct map_entry *entry = map_put(&counter->counts, instruction_address(counter, address));
    if (entry)
        entry->number = add_saturating(entry->number, MIN(count, INT64_MAX));
    counter->failed |= !entry;
}

void address_counter_add_call(struct address_counter *counter, event_id event, uint64_t return_to,
                              uint64_t callee, int64_t weight)
{
    const uint64_t chain[] = {instruction_address(counter, callee),
                              instruction_address(counter, return_to)};
    const struct raw_sample sample = {.task = ADDRESS_COUNTER_TASK,
                                      .event = event,
                                      .cpu = CPU_UNKNOWN,
                                      .weight = weight,
                                      .callchain = chain,
                                      .callchain_length = COUNT_OF(chain)};
    pipeline_add_sample(counter->pipeline, &sample);
}

event_id address_counter_plain_event(struct address_counter *counter)
{
    return import_event(counter->profile, "samples", UNIT_COUNT,
                        (struct event){.period = 1, .shown = true});
}

struct counted_address {
    uint64_t address, count;
};

static int compare_addresses(const void *a, const void *b)
{
    const struct counted_address *first = a, *second = b;
    return COMPARE(first->address, second->address);
}

static bool add_sample(struct address_counter *counter, struct raw_sample sample, uint64_t count,
                       double weight_each, struct error *err)
{
    if (count > UINT32_MAX || (double)count * weight_each >= 0x1p63)
        return fail(err,
                    "%s: one address passes the limit of 4,294,967,295 samples; split the file",
                    counter->input_name);
    sample.count = count;
    sample.weight = llround((double)count * weight_each);
    if (count)
        pipeline_add_sample(counter->pipeline, &sample);
    return true;
}

/* These formats hold no build ID, so only addresses outside the code show a wrong file. */
static void warn_of_strays(const struct address_counter *counter)
{
    int64_t strays = 0, all = 0;
    for (struct map_entry *entry = NULL; (entry = map_next(&counter->counts, entry));) {
        const struct segment *segment = binary_segment_at(counter->binary, entry->key);
        strays = add_saturating(strays, segment && segment->executable ? 0 : entry->number);
        all = add_saturating(all, entry->number);
    }
    if (strays)
        monitor_warn(counter->monitor,
                     "%s: %s of the addresses lie outside the code of %s; check that they are that "
                     "build's, with no load bias",
                     counter->input_name, quantity_share(strays, all).text,
                     binary_facts(counter->binary)->path);
}

bool address_counter_finish(struct address_counter *counter, event_id event, double weight_each,
                            const struct read_options *options, struct error *err)
{
    AUTO_VECTOR(struct counted_address) rows = {0};
    for (struct map_entry *entry = NULL; (entry = map_next(&counter->counts, entry));)
        counter->failed |= !vector_push(&rows, (struct counted_address){entry->key, entry->number});
    if (counter->failed)
        return fail_memory(err);
    vector_sort(&rows, compare_addresses);

    struct raw_sample sample = {.task = ADDRESS_COUNTER_TASK, .event = event, .cpu = CPU_UNKNOWN};
    sample.labels = counter->labels_without_address;
    bool ok = add_sample(counter, sample, counter->without_address, weight_each, err);
    sample.labels = 0;
    sample.has_address = true;
    for (size_t i = 0; ok && i < rows.count; i++) {
        sample.address = rows.items[i].address;
        ok = add_sample(counter, sample, rows.items[i].count, weight_each, err);
    }
    if (!ok)
        return false;
    warn_of_strays(counter);
    return pipeline_symbolize(counter->pipeline,
                              options->no_inline ? SYMBOLIZE_FUNCTIONS : SYMBOLIZE_LINES, err) &&
           profile_check(counter->profile, err);
}

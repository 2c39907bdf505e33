#include "query/rolling/rolling_aggregate.h"

#include <errno.h>
#include <signal.h>
#include <string.h>

enum { UNCOMPACTED_ENTRIES = 20000, FEW_PROCESSES = 16 };

void aggregate_fini(struct aggregate *aggregate)
{
    vector_fini(&aggregate->subjects);
    tally_fini(&aggregate->entries);
    map_fini(&aggregate->subject_ids);
    string_pool_fini(&aggregate->strings);
    *aggregate = (struct aggregate){0};
}

static bool copy_text(const char **text, struct string_pool *strings)
{
    string_id id = 0;
    bool copied = string_pool_intern(strings, *text, strlen(*text), &id);
    *text = string_pool_text(strings, copied ? id : 0);
    return copied;
}

bool subject_copy(struct subject *to, const struct subject *from, struct string_pool *strings)
{
    struct subject copy = *from;
    if (!copy_text(&copy.name, strings) || !copy_text(&copy.label, strings) ||
        !copy_text(&copy.module, strings) || !copy_text(&copy.linkage_name, strings) ||
        !copy_text(&copy.file, strings))
        return false;
    *to = copy;
    return true;
}

struct subject subject_of_process(const char *name, int32_t pid, int32_t tid)
{
    uint64_t key = hash_mix(hash_bytes(name, strlen(name)), id_pair((uint32_t)pid, (uint32_t)tid));
    return (struct subject){key | 1, name, name, "", "", "", .pid = pid, .tid = tid};
}

static struct subject subject_of_bucket(const char *name, enum bucket bucket)
{
    struct subject subject = subject_of_process(name, 0, 0);
    subject.key = hash_mix(subject.key, bucket) | 1;
    subject.bucket = bucket;
    return subject;
}

subject_id aggregate_find(const struct aggregate *aggregate, uint64_t key)
{
    const struct map_entry *entry = map_find(&aggregate->subject_ids, key);
    return entry ? (subject_id)entry->number : 0;
}

/* A label grows in an interval that holds a namesake too, so the longest is the one to keep. */
subject_id aggregate_intern(struct aggregate *aggregate, const struct subject *subject)
{
    struct map_entry *entry = map_put(&aggregate->subject_ids, subject->key);
    if (entry && !entry->number && vector_push(&aggregate->subjects, (struct subject){0}))
        entry->number = aggregate->subjects.count;
    if (!entry || !entry->number) {
        aggregate->entries.failed = true;
        return 0;
    }
    struct subject *known = &aggregate->subjects.items[entry->number - 1];
    if (!known->key || strlen(subject->label) > strlen(known->label))
        aggregate->entries.failed |= !subject_copy(known, subject, &aggregate->strings);
    return (subject_id)entry->number;
}

/* Adding one aggregate to another. */

struct transfer {
    struct aggregate *into;
    const struct aggregate *from;
    bool joins_exited;
    bool spares_living;    /* from the two bounds below */
    int64_t least_process; /* the weight of one that keeps its own rows */
    int64_t least_entry;   /* the weight of one that is kept */
    subject_id *ids;       /* by those of `from`; 0 until it is met */
};

static bool has_exited(const struct subject *subject)
{
    return subject->pid > 0 &&
           (subject->tid > 0 ? tgkill(subject->pid, subject->tid, 0) : kill(subject->pid, 0)) !=
               0 &&
           errno == ESRCH;
}

static bool is_spared(const struct aggregate *aggregate, const struct tally_row *entry,
                      bool spares_living)
{
    return spares_living && !aggregate_subject(aggregate, entry_key_of(entry).process)->bucket;
}

static subject_id carry(struct transfer *transfer, subject_id id)
{
    if (id && !transfer->ids[id]) {
        struct subject subject = *aggregate_subject(transfer->from, id);
        if (transfer->joins_exited && has_exited(&subject))
            subject = subject_of_bucket(subject.name, BUCKET_EXITED);
        transfer->ids[id] = aggregate_intern(transfer->into, &subject);
    }
    return transfer->ids[id];
}

static void add_totals(struct aggregate_totals *sum, const struct aggregate_totals *more)
{
    cost_add(&sum->whole, more->whole);
    sum->walks.samples += more->walks.samples;
    sum->walks.guessed += more->walks.guessed;
    for (size_t end = 0; end < WALK_END_COUNT; end++)
        sum->walks.ends[end] += more->walks.ends[end];
    sum->losses.lost += more->losses.lost;
    sum->losses.throttled_ns += more->losses.throttled_ns;
    sum->wall_start_ns = sum->wall_start_ns ? sum->wall_start_ns : more->wall_start_ns;
    sum->duration_ns += more->duration_ns;
    sum->trimmed |= more->trimmed;
}

static void run_transfer(struct transfer transfer)
{
    const struct aggregate *from = transfer.from;
    const struct subject others = subject_of_bucket("[others]", BUCKET_LIGHT);
    AUTO_FREE subject_id *ids = transfer.ids = array_new(from->subjects.count + 1, sizeof *ids);
    transfer.into->entries.failed |= !ids || from->entries.failed;
    for (size_t i = 0; i < from->entries.rows.count && !transfer.into->entries.failed; i++) {
        struct tally_row entry = from->entries.rows.items[i];
        struct entry_key key = entry_key_of(&entry);
        int64_t least = key.function ? transfer.least_entry : transfer.least_process;
        bool is_light =
            entry.total.weight < least && !is_spared(from, &entry, transfer.spares_living);
        if (is_light && key.function)
            continue;
        if (is_light)
            ids[key.process] = aggregate_intern(transfer.into, &others);
        key.process = carry(&transfer, key.process);
        key.caller = carry(&transfer, key.caller);
        key.function = carry(&transfer, key.function);
        entry.key = entry_key_pack(key);
        tally_add(&transfer.into->entries, entry);
    }
    add_totals(&transfer.into->totals, &from->totals);
}

void aggregate_add(struct aggregate *into, const struct aggregate *from)
{
    run_transfer((struct transfer){into, from});
}

/* Compaction. */

static void rebuild(struct aggregate *aggregate, struct transfer transfer)
{
    SCOPED(aggregate) earlier = *aggregate;
    *aggregate = (struct aggregate){0};
    transfer.into = aggregate;
    transfer.from = &earlier;
    run_transfer(transfer);
}

static int compare_weights(const void *left, const void *right)
{
    return COMPARE(*(const int64_t *)left, *(const int64_t *)right);
}

/* Just above the median weight of the processes, or of the other entries; 0 if they are few. */
static int64_t above_median(struct aggregate *aggregate, bool spares_living, bool of_processes)
{
    AUTO_VECTOR(int64_t) weights = {0};
    for (size_t i = 0; i < aggregate->entries.rows.count; i++) {
        const struct tally_row *entry = &aggregate->entries.rows.items[i];
        if (of_processes == !entry_key_of(entry).function &&
            !is_spared(aggregate, entry, spares_living))
            aggregate->entries.failed |= !vector_push(&weights, entry->total.weight);
    }
    vector_sort(&weights, compare_weights);
    return weights.count > FEW_PROCESSES ? add_saturating(weights.items[weights.count / 2], 1) : 0;
}

/* Merges the lighter half of the processes, which keeps every function's sum right. Only when few
 * are left does it drop the lighter half of the entries. A call weighs no more than its two
 * functions, so no call outlives them. */
static void halve(struct aggregate *aggregate, bool spares_living)
{
    struct transfer transfer = {.spares_living = spares_living};
    transfer.least_process = above_median(aggregate, spares_living, true);
    transfer.least_entry =
        transfer.least_process ? 0 : above_median(aggregate, spares_living, false);
    aggregate->totals.trimmed = true;
    rebuild(aggregate, transfer);
}

static size_t count_bucket_entries(const struct aggregate *aggregate)
{
    size_t count = 0;
    for (size_t i = 0; i < aggregate->entries.rows.count; i++)
        count += !is_spared(aggregate, &aggregate->entries.rows.items[i], true);
    return count;
}

void aggregate_compact(struct aggregate *aggregate)
{
    size_t allowance = MAX(aggregate->compacted_entries / 2, UNCOMPACTED_ENTRIES);
    if (aggregate->entries.rows.count < aggregate->compacted_entries + allowance)
        return;
    rebuild(aggregate, (struct transfer){.joins_exited = true});
    while (count_bucket_entries(aggregate) > MOST_BUCKET_ENTRIES)
        halve(aggregate, true);
    while (aggregate->entries.rows.count > MOST_COMPACTED_ENTRIES)
        halve(aggregate, false);
    aggregate->compacted_entries = aggregate->entries.rows.count;
}

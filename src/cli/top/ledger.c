#include "cli/top/ledger.h"

#include <errno.h>
#include <signal.h>
#include <string.h>

enum { UNTIDIED_ENTRIES = 20000, FEW_PROCESSES = 16 };

void ledger_fini(struct ledger *ledger)
{
    vector_fini(&ledger->subjects);
    vector_fini(&ledger->entries);
    map_fini(&ledger->subject_ids);
    hash_index_fini(&ledger->entry_index);
    string_pool_fini(&ledger->strings);
    *ledger = (struct ledger){0};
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

static struct subject subject_of_company(const char *name, enum company company)
{
    struct subject subject = subject_of_process(name, 0, 0);
    subject.key = hash_mix(subject.key, company) | 1;
    subject.company = company;
    return subject;
}

subject_id ledger_find(const struct ledger *ledger, uint64_t key)
{
    const struct map_entry *entry = map_find(&ledger->subject_ids, key);
    return entry ? (subject_id)entry->number : 0;
}

/* A label grows in an interval that holds a namesake too, so the longest is the one to keep. */
subject_id ledger_intern(struct ledger *ledger, const struct subject *subject)
{
    struct map_entry *entry = map_put(&ledger->subject_ids, subject->key);
    if (entry && !entry->number && vector_push(&ledger->subjects, (struct subject){0}))
        entry->number = ledger->subjects.count;
    if (!entry || !entry->number) {
        ledger->failed = true;
        return 0;
    }
    struct subject *known = &ledger->subjects.items[entry->number - 1];
    if (!known->key || strlen(subject->label) > strlen(known->label))
        ledger->failed |= !subject_copy(known, subject, &ledger->strings);
    return (subject_id)entry->number;
}

void ledger_charge(struct ledger *ledger, struct ledger_entry more)
{
    uint64_t hash = hash_mix(hash_mix(0, more.process), id_pair(more.caller, more.function));
    struct hash_probe probe = hash_probe(&ledger->entry_index, hash);
    while (hash_probe_next(&probe)) {
        struct ledger_entry *entry = &ledger->entries.items[probe.id];
        if (entry->process != more.process || entry->caller != more.caller ||
            entry->function != more.function)
            continue;
        if (!more.latest_stack || more.latest_stack != entry->latest_stack) {
            cost_add(&entry->self, more.self);
            cost_add(&entry->total, more.total);
        }
        entry->latest_stack = more.latest_stack;
        return;
    }
    ledger->failed |=
        !vector_push(&ledger->entries, more) ||
        !hash_index_add(&ledger->entry_index, hash, (uint32_t)ledger->entries.count - 1);
}

/* Adding one ledger to another. */

struct transfer {
    struct ledger *into;
    const struct ledger *from;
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

static bool is_spared(const struct ledger *ledger, const struct ledger_entry *entry,
                      bool spares_living)
{
    return spares_living && !ledger_subject(ledger, entry->process)->company;
}

static subject_id carry(struct transfer *transfer, subject_id id)
{
    if (id && !transfer->ids[id]) {
        struct subject subject = *ledger_subject(transfer->from, id);
        if (transfer->joins_exited && has_exited(&subject))
            subject = subject_of_company(subject.name, COMPANY_EXITED);
        transfer->ids[id] = ledger_intern(transfer->into, &subject);
    }
    return transfer->ids[id];
}

static void add_totals(struct ledger_totals *sum, const struct ledger_totals *more)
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
    const struct ledger *from = transfer.from;
    const struct subject others = subject_of_company("[others]", COMPANY_LIGHT);
    AUTO_FREE subject_id *ids = transfer.ids = array_new(from->subjects.count + 1, sizeof *ids);
    transfer.into->failed |= !ids || from->failed;
    for (size_t i = 0; i < from->entries.count && !transfer.into->failed; i++) {
        struct ledger_entry entry = from->entries.items[i];
        int64_t least = entry.function ? transfer.least_entry : transfer.least_process;
        bool is_light =
            entry.total.weight < least && !is_spared(from, &entry, transfer.spares_living);
        if (is_light && entry.function)
            continue;
        if (is_light)
            ids[entry.process] = ledger_intern(transfer.into, &others);
        entry.process = carry(&transfer, entry.process);
        entry.caller = carry(&transfer, entry.caller);
        entry.function = carry(&transfer, entry.function);
        entry.latest_stack = 0;
        ledger_charge(transfer.into, entry);
    }
    add_totals(&transfer.into->totals, &from->totals);
}

void ledger_add(struct ledger *into, const struct ledger *from)
{
    run_transfer((struct transfer){into, from});
}

/* Tidying. */

static void rebuild(struct ledger *ledger, struct transfer transfer)
{
    SCOPED(ledger) earlier = *ledger;
    *ledger = (struct ledger){0};
    transfer.into = ledger;
    transfer.from = &earlier;
    run_transfer(transfer);
}

static int compare_weights(const void *left, const void *right)
{
    return COMPARE(*(const int64_t *)left, *(const int64_t *)right);
}

/* Just above the median weight of the processes, or of the other entries; 0 if they are few. */
static int64_t above_median(struct ledger *ledger, bool spares_living, bool of_processes)
{
    AUTO_VECTOR(int64_t) weights = {0};
    for (size_t i = 0; i < ledger->entries.count; i++) {
        const struct ledger_entry *entry = &ledger->entries.items[i];
        if (of_processes == !entry->function && !is_spared(ledger, entry, spares_living))
            ledger->failed |= !vector_push(&weights, entry->total.weight);
    }
    vector_sort(&weights, compare_weights);
    return weights.count > FEW_PROCESSES ? add_saturating(weights.items[weights.count / 2], 1) : 0;
}

/* Joining processes leaves every function's sum right, so forgetting waits until only a few are
 * left. A call weighs no more than its functions, so what is kept then still hangs together. */
static void halve(struct ledger *ledger, bool spares_living)
{
    struct transfer transfer = {.spares_living = spares_living};
    transfer.least_process = above_median(ledger, spares_living, true);
    transfer.least_entry = transfer.least_process ? 0 : above_median(ledger, spares_living, false);
    ledger->totals.trimmed = true;
    rebuild(ledger, transfer);
}

static size_t count_company_entries(const struct ledger *ledger)
{
    size_t count = 0;
    for (size_t i = 0; i < ledger->entries.count; i++)
        count += !is_spared(ledger, &ledger->entries.items[i], true);
    return count;
}

void ledger_tidy(struct ledger *ledger)
{
    size_t allowance = MAX(ledger->tidy_entries / 2, UNTIDIED_ENTRIES);
    if (ledger->entries.count < ledger->tidy_entries + allowance)
        return;
    rebuild(ledger, (struct transfer){.joins_exited = true});
    while (count_company_entries(ledger) > MOST_COMPANY_ENTRIES)
        halve(ledger, true);
    while (ledger->entries.count > MOST_TIDY_ENTRIES)
        halve(ledger, false);
    ledger->tidy_entries = ledger->entries.count;
}

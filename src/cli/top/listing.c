#include "cli/top/listing.h"

#include <stdio.h>
#include <string.h>

struct sum {
    struct cost self, total;
};

struct gatherer {
    const struct question *question;
    const struct aggregate *aggregate;
    subject_id process, function;
    struct sum (*sums)[ROLE_COUNT]; /* by subject */
};

void listing_fini(struct listing *listing)
{
    vector_fini(&listing->rows);
    string_pool_fini(&listing->strings);
    *listing = (struct listing){0};
}

static void add_to(struct sum *sum, const struct aggregate_entry *entry)
{
    cost_add(&sum->self, entry->self);
    cost_add(&sum->total, entry->total);
}

static void gather_call(struct gatherer *gatherer, const struct aggregate_entry *entry)
{
    if (entry->function == gatherer->function)
        add_to(entry->caller ? &gatherer->sums[entry->caller][ROLE_CALLER]
                             : &gatherer->sums[entry->function][ROLE_ITSELF],
               entry);
    if (entry->caller == gatherer->function)
        add_to(&gatherer->sums[entry->function][ROLE_CALLEE], entry);
}

static void gather(struct gatherer *gatherer, const struct aggregate_entry *entry)
{
    enum listing_kind kind = gatherer->question->kind;
    if (kind == LIST_PROCESSES && !entry->function)
        add_to(&gatherer->sums[entry->process][ROLE_ITSELF], entry);
    else if (kind == LIST_FUNCTIONS && entry->function && !entry->caller)
        add_to(&gatherer->sums[entry->function][ROLE_ITSELF], entry);
    else if (kind == LIST_CALLS && gatherer->function)
        gather_call(gatherer, entry);
}

static bool passes(const struct subject *subject, const char *filter)
{
    return !filter || strcasestr(subject->label, filter) || strcasestr(subject->module, filter) ||
           (subject->pid && strstr(subject_pid(subject).text, filter)) ||
           (subject->tid && strstr(subject_number(subject).text, filter));
}

static bool add_row(struct listing *listing, const struct gatherer *gatherer, subject_id id,
                    enum role role)
{
    const struct question *question = gatherer->question;
    const struct subject *subject = aggregate_subject(gatherer->aggregate, id);
    struct sum sum = gatherer->sums[id][role];
    bool is_the_subject = id == gatherer->function && role == ROLE_ITSELF;
    if (!cost_is_some(sum.total) || (!is_the_subject && !passes(subject, question->filter)))
        return true;
    bool by_self = question->kind == LIST_FUNCTIONS && question->order == TALLY_BY_SELF;
    struct listing_row row = {.role = role, .self = sum.self, .total = sum.total};
    row.rank[!by_self] = sum.self.weight;
    row.rank[by_self] = sum.total.weight;
    return subject_copy(&row.subject, subject, &listing->strings) &&
           vector_push(&listing->rows, row);
}

/* Equal rows keep one order, so that they do not trade places at each refresh. */
static int compare_rows(const void *left, const void *right)
{
    const struct listing_row *a = left;
    const struct listing_row *b = right;
    if (a->role != b->role)
        return COMPARE(a->role, b->role);
    for (size_t i = 0; i < COUNT_OF(a->rank); i++)
        if (a->rank[i] != b->rank[i])
            return COMPARE(b->rank[i], a->rank[i]);
    int by_label = strcmp(a->subject.label, b->subject.label);
    return by_label ? by_label : COMPARE(a->subject.key, b->subject.key);
}

bool listing_fill(struct listing *listing, const struct aggregate *aggregate,
                  const struct question *question, struct error *err)
{
    listing_fini(listing);
    AUTO_FREE void *sums = array_new(aggregate->subjects.count + 1, sizeof(struct sum[ROLE_COUNT]));
    if (!sums || aggregate->failed)
        return fail_memory(err);
    struct gatherer gatherer = {question, aggregate, aggregate_find(aggregate, question->process),
                                aggregate_find(aggregate, question->function), sums};
    listing->totals = aggregate->totals;
    listing->whole = question->process ? (struct cost){0} : aggregate->totals.whole;
    for (size_t i = 0; i < aggregate->entries.count; i++) {
        const struct aggregate_entry *entry = &aggregate->entries.items[i];
        if (question->process && entry->process != gatherer.process)
            continue;
        if (question->process && !entry->function)
            listing->whole = entry->total;
        gather(&gatherer, entry);
    }
    listing->itself = gatherer.sums[gatherer.function][ROLE_ITSELF].total;
    for (subject_id id = 1; id <= aggregate->subjects.count; id++)
        for (enum role role = 0; role < ROLE_COUNT; role++)
            if (!add_row(listing, &gatherer, id, role))
                return fail_memory(err);
    vector_sort(&listing->rows, compare_rows);
    return true;
}

const char *subject_mark(const struct subject *subject)
{
    return subject->kind == CODE_KERNEL ? " [k]" : subject->kind == CODE_JIT ? " [j]" : "";
}

static struct quantity spell_id(const struct subject *subject, int32_t id)
{
    if (subject->company)
        return subject->company == COMPANY_EXITED ? (struct quantity){"exited"}
                                                  : (struct quantity){"many"};
    struct quantity result;
    snprintf(result.text, sizeof result.text, "%d", id);
    return result;
}

struct quantity subject_pid(const struct subject *subject)
{
    return spell_id(subject, subject->pid);
}

struct quantity subject_number(const struct subject *subject)
{
    return spell_id(subject, subject->tid ? subject->tid : subject->pid);
}

void totals_describe(const struct aggregate_totals *totals, struct buffer *text)
{
    const struct walk_counts *walks = &totals->walks;
    double rate = share_of((double)walks->samples * NS_PER_SECOND, (double)totals->duration_ns);
    buffer_printf(text, "%s samples/s, %s lost", quantity_count((int64_t)(rate + 0.5)).text,
                  quantity_count((int64_t)totals->losses.lost).text);
    if (totals->losses.throttled_ns)
        buffer_printf(text, ", throttled for %s",
                      quantity_duration((double)totals->losses.throttled_ns).text);
    uint64_t whole = walk_counts_whole(walks);
    if (whole > walks->ends[WALK_UNKNOWN])
        buffer_printf(text, ", %s complete",
                      quantity_share((double)walks->ends[WALK_COMPLETE], (double)whole).text);
    if (totals->trimmed)
        buffer_put_text(text, ", trimmed");
}

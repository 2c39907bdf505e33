#include "query/rolling/listing.h"

#include <stdio.h>
#include <string.h>

struct builder {
    const struct question *question;
    const struct aggregate *aggregate;
    subject_id process, function;
    struct tally *sums; /* by role and subject */
};

void listing_fini(struct listing *listing)
{
    vector_fini(&listing->rows);
    string_pool_fini(&listing->strings);
    *listing = (struct listing){0};
}

static void add_to(struct builder *builder, subject_id id, enum role role, struct tally_row entry)
{
    entry.key = (struct tally_key){role, id};
    tally_add(builder->sums, entry);
}

static void gather(struct builder *builder, const struct tally_row *entry)
{
    enum listing_kind kind = builder->question->kind;
    struct entry_key key = entry_key_of(entry);
    subject_id chosen = kind == LIST_CALLS ? builder->function : 0;
    if (kind == LIST_PROCESSES && !key.function)
        add_to(builder, key.process, ROLE_ITSELF, *entry);
    if (key.function && !key.caller && (kind == LIST_FUNCTIONS || key.function == chosen))
        add_to(builder, key.function, ROLE_ITSELF, *entry);
    if (key.caller && key.function == chosen)
        add_to(builder, key.caller, ROLE_CALLER, *entry);
    if (key.caller && key.caller == chosen)
        add_to(builder, key.function, ROLE_CALLEE, *entry);
}

static bool passes(const struct subject *subject, const char *filter)
{
    return !filter || strcasestr(subject->label, filter) || strcasestr(subject->module, filter) ||
           strcasestr(function_place_of(subject_facts(subject)).text, filter) ||
           (subject->pid && strstr(subject_pid(subject).text, filter)) ||
           (subject->tid && strstr(subject_number(subject).text, filter));
}

static bool add_row(struct listing *listing, const struct builder *builder, struct tally_row sum)
{
    enum role role = (enum role)sum.key.high;
    subject_id id = (subject_id)sum.key.low;
    const struct question *question = builder->question;
    const struct subject *subject = aggregate_subject(builder->aggregate, id);
    bool is_the_subject = id == builder->function && role == ROLE_ITSELF;
    if (is_the_subject)
        listing->itself = sum.total;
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
    SCOPED(tally) sums = {0};
    struct builder builder = {question, aggregate, aggregate_find(aggregate, question->process),
                              aggregate_find(aggregate, question->function), &sums};
    listing->totals = aggregate->totals;
    listing->whole = question->process ? (struct cost){0} : aggregate->totals.whole;
    for (size_t i = 0; i < aggregate->entries.rows.count; i++) {
        const struct tally_row *entry = &aggregate->entries.rows.items[i];
        if (question->process && entry_key_of(entry).process != builder.process)
            continue;
        if (question->process && !entry_key_of(entry).function)
            listing->whole = entry->total;
        gather(&builder, entry);
    }
    bool ok = !aggregate->entries.failed && !sums.failed;
    for (size_t i = 0; ok && i < sums.rows.count; i++)
        ok = add_row(listing, &builder, sums.rows.items[i]);
    vector_sort(&listing->rows, compare_rows);
    return ok || fail_memory(err);
}

const char *subject_mark(const struct subject *subject)
{
    return subject->kind == CODE_KERNEL ? " [k]" : subject->kind == CODE_JIT ? " [j]" : "";
}

static struct quantity spell_id(const struct subject *subject, int32_t id)
{
    if (subject->bucket)
        return subject->bucket == BUCKET_EXITED ? (struct quantity){"exited"}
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

#include "query/filter/label_filter.h"

#include <fnmatch.h>

#include "base/bsearch.h"
#include "base/text.h"
#include "profile/events.h"
#include "profile/latency.h"
#include "query/stacks.h"

struct slow_span {
    uint64_t task;
    int64_t start_ns, end_ns;
};

void label_filter_fini(struct label_filter *filter)
{
    free(filter->sets);
    vector_fini(&filter->spans);
    single_waits_fini(&filter->waits);
}

static bool value_matches(const char *pattern, const char *value)
{
    return text_equal(pattern, value) || fnmatch(pattern, value, 0) == 0;
}

/* Marks the sets that hold the key with such a value. False if there is none. `value` is scratch.
 */
static bool mark_sets(const struct profile *profile, const char *key, size_t key_length,
                      const char *pattern, bool *sets, struct buffer *value)
{
    bool any = false;
    for (label_id id = 1; id < profile->labels.count; id++) {
        const struct sample_label *label = &profile->labels.items[id];
        const char *own = profile_text(profile, label->key);
        bool matches = strlen(own) == key_length && memcmp(own, key, key_length) == 0;
        buffer_clear(value);
        if (matches)
            label_put_value(profile, label, value);
        matches = matches && value_matches(pattern, buffer_text(value));
        sets[id] |= matches || sets[label->next];
        any |= matches;
    }
    return any;
}

static bool require(struct label_filter *filter, const bool *sets)
{
    size_t count = filter->profile->labels.count;
    if (!filter->sets && (filter->sets = array_new(count, sizeof(bool))))
        memset(filter->sets, true, count);
    for (size_t id = 0; filter->sets && id < count; id++)
        filter->sets[id] &= sets[id];
    return filter->sets;
}

/* Any value of one key will do, and every key must have one. */
static bool choose_where(struct label_filter *filter, struct word_list words, size_t index,
                         const struct monitor *monitor, struct error *err)
{
    const char *word = words.words[index], *equals = strchr(word, '=');
    if (!equals || equals == word)
        return fail_usage(err, "--where: '%s' is not KEY=VALUE; write one such as fd=3", word);
    size_t length = (size_t)(equals - word);
    AUTO_FREE bool *sets = array_new(filter->profile->labels.count, sizeof *sets);
    if (!sets)
        return fail_memory(err);
    SCOPED(buffer) value = {0};
    for (size_t i = 0; i < words.count; i++) {
        if (strncmp(words.words[i], word, length + 1) != 0 ||
            mark_sets(filter->profile, word, length, words.words[i] + length + 1, sets, &value) ||
            i != index || value.failed)
            continue;
        monitor_warn(monitor,
                     "--where: no sample has %s; `cairn report --by label:%.*s` lists the values",
                     word, (int)length, word);
        filter->matches_nothing = true;
    }
    return (!value.failed && require(filter, sets)) || fail_memory(err);
}

static bool choose_spans(struct label_filter *filter, struct word_list names,
                         const struct monitor *monitor, struct error *err)
{
    const struct profile *profile = filter->profile;
    AUTO_FREE bool *sets = array_new(profile->labels.count, sizeof *sets);
    if (!sets)
        return fail_memory(err);
    SCOPED(buffer) value = {0};
    for (size_t i = 0; i < names.count; i++) {
        if (mark_sets(profile, KEY_SPAN, strlen(KEY_SPAN), names.words[i], sets, &value) ||
            value.failed)
            continue;
        monitor_warn(monitor,
                     "--span: no span matches '%s'; `cairn spans` lists those that were recorded",
                     names.words[i]);
        filter->matches_nothing = true;
    }
    return (!value.failed && require(filter, sets)) || fail_memory(err);
}

/* A key for the row's goroutine, or else for its thread. */
static uint64_t task_of(const struct profile *profile, size_t row)
{
    thread_id thread = profile->samples.thread[row];
    const struct sample_label *goroutine =
        labels_find(profile, samples_labels(&profile->samples, row), KEY_GOROUTINE);
    return goroutine ? hash_mix(profile->threads.items[thread].process, (uint64_t)goroutine->number)
                     : thread;
}

static int by_task_and_time(const void *left, const void *right)
{
    const struct slow_span *a = left, *b = right;
    return a->task != b->task ? COMPARE(a->task, b->task) : COMPARE(a->start_ns, b->start_ns);
}

static bool is_named(const struct profile *profile, size_t row, struct word_list names)
{
    const struct function *function =
        &profile->functions.items[stack_function(profile, profile->samples.stack[row])];
    for (size_t i = 0; i < names.count; i++)
        if (value_matches(names.words[i], profile_text(profile, function->full_name)))
            return true;
    return false;
}

static bool find_slow_spans(struct label_filter *filter, struct word_list names)
{
    const struct profile *profile = filter->profile;
    event_id event = profile_find_event(profile, EVENT_SPANS);
    for (size_t row = 0; row < profile->samples.rows; row++) {
        struct sample span = samples_get(&profile->samples, row);
        if (span.event == event && span.duration_ns > filter->slower_than_ns &&
            is_named(profile, row, names) &&
            !vector_push(&filter->spans,
                         (struct slow_span){task_of(profile, row), span.time_ns,
                                            add_saturating(span.time_ns, span.duration_ns)}))
            return false;
    }
    vector_sort(&filter->spans, by_task_and_time);
    size_t count = 0;
    for (size_t i = 0; i < filter->spans.count; i++) {
        struct slow_span span = filter->spans.items[i];
        const struct slow_span *last = count ? &filter->spans.items[count - 1] : NULL;
        if (!last || last->task != span.task || last->end_ns < span.end_ns)
            filter->spans.items[count++] = span;
    }
    filter->spans.count = count;
    return true;
}

bool label_filter_init(struct label_filter *filter, const struct profile *profile,
                       const struct selection *selection, const struct monitor *monitor,
                       struct error *err)
{
    *filter =
        (struct label_filter){profile, NULL, selection->slower_than_ns, selection->spans.count};
    for (size_t i = 0; i < selection->where.count; i++)
        if (!choose_where(filter, selection->where, i, monitor, err))
            return false;
    if (filter->goes_by_spans && !choose_spans(filter, selection->spans, monitor, err))
        return false;
    return !filter->slower_than_ns ||
           (filter->goes_by_spans ? find_slow_spans(filter, selection->spans)
                                  : single_waits_init(&filter->waits, profile)) ||
           fail_memory(err);
}

static bool is_in_slow_span(const struct label_filter *filter, size_t row)
{
    const struct slow_span at = {task_of(filter->profile, row),
                                 filter->profile->samples.time_ns[row]};
    size_t after =
        COUNT_LEADING(i, filter->spans.count, by_task_and_time(&filter->spans.items[i], &at) <= 0);
    return after && filter->spans.items[after - 1].task == at.task &&
           at.start_ns < filter->spans.items[after - 1].end_ns;
}

static bool is_slow(const struct label_filter *filter, size_t row)
{
    struct sample sample = samples_get(&filter->profile->samples, row);
    if (sample.state == STATE_RUNNING) /* a span's own row has a duration too */
        return sample.duration_ns > filter->slower_than_ns;
    const struct single_wait *wait = single_waits_at(&filter->waits, sample.thread, sample.time_ns);
    return wait && wait->duration_ns > filter->slower_than_ns;
}

bool label_filter_keeps(const struct label_filter *filter, size_t row)
{
    if (filter->sets && !filter->sets[samples_labels(&filter->profile->samples, row)])
        return false;
    return !filter->slower_than_ns ||
           (filter->goes_by_spans ? is_in_slow_span : is_slow)(filter, row);
}

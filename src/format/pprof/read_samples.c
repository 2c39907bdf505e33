/* A pprof file's sample types, samples and labels. */
#include <ctype.h>
#include <stdio.h>

#include "base/text.h"
#include "format/pprof/pprof_reader.h"
#include "profile/latency.h"

/* Cairn writes weights that have fractions in a unit such as "count/1000". */
static void parse_unit(struct profile *profile, struct event *event)
{
    const char *unit = profile_text(profile, event->unit);
    const char *slash = strrchr(unit, '/');
    size_t zeros = slash && slash[1] == '1' ? strspn(slash + 2, "0") : 0;
    if (!zeros || zeros > 9 || slash[2 + zeros])
        return;
    event->unit = profile_intern_text(profile, unit, (size_t)(slash - unit));
    event->scale = strtoull(slash + 1, NULL, 10);
}

static void add_event(struct pprof_reader *reader, size_t index)
{
    struct profile *profile = reader->profile;
    struct pprof_column *column = &reader->columns.items[index];
    struct event event = {.name = column->type, .unit = column->unit};
    if (column->type == reader->period_type.type && column->unit == reader->period_type.unit)
        event.period = reader->period;
    parse_unit(profile, &event);
    event.unit = event.unit ? event.unit : profile_intern_string(profile, UNIT_COUNT);

    size_t known = profile->events.count;
    column->event = event.name ? profile_intern_event(profile, event) : 0;
    if (profile->events.count > known)
        return;
    /* It has no name, or an earlier column's. */
    char name[32];
    snprintf(name, sizeof name, "value %zu", index + 1);
    event.name = profile_intern_string(profile, name);
    column->event = profile_intern_event(profile, event);
}

/* "samples" counts for every column, and "X_samples" for the column X that follows it. */
static void find_counts(struct pprof_reader *reader)
{
    struct pprof_column *columns = reader->columns.items;
    size_t shared = 0;
    for (size_t i = 0; i < reader->columns.count; i++) {
        const struct event *event = &reader->profile->events.items[columns[i].event];
        const char *name = profile_text(reader->profile, event->name);
        if (event->scale > 1 || !text_equal(profile_text(reader->profile, event->unit), UNIT_COUNT))
            continue;
        if (text_equal(name, "samples") || text_equal(name, "sample"))
            shared = i + 1;
        else if (text_ends_with(name, "_samples") || text_ends_with(name, "_sample"))
            columns[i].counts = columns[MIN(i + 1, reader->columns.count - 1)].counts = i + 1;
    }
    for (size_t i = 0; i < reader->columns.count; i++)
        columns[i].counts = columns[i].counts ? columns[i].counts : shared;
}

bool pprof_add_events(struct pprof_reader *reader)
{
    if (!reader->columns.count)
        return true;
    size_t shown = reader->columns.count - 1;
    for (size_t i = 0; i < reader->columns.count; i++) {
        add_event(reader, i);
        if (reader->default_type && reader->columns.items[i].type == reader->default_type)
            shown = i;
    }
    if (!profile_check(reader->profile, reader->err))
        return false;
    reader->profile->events.items[reader->columns.items[shown].event].shown = true;
    find_counts(reader);
    return true;
}

enum label_meaning { LABEL_OTHER, LABEL_PID, LABEL_TID, LABEL_PROCESS, LABEL_THREAD, LABEL_COUNT };

/* Tools differ in case and punctuation: "thread_id", "thread id", "ThreadId". */
static enum label_meaning meaning_of(const char *key)
{
    static const struct {
        const char *letters;
        enum label_meaning meaning;
    } KEYS[] = {
        {"pid", LABEL_PID},           {"processid", LABEL_PID},       {"processpid", LABEL_PID},
        {"tid", LABEL_TID},           {"threadid", LABEL_TID},        {"process", LABEL_PROCESS},
        {"comm", LABEL_PROCESS},      {"processname", LABEL_PROCESS}, {"thread", LABEL_THREAD},
        {"threadname", LABEL_THREAD}, {"threadcomm", LABEL_THREAD},
    };
    char letters[16] = "";
    for (size_t i = 0, length = 0; i + 1 < sizeof letters && key[i]; i++)
        if (isalnum((uint8_t)key[i]))
            letters[length++] = (char)tolower((uint8_t)key[i]);
    for (size_t i = 0; i < COUNT_OF(KEYS); i++)
        if (text_equal(letters, KEYS[i].letters))
            return KEYS[i].meaning;
    return LABEL_OTHER;
}

static int32_t id_of(const struct profile *profile, const Pprof__Label *label, string_id text)
{
    return import_task_id(text ? strtoll(profile_text(profile, text), NULL, 10) : label->num);
}

static bool read_thread(struct pprof_reader *reader, const Pprof__Sample *record, thread_id *id)
{
    struct profile *profile = reader->profile;
    string_id texts[LABEL_COUNT] = {0};
    int32_t ids[LABEL_COUNT] = {0};
    for (size_t i = 0; i < record->n_label; i++) {
        string_id key;
        if (!pprof_string(reader, record->label[i]->key, &key))
            return false;
        enum label_meaning meaning = meaning_of(profile_text(profile, key));
        if (!pprof_string(reader, record->label[i]->str, &texts[meaning]))
            return false;
        ids[meaning] = meaning ? id_of(profile, record->label[i], texts[meaning]) : 0;
    }
    struct thread thread = {
        .tid = ids[LABEL_TID] || texts[LABEL_THREAD] ? ids[LABEL_TID] : ids[LABEL_THREAD],
        .name = texts[LABEL_THREAD],
        .process =
            thread_table_process(&reader->threads, profile, ids[LABEL_PID], texts[LABEL_PROCESS]),
    };
    *id = thread_table_thread(&reader->threads, profile, thread);
    return true;
}

/* Those that name no thread or process. */
static bool read_labels(struct pprof_reader *reader, const Pprof__Sample *record, label_id *set)
{
    AUTO_VECTOR(struct sample_label) labels = {0};
    for (size_t i = 0; i < record->n_label; i++) {
        const Pprof__Label *own = record->label[i];
        struct sample_label label = {.number = own->str ? 0 : own->num,
                                     .kind = own->str ? LABEL_TEXT : LABEL_NUMBER};
        if (!pprof_string(reader, own->key, &label.key) ||
            !pprof_string(reader, own->str ? own->str : own->num_unit, &label.text))
            return false;
        const char *key = profile_text(reader->profile, label.key);
        if (own->str && text_equal(key, KEY_OBJECT))
            label.kind = LABEL_OBJECT;
        label.text = !own->str && label.text == label.key && !label.number ? 0 : label.text;
        if (meaning_of(key) == LABEL_OTHER && !vector_push(&labels, label))
            return fail_memory(reader->err);
    }
    *set = profile_intern_labels(reader->profile, labels.items, labels.count);
    return true;
}

/* The markers at either end become the sample's `end` and `state`, and are put back from those. */
static bool read_stack(struct pprof_reader *reader, const Pprof__Sample *record,
                       struct sample *sample)
{
    reader->stack.count = 0;
    for (size_t i = 0, frames = 0; i < record->n_location_id && sample->end != WALK_TRUNCATED;
         i++) {
        struct pprof_location location;
        if (!pprof_find_location(reader, record->location_id[i], &location))
            return false;
        if ((frames += location.frames) > MOST_SPELLED_FRAMES) {
            sample->end = WALK_TRUNCATED;
            break;
        }
        if (location.is_cut)
            sample->end = WALK_TRUNCATED;
        bool is_root = i + 1 == record->n_location_id && is_root_marker(location.marker);
        if (is_root || (i == 0 && !is_root_marker(location.marker)))
            sample_apply_marker(sample, location.marker, i == 0);
        bool is_state = i == 0 && sample->state != STATE_RUNNING;
        if (!is_root && !is_state && !vector_push(&reader->stack, location.id))
            return fail_memory(reader->err);
    }
    sample->stack = profile_build_stack(reader->profile, reader->stack.items, reader->stack.count,
                                        &sample->end, sample->state);
    return true;
}

static uint32_t count_of(struct pprof_reader *reader, const Pprof__Sample *record, size_t index)
{
    const struct pprof_column *column = &reader->columns.items[index];
    int64_t period = reader->profile->events.items[column->event].period;
    int64_t count = 0;
    if (column->counts)
        count = record->value[column->counts - 1];
    else if (period)
        count = record->value[index] / period;
    else
        reader->guessed_counts = true;
    if (column->counts && !count)
        return 0; /* cost that was counted, and not sampled */
    return count > 0 ? (uint32_t)MIN(count, UINT32_MAX) : 1;
}

bool pprof_add_sample(struct pprof_reader *reader, const Pprof__Sample *record)
{
    if (record->n_value != reader->columns.count || !record->n_value)
        return pprof_damaged(reader, "a sample lacks one value for each sample type");
    struct sample sample = {.cpu = CPU_UNKNOWN};
    if (!read_thread(reader, record, &sample.thread) ||
        !read_labels(reader, record, &sample.labels) || !read_stack(reader, record, &sample))
        return false;
    for (size_t i = 0; i < record->n_value; i++) {
        if (!record->value[i])
            continue;
        sample.event = reader->columns.items[i].event;
        sample.weight = record->value[i];
        sample.count = count_of(reader, record, i);
        profile_add_sample(reader->profile, &sample);
    }
    return true;
}

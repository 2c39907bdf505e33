#include "format/pprof/encoder.h"

#include "base/numbers.h"
#include "base/text.h"
#include "format/pprof/message.h"
#include "profile/heap_events.h"
#include "query/value_table.h"

struct pprof_encoder {
    const struct profile *profile;
    struct value_table table;
    const struct module_span *spans;
    struct module_span *own_spans;
    module_id program;
    size_t period_column;
    int64_t period;
};

/* pprof takes the first mapping for the program. Where no process names one, it is the first
 * module that is no library. */
static module_id main_program(const struct profile *profile)
{
    for (size_t row = 0; row < profile->samples.rows; row++) {
        process_id process = profile->threads.items[profile->samples.thread[row]].process;
        if (profile->processes.items[process].program)
            return profile->processes.items[process].program;
    }
    for (module_id id = 1; id < profile->modules.count; id++) {
        const char *name = profile_module_name(profile, id);
        if (profile->modules.items[id].kind == CODE_USER && *name != '[' && !strstr(name, ".so"))
            return id;
    }
    return 0;
}

/* Servers need a period, so where none was intended it is the mean weight of a sample. */
static int64_t period_of(const struct profile *profile, struct cost whole)
{
    if (profile_shown_event(profile)->period > 0)
        return profile_shown_event(profile)->period;
    return whole.count ? MAX(whole.weight / (int64_t)whole.count, 1) : 1;
}

struct pprof_encoder *pprof_encoder_new(const struct profile *profile,
                                        const struct pprof_options *options, struct error *err)
{
    AUTO(pprof_encoder) *encoder = calloc(1, sizeof *encoder);
    if (!encoder || (!options->spans && !(encoder->own_spans = module_spans(profile))))
        return as_null(fail_memory(err));
    encoder->spans = options->spans ? options->spans : encoder->own_spans;
    struct value_table *table = &encoder->table;
    if (!value_table_init(table, profile, options->owner | BY_STACK | BY_LABELS, options->by_count,
                          options->monitor, err))
        return NULL;
    encoder->profile = profile;
    encoder->program = main_program(profile);
    encoder->period = period_of(profile, table->groups.whole);
    encoder->period_column = table->shown + table->columns.items[table->shown].counts;
    return TAKE(encoder);
}

void pprof_encoder_free(struct pprof_encoder *encoder)
{
    if (!encoder)
        return;
    value_table_fini(&encoder->table);
    free(encoder->own_spans);
    free(encoder);
}

size_t pprof_encoder_stacks(const struct pprof_encoder *encoder)
{
    return encoder->table.groups.rows.count;
}

static void put_value_type(struct pprof_message *message, enum field_number number,
                           const struct value_column *column)
{
    Pprof__ValueType record = PPROF__VALUE_TYPE__INIT;
    record.type = pprof_message_string(message, column->name);
    record.unit = pprof_message_string(message, column->unit);
    field_put_record(message->bytes, number, &record.base);
}

static void put_comments(struct pprof_message *message)
{
    const struct profile *profile = message->profile;
    SCOPED(buffer) text = {0};
    for (size_t i = 0; i < profile->properties.count; i++) {
        const struct property *property = &profile->properties.items[i];
        const char *key = profile_text(profile, property->key);
        if (!property_is_shown(property) ||
            (property->kind == PROPERTY_FACT && text_equal(key, FACT_FORMAT)))
            continue;
        buffer_clear(&text);
        if (!text_starts_with(key, "comment_"))
            buffer_printf(&text, "%s: ", key);
        buffer_put_text(&text, profile_text(profile, property->value));
        field_put_number(message->bytes, FIELD_COMMENT,
                         pprof_message_string(message, buffer_text(&text)));
    }
    message->bytes->failed |= text.failed;
}

static bool shows_heap(const struct profile *profile)
{
    const struct heap_events heap = heap_events_find(profile);
    event_id shown = (event_id)(profile_shown_event(profile) - profile->events.items);
    return heap_event_of(&heap, shown) != HEAP_EVENT_COUNT;
}

static void put_heading(const struct pprof_encoder *encoder, struct pprof_message *message)
{
    const struct profile *profile = encoder->profile;
    const struct value_column *columns = encoder->table.columns.items;
    field_put_bytes(message->bytes, FIELD_STRING, "", 0);
    for (size_t i = 0; i < encoder->table.columns.count; i++)
        put_value_type(message, FIELD_SAMPLE_TYPE, &columns[i]);
    field_put_number(message->bytes, FIELD_DEFAULT_SAMPLE_TYPE,
                     pprof_message_string(message, columns[encoder->table.shown].name));
    put_value_type(message, FIELD_PERIOD_TYPE,
                   shows_heap(profile) ? &(struct value_column){"space", UNIT_BYTES}
                                       : &columns[encoder->period_column]);
    field_put_number(message->bytes, FIELD_PERIOD, (uint64_t)encoder->period);
    field_put_number(message->bytes, FIELD_TIME_NS, (uint64_t)profile->wall_start_ns);
    field_put_number(message->bytes, FIELD_DURATION_NS, (uint64_t)profile->duration_ns);
    put_comments(message);
    pprof_message_mapping(message, encoder->program, CODE_USER);
}

enum { MOST_SAMPLE_LABELS = 256 };

struct labels {
    size_t count;
    Pprof__Label records[MOST_SAMPLE_LABELS];
    Pprof__Label *pointers[MOST_SAMPLE_LABELS];
};

static Pprof__Label *new_label(struct pprof_message *message, struct labels *labels,
                               const char *key)
{
    Pprof__Label *label = labels->pointers[labels->count] = &labels->records[labels->count];
    labels->count++;
    pprof__label__init(label);
    label->key = pprof_message_string(message, key);
    return label;
}

static void add_label(struct pprof_message *message, struct labels *labels, const char *key,
                      string_id text, int32_t number)
{
    if (!text && !number)
        return;
    Pprof__Label *label = new_label(message, labels, key);
    label->str = pprof_message_string(message, profile_text(message->profile, text));
    label->num = number;
}

/* pprof takes a label that has no text, no number and no unit for absent. */
static void add_set(struct pprof_message *message, struct labels *labels, label_id set)
{
    const struct profile *profile = message->profile;
    for (; set && labels->count < MOST_SAMPLE_LABELS; set = profile->labels.items[set].next) {
        const struct sample_label *own = &profile->labels.items[set];
        Pprof__Label *label = new_label(message, labels, profile_text(profile, own->key));
        bool is_number = own->kind == LABEL_NUMBER;
        string_id text = is_number && !own->text && !own->number ? own->key : own->text;
        *(is_number ? &label->num_unit : &label->str) =
            pprof_message_string(message, profile_text(profile, text));
        label->num = own->number;
    }
}

static void label_owner(struct pprof_message *message, struct labels *labels, struct group_key key)
{
    const struct thread *thread = &message->profile->threads.items[key.thread];
    const struct process *process = &message->profile->processes.items[key.process];
    add_label(message, labels, "thread", thread->name, 0);
    add_label(message, labels, "tid", 0, thread->tid);
    add_label(message, labels, "process", process->name, 0);
    add_label(message, labels, "pid", 0, process->pid);
}

static void put_sample(const struct pprof_encoder *encoder, struct pprof_message *message,
                       size_t row)
{
    const struct stack_node *stacks = encoder->profile->stacks.items;
    struct group_key key = encoder->table.groups.rows.items[row].key;
    AUTO_VECTOR(uint64_t) locations = {0};
    for (stack_id stack = key.stack; stack; stack = stacks[stack].caller) {
        uint64_t location = pprof_message_location(message, stacks[stack].location);
        message->bytes->failed |= !vector_push(&locations, location);
    }
    struct labels labels;
    labels.count = 0;
    label_owner(message, &labels, key);
    add_set(message, &labels, key.labels);

    Pprof__Sample record = PPROF__SAMPLE__INIT;
    record.n_location_id = locations.count;
    record.location_id = locations.items;
    record.n_value = encoder->table.columns.count;
    record.value = value_table_row(&encoder->table, row);
    record.n_label = labels.count;
    record.label = labels.pointers;
    field_put_record(message->bytes, FIELD_SAMPLE, &record.base);
}

bool pprof_encode(const struct pprof_encoder *encoder, size_t *next, struct pprof_limits limits,
                  struct buffer *bytes, struct error *err)
{
    SCOPED(pprof_message) message = {encoder->profile, encoder->spans, bytes};
    buffer_clear(bytes);
    put_heading(encoder, &message);
    size_t left = pprof_encoder_stacks(encoder) - *next;
    size_t most = limits.stacks ? MIN(limits.stacks, left) : left;
    for (size_t taken = 0; taken < most && !bytes->failed; taken++, ++*next) {
        size_t size_before = bytes->size;
        put_sample(encoder, &message, *next);
        if (taken && limits.bytes && bytes->size > limits.bytes) {
            bytes->size = size_before;
            break;
        }
    }
    return !bytes->failed || fail_memory(err);
}

#include "format/otlp/otlp_encoder.h"

#include "base/numbers.h"
#include "format/common/protobuf.h"
#include "format/otlp/dictionary.h"
#include "format/otlp/sample_types.h"
#include "profile/latency.h"

/* The fields of the enclosing messages. */
enum {
    DATA_RESOURCE_PROFILES = 1,
    DATA_DICTIONARY = 2,
    RESOURCE_PROFILES_RESOURCE = 1,
    RESOURCE_PROFILES_SCOPE_PROFILES = 2,
    RESOURCE_ATTRIBUTE = 1,
    SCOPE_PROFILES_SCOPE = 1,
    SCOPE_PROFILES_PROFILE = 2,
    PROFILE_SAMPLE = 2,
};

struct otlp_encoder {
    const struct profile *profile;
    struct otlp_options options;
    struct module_span *spans;
    struct value_table table;
    struct sample_types types;
    VECTOR(uint64_t) order; /* id_pair(process, row) for each row with a value, ascending */
    size_t next;            /* in `order` */
};

/* One being written. */
struct message {
    struct otlp_encoder *encoder;
    struct buffer *bytes;
    struct dictionary dictionary;
    VECTOR(struct buffer) samples; /* of the current resource, by type */
    size_t stacks, sample_bytes;
};

static void message_fini(struct message *message)
{
    dictionary_fini(&message->dictionary);
    for (size_t i = 0; i < message->samples.count; i++)
        buffer_fini(&message->samples.items[i]);
    vector_fini(&message->samples);
}

static int64_t value_of(const struct otlp_encoder *encoder, size_t row, size_t type)
{
    return value_table_row(&encoder->table, row)[encoder->types.list.items[type].column];
}

static int compare_pairs(const void *a, const void *b)
{
    return COMPARE(*(const uint64_t *)a, *(const uint64_t *)b);
}

static bool order_rows(struct otlp_encoder *encoder)
{
    const struct groups *groups = &encoder->table.groups;
    for (uint32_t row = 0; row < groups->rows.count; row++) {
        bool has_value = false;
        for (size_t type = 0; type < encoder->types.list.count; type++)
            has_value |= value_of(encoder, row, type) != 0;
        if (has_value &&
            !vector_push(&encoder->order, id_pair(groups->rows.items[row].key.process, row)))
            return false;
    }
    vector_sort(&encoder->order, compare_pairs);
    return true;
}

struct otlp_encoder *otlp_encoder_new(const struct profile *profile,
                                      const struct otlp_options *options, struct error *err)
{
    AUTO(otlp_encoder) *encoder = calloc(1, sizeof *encoder);
    if (!encoder)
        return as_null(fail_memory(err));
    encoder->profile = profile;
    encoder->options = *options;
    if (!value_table_init(&encoder->table, profile, options->owner | BY_STACK | BY_LABELS,
                          options->by_count, options->monitor, err))
        return NULL;
    bool ok = (encoder->spans = module_spans(profile)) &&
              sample_types_init(&encoder->types, profile, &encoder->table) && order_rows(encoder);
    return ok ? TAKE(encoder) : as_null(fail_memory(err));
}

void otlp_encoder_free(struct otlp_encoder *encoder)
{
    if (!encoder)
        return;
    free(encoder->spans);
    value_table_fini(&encoder->table);
    sample_types_fini(&encoder->types);
    vector_fini(&encoder->order);
    free(encoder);
}

bool otlp_encoder_has_more(const struct otlp_encoder *encoder)
{
    return encoder->next < encoder->order.count;
}

/* Adds the label that `id` names, and gives the next with another key. Several values of one key
 * become one text. */
static label_id add_label(const struct profile *profile, label_id id, struct attribute_set *set)
{
    const struct sample_label *labels = profile->labels.items, *first = &labels[id];
    const char *key = profile_text(profile, first->key), *text = profile_text(profile, first->text);
    if (!first->next || labels[first->next].key != first->key) {
        attribute_set_add(set, first->kind == LABEL_NUMBER
                                   ? (struct otlp_attribute){key, NULL, first->number, text}
                                   : (struct otlp_attribute){key, text});
        return first->next;
    }
    SCOPED(buffer) values = {0};
    for (; id && labels[id].key == first->key; id = labels[id].next) {
        buffer_put_text(&values, &labels[id] == first ? "" : ", ");
        label_put_value(profile, &labels[id], &values);
    }
    attribute_set_add_text(set, key, buffer_text(&values));
    set->failed |= values.failed;
    return id;
}

static void describe_sample(const struct profile *profile, struct group_key key,
                            struct attribute_set *set)
{
    for (label_id id = key.labels; id;)
        id = add_label(profile, id, set);
    const struct thread *thread = &profile->threads.items[key.thread];
    if (thread->name)
        attribute_set_add_text(set, "thread.name", profile_text(profile, thread->name));
    if (thread->tid)
        attribute_set_add(set, (struct otlp_attribute){"thread.id", .number = thread->tid});
}

static void put_samples(struct message *message, size_t row)
{
    const struct otlp_encoder *encoder = message->encoder;
    struct group_key key = encoder->table.groups.rows.items[row].key;
    SCOPED(attribute_set) set = {0};
    describe_sample(encoder->profile, key, &set);
    AUTO_VECTOR(uint32_t) attributes = {0};
    for (size_t i = 0; i < set.list.count; i++) {
        if (attribute_is_empty(&set.list.items[i]))
            continue;
        uint32_t index = dictionary_attribute(&message->dictionary, &set.list.items[i]);
        set.failed |= !vector_push(&attributes, index);
    }
    message->bytes->failed |= set.failed;

    int64_t value;
    Otlp__Sample record = OTLP__SAMPLE__INIT;
    record.stack = dictionary_stack(&message->dictionary, key.stack);
    record.n_attributes = attributes.count;
    record.attributes = attributes.items;
    record.n_values = 1;
    record.values = &value;
    for (size_t type = 0; type < message->samples.count; type++) {
        struct buffer *samples = &message->samples.items[type];
        size_t size_before = samples->size;
        if ((value = value_of(encoder, row, type)))
            field_put_record(samples, PROFILE_SAMPLE, &record.base);
        message->sample_bytes += samples->size - size_before;
        message->bytes->failed |= samples->failed;
    }
    message->stacks++;
}

static Otlp__ValueType value_type(struct message *message, const char *name, const char *unit)
{
    Otlp__ValueType record = OTLP__VALUE_TYPE__INIT;
    record.type = dictionary_string(&message->dictionary, name);
    record.unit = dictionary_string(&message->dictionary, unit);
    return record;
}

/* Completes a profile that has only its samples. */
static bool put_heading(struct message *message, const struct sample_type *type,
                        struct buffer *profile, struct error *err)
{
    const struct otlp_encoder *encoder = message->encoder;
    Otlp__ValueType sample_type = value_type(message, type->name, type->unit), period_type;
    Otlp__Profile record = OTLP__PROFILE__INIT;
    record.sample_type = &sample_type;
    record.time_ns = (uint64_t)encoder->profile->wall_start_ns;
    record.duration_ns = (uint64_t)encoder->profile->duration_ns;
    if (type->period > 0) {
        period_type = value_type(message, type->period_name, type->period_unit);
        record.period_type = &period_type;
        record.period = type->period;
    }
    uint8_t id[OTLP_ID_BYTES];
    if (encoder->options.make_id) {
        if (!encoder->options.make_id(id, err))
            return false;
        record.id = (ProtobufCBinaryData){sizeof id, id};
    }
    fields_put(profile, &record.base);
    return true;
}

/* Takes the samples that have been gathered. */
static bool put_scope(struct message *message, struct buffer *to, struct error *err)
{
    SCOPED(buffer) profiles = {0};
    Otlp__Scope scope = OTLP__SCOPE__INIT;
    scope.name = (char *)"cairn";
    scope.version = (char *)CAIRN_VERSION;
    field_put_record(&profiles, SCOPE_PROFILES_SCOPE, &scope.base);
    for (size_t type = 0; type < message->samples.count; type++) {
        struct buffer *profile = &message->samples.items[type];
        if (!profile->size)
            continue;
        if (!put_heading(message, &message->encoder->types.list.items[type], profile, err))
            return false;
        field_put_buffer(&profiles, SCOPE_PROFILES_PROFILE, profile);
        buffer_clear(profile);
    }
    field_put_buffer(to, RESOURCE_PROFILES_SCOPE_PROFILES, &profiles);
    message->sample_bytes = 0;
    return true;
}

static void describe_process(const struct otlp_encoder *encoder, process_id id,
                             struct attribute_set *set)
{
    const struct profile *profile = encoder->profile;
    const struct process *process = &profile->processes.items[id];
    encoder->options.describe(encoder->options.context, id, set);
    attribute_set_add_text(set, ATTRIBUTE_SERVICE, profile_text(profile, process->name));
    attribute_set_add_text(set, ATTRIBUTE_PROCESS, profile_text(profile, process->name));
    if (process->pid)
        attribute_set_add(set, (struct otlp_attribute){"process.pid", .number = process->pid});
    if (encoder->options.has_arguments)
        attribute_set_add_text(set, "process.command_line",
                               profile_text(profile, process->command_line));
}

static void put_resource(const struct otlp_encoder *encoder, process_id process, struct buffer *to)
{
    SCOPED(attribute_set) set = {0};
    describe_process(encoder, process, &set);
    SCOPED(buffer) resource = {.failed = set.failed};
    for (size_t i = 0; i < set.list.count; i++) {
        Otlp__Value value = attribute_value(&set.list.items[i]);
        Otlp__KeyValue record = OTLP__KEY_VALUE__INIT;
        record.key = (char *)set.list.items[i].key;
        record.value = &value;
        if (!attribute_is_empty(&set.list.items[i]))
            field_put_record(&resource, RESOURCE_ATTRIBUTE, &record.base);
    }
    field_put_buffer(to, RESOURCE_PROFILES_RESOURCE, &resource);
}

static bool can_go_on(const struct message *message)
{
    const struct otlp_options *options = &message->encoder->options;
    size_t size = message->bytes->size + message->dictionary.bytes.size + message->sample_bytes;
    return otlp_encoder_has_more(message->encoder) && !message->bytes->failed &&
           (!options->limit_bytes || size < options->limit_bytes) &&
           (!options->limit_stacks || message->stacks < options->limit_stacks);
}

/* Of the next process, as many stacks as fit. */
static bool put_process(struct message *message, struct error *err)
{
    struct otlp_encoder *encoder = message->encoder;
    process_id process = pair_high(encoder->order.items[encoder->next]);
    do
        put_samples(message, pair_low(encoder->order.items[encoder->next++]));
    while (can_go_on(message) && pair_high(encoder->order.items[encoder->next]) == process);
    SCOPED(buffer) profiles = {0};
    put_resource(encoder, process, &profiles);
    if (!put_scope(message, &profiles, err))
        return false;
    field_put_buffer(message->bytes, DATA_RESOURCE_PROFILES, &profiles);
    return true;
}

bool otlp_encode(struct otlp_encoder *encoder, struct buffer *bytes, struct error *err)
{
    SCOPED(message) message = {encoder, bytes};
    dictionary_init(&message.dictionary, encoder->profile, encoder->spans);
    buffer_clear(bytes);
    bytes->failed |= !vector_resize(&message.samples, encoder->types.list.count);
    while (can_go_on(&message))
        if (!put_process(&message, err))
            return false;
    field_put_buffer(bytes, DATA_DICTIONARY, &message.dictionary.bytes);
    return !bytes->failed || fail_memory(err);
}

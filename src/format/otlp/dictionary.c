#include "format/otlp/dictionary.h"

#include <inttypes.h>

#include "base/numbers.h"
#include "base/text.h"
#include "format/common/protobuf.h"
#include "profile/managed.h"

enum table {
    TABLE_MAPPINGS = 1,
    TABLE_LOCATIONS,
    TABLE_FUNCTIONS,
    TABLE_LINKS,
    TABLE_STRINGS,
    TABLE_ATTRIBUTES,
    TABLE_STACKS,
};
enum { LOCATION_LINE = 3, TRACE_ID_BYTES = 16, SPAN_ID_BYTES = 8 };

/* Entry 0 of each table stands for "none". */
void dictionary_init(struct dictionary *dictionary, const struct profile *profile,
                     const struct module_span *spans)
{
    *dictionary = (struct dictionary){profile, spans};
    uint8_t zeros[TRACE_ID_BYTES] = {0};
    Otlp__Link link = OTLP__LINK__INIT;
    link.trace_id = (ProtobufCBinaryData){TRACE_ID_BYTES, zeros};
    link.span_id = (ProtobufCBinaryData){SPAN_ID_BYTES, zeros};
    for (enum table table = TABLE_MAPPINGS; table <= TABLE_STACKS; table++) {
        if (table == TABLE_LINKS)
            field_put_record(&dictionary->bytes, table, &link.base);
        else
            field_put_bytes(&dictionary->bytes, table, "", 0);
    }
}

void dictionary_fini(struct dictionary *dictionary)
{
    buffer_fini(&dictionary->bytes);
    string_pool_fini(&dictionary->strings);
    string_pool_fini(&dictionary->attributes);
    numbering_fini(&dictionary->mappings);
    numbering_fini(&dictionary->functions);
    numbering_fini(&dictionary->locations);
    numbering_fini(&dictionary->stacks);
    buffer_fini(&dictionary->text);
}

/* These two set `*index`, and are true if the record is still to be put. */

static bool is_new_text(struct dictionary *dictionary, struct string_pool *pool, const char *text,
                        uint32_t *index)
{
    size_t next = string_pool_count(pool);
    *index = 0;
    dictionary->bytes.failed |= !string_pool_intern(pool, text, strlen(text), index);
    return *index == next;
}

static bool is_new(struct dictionary *dictionary, struct numbering *table, uint64_t key,
                   uint32_t *index)
{
    *index = 0;
    if (!key)
        return false;
    bool added = numbering_add(table, key, index);
    dictionary->bytes.failed |= table->failed;
    ++*index;
    return added;
}

uint32_t dictionary_string(struct dictionary *dictionary, const char *text)
{
    uint32_t index;
    if (is_new_text(dictionary, &dictionary->strings, text, &index)) {
        buffer_clear(&dictionary->text);
        text_put_safe(&dictionary->text, text);
        field_put_buffer(&dictionary->bytes, TABLE_STRINGS, &dictionary->text);
    }
    return index;
}

static uint32_t string_of(struct dictionary *dictionary, string_id id)
{
    return dictionary_string(dictionary, profile_text(dictionary->profile, id));
}

uint32_t dictionary_attribute(struct dictionary *dictionary, const struct otlp_attribute *attribute)
{
    Otlp__Value value = attribute_value(attribute);
    Otlp__Attribute record = OTLP__ATTRIBUTE__INIT;
    record.key = dictionary_string(dictionary, attribute->key);
    record.unit = attribute->unit ? dictionary_string(dictionary, attribute->unit) : 0;
    record.value = &value;

    struct buffer *identity = &dictionary->text;
    buffer_clear(identity);
    buffer_printf(identity, "%u %u %" PRId64 " %s", record.key, record.unit, attribute->number,
                  attribute->text ? attribute->text : "");
    uint32_t index;
    if (is_new_text(dictionary, &dictionary->attributes, buffer_text(identity), &index))
        field_put_record(&dictionary->bytes, TABLE_ATTRIBUTES, &record.base);
    dictionary->bytes.failed |= identity->failed;
    return index;
}

/* 0 for an empty text. */
static uint32_t attribute_of(struct dictionary *dictionary, const char *key, const char *text)
{
    SCOPED(buffer) safe = {0};
    text_put_safe(&safe, text);
    const struct otlp_attribute attribute = {key, buffer_text(&safe)};
    dictionary->bytes.failed |= safe.failed;
    return *attribute.text ? dictionary_attribute(dictionary, &attribute) : 0;
}

static uint32_t mapping_of(struct dictionary *dictionary, module_id id)
{
    uint32_t index;
    if (!is_new(dictionary, &dictionary->mappings, id, &index))
        return index;
    const struct module *module = &dictionary->profile->modules.items[id];
    const struct module_place place = module_place(module, &dictionary->spans[id]);
    uint32_t build_id = attribute_of(dictionary, "process.executable.build_id.gnu",
                                     profile_text(dictionary->profile, module->build_id));
    Otlp__Mapping record = OTLP__MAPPING__INIT;
    record.memory_start = place.start;
    record.memory_limit = place.limit;
    record.file_offset = place.file_offset;
    record.filename = string_of(dictionary, module->path);
    record.n_attributes = build_id != 0;
    record.attributes = &build_id;
    field_put_record(&dictionary->bytes, TABLE_MAPPINGS, &record.base);
    return index;
}

/* A line has no file of its own, so there is a function for each file that it has lines in. */
static uint32_t function_of(struct dictionary *dictionary, const struct frame *frame)
{
    const struct function *function = &dictionary->profile->functions.items[frame->function];
    string_id file = frame->file ? frame->file : function->file;
    uint32_t index;
    if (!is_new(dictionary, &dictionary->functions, id_pair(frame->function, file), &index))
        return index;
    Otlp__Function record = OTLP__FUNCTION__INIT;
    record.name = string_of(dictionary, function->name);
    record.system_name = string_of(dictionary, function->linkage_name);
    record.filename = string_of(dictionary, file);
    record.start_line = file == function->file ? function->line : 0;
    field_put_record(&dictionary->bytes, TABLE_FUNCTIONS, &record.base);
    return index;
}

/* As OpenTelemetry's semantic conventions call it; "" if they have no word. */
static const char *frame_type(const struct profile *profile, const struct location *location)
{
    static const char *const RUNTIMES[LANGUAGE_COUNT] = {[LANGUAGE_NONE] = "",
                                                         [LANGUAGE_PYTHON] = "cpython",
                                                         [LANGUAGE_JAVA] = "jvm",
                                                         [LANGUAGE_JAVASCRIPT] = "v8js"};
    if (location->kind == CODE_USER || location->kind == CODE_KERNEL)
        return location->kind == CODE_USER ? "native" : "kernel";
    return RUNTIMES[language_of_module(profile_module_name(profile, location->module))];
}

static void put_lines(struct dictionary *dictionary, frame_id innermost, struct buffer *location)
{
    const struct frame *frames = dictionary->profile->frames.items;
    for (frame_id frame = innermost; frame; frame = frames[frame].outer) {
        Otlp__Line line = OTLP__LINE__INIT;
        line.function = function_of(dictionary, &frames[frame]);
        line.line = frames[frame].line;
        field_put_record(location, LOCATION_LINE, &line.base);
    }
}

static uint32_t location_of(struct dictionary *dictionary, location_id id)
{
    uint32_t index;
    if (!is_new(dictionary, &dictionary->locations, id, &index))
        return index;
    const struct location *location = &dictionary->profile->locations.items[id];
    uint32_t type =
        attribute_of(dictionary, "profile.frame.type", frame_type(dictionary->profile, location));
    Otlp__Location record = OTLP__LOCATION__INIT;
    record.mapping = mapping_of(dictionary, location->module);
    if (location->flags & LOCATION_HAS_ADDRESS)
        record.address = location_lookup_address(location);
    record.n_attributes = type != 0;
    record.attributes = &type;
    SCOPED(buffer) bytes = {0};
    fields_put(&bytes, &record.base);
    put_lines(dictionary, location->frame, &bytes);
    field_put_buffer(&dictionary->bytes, TABLE_LOCATIONS, &bytes);
    return index;
}

uint32_t dictionary_stack(struct dictionary *dictionary, stack_id stack)
{
    uint32_t index;
    if (!is_new(dictionary, &dictionary->stacks, stack, &index))
        return index;
    const struct stack_node *stacks = dictionary->profile->stacks.items;
    AUTO_VECTOR(uint32_t) locations = {0};
    for (; stack; stack = stacks[stack].caller) {
        uint32_t location = location_of(dictionary, stacks[stack].location);
        dictionary->bytes.failed |= !vector_push(&locations, location);
    }
    Otlp__Stack record = OTLP__STACK__INIT;
    record.n_locations = locations.count;
    record.locations = locations.items;
    field_put_record(&dictionary->bytes, TABLE_STACKS, &record.base);
    return index;
}

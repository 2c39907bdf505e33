#include "format/pprof/message.h"

#include "base/text.h"
#include "format/common/import.h"

void pprof_message_fini(struct pprof_message *message)
{
    string_pool_fini(&message->strings);
    numbering_fini(&message->mappings);
    numbering_fini(&message->functions);
    numbering_fini(&message->locations);
    vector_fini(&message->lines);
    vector_fini(&message->line_pointers);
    buffer_fini(&message->safe_text);
}

/* Strict decoders refuse what is not UTF-8, and pprof prints names to a terminal as they are. */
uint64_t pprof_message_string(struct pprof_message *message, const char *text)
{
    size_t next = string_pool_count(&message->strings);
    string_id id = 0;
    message->bytes->failed |= !string_pool_intern(&message->strings, text, strlen(text), &id);
    if (id == next) {
        struct buffer *safe = &message->safe_text;
        buffer_clear(safe);
        text_put_safe(safe, text);
        field_put_buffer(message->bytes, FIELD_STRING, safe);
    }
    return id;
}

static uint64_t string_of(struct pprof_message *message, string_id id)
{
    return pprof_message_string(message, profile_text(message->profile, id));
}

/* Sets `*id`, and is true if the record is still to be put. */
static bool is_new(struct pprof_message *message, struct numbering *table, uint64_t key,
                   uint64_t *id)
{
    uint32_t number;
    bool added = numbering_add(table, key, &number);
    message->bytes->failed |= table->failed;
    *id = (uint64_t)number + 1;
    return added;
}

uint64_t pprof_message_mapping(struct pprof_message *message, module_id id, enum code_kind kind)
{
    Pprof__Mapping record = PPROF__MAPPING__INIT;
    if (!id && kind != CODE_KERNEL && kind != CODE_JIT)
        return 0;
    if (!is_new(message, &message->mappings, id_pair(id, id ? 0 : kind), &record.id))
        return record.id;
    const struct module *module = &message->profile->modules.items[id];
    const struct module_span *span = &message->spans[id];
    record.filename =
        id ? string_of(message, module->path)
           : pprof_message_string(message, kind == CODE_KERNEL ? PATH_OF_KERNEL : PATH_OF_JIT);
    record.build_id = string_of(message, module->build_id);
    record.has_functions = true; /* or pprof would name the code again, from any file at hand */
    record.has_filenames = record.has_line_numbers = span->has_lines;
    record.has_inline_frames = span->has_inlining;
    const struct module_place place = module_place(module, span);
    record.memory_start = place.start;
    record.memory_limit = place.limit;
    record.file_offset = place.file_offset;
    field_put_record(message->bytes, FIELD_MAPPING, &record.base);
    return record.id;
}

/* A pprof line has no file of its own, so a function is written once for each of its files. */
static uint64_t function_of(struct pprof_message *message, const struct frame *frame)
{
    const struct function *function = &message->profile->functions.items[frame->function];
    string_id file = frame->file ? frame->file : function->file;
    Pprof__Function record = PPROF__FUNCTION__INIT;
    if (!is_new(message, &message->functions, id_pair(frame->function, file), &record.id))
        return record.id;
    record.name = string_of(message, function->name);
    record.system_name = string_of(message, function->linkage_name);
    record.filename = string_of(message, file);
    record.start_line = file == function->file ? function->line : 0;
    field_put_record(message->bytes, FIELD_FUNCTION, &record.base);
    return record.id;
}

static bool gather_lines(struct pprof_message *message, frame_id innermost)
{
    const struct frame *frames = message->profile->frames.items;
    message->lines.count = message->line_pointers.count = 0;
    for (frame_id frame = innermost; frame; frame = frames[frame].outer) {
        Pprof__Line line = PPROF__LINE__INIT;
        line.function_id = function_of(message, &frames[frame]);
        line.line = frames[frame].line;
        if (!vector_push(&message->lines, line))
            return false;
    }
    for (size_t i = 0; i < message->lines.count; i++)
        if (!vector_push(&message->line_pointers, &message->lines.items[i]))
            return false;
    return true;
}

uint64_t pprof_message_location(struct pprof_message *message, location_id id)
{
    Pprof__Location record = PPROF__LOCATION__INIT;
    if (!is_new(message, &message->locations, id, &record.id))
        return record.id;
    const struct location *location = &message->profile->locations.items[id];
    record.mapping_id = pprof_message_mapping(message, location->module, location->kind);
    if (location->flags & LOCATION_HAS_ADDRESS)
        record.address = location_lookup_address(location);
    message->bytes->failed |= !gather_lines(message, location->frame);
    record.n_line = message->line_pointers.count;
    record.line = message->line_pointers.items;
    field_put_record(message->bytes, FIELD_LOCATION, &record.base);
    return record.id;
}

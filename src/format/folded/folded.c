/* Folded stacks: lines of `process;outermost;...;innermost WEIGHT`. */
#include "base/limits.h"
#include "base/map.h"
#include "base/text.h"
#include "elf/symbols/demangle.h"
#include "format/common/import.h"
#include "format/common/lines.h"
#include "format/folded/sheet.h"
#include "format/format.h"
#include "query/flame_tree.h"

#define SUFFIX_KERNEL "_[k]"
#define SUFFIX_INLINED "_[i]"
#define SUFFIX_JIT "_[j]"

/* Beside its frames a line may hold a process, a marker under it, and a waiting state. */
enum { MOST_FIELDS = LIMIT_FRAMES + 3, SUFFIX_BYTES = sizeof SUFFIX_KERNEL - 1 };

struct field {
    const char *name;
    size_t length;
    enum code_kind kind;
    enum marker marker;
    bool inlined;
};

struct reader {
    struct profile *profile;
    VECTOR(struct field) fields; /* of one line, innermost first */
    VECTOR(amount) amounts;      /* by sample */
    struct map plain_locations;  /* by name and kind */
};

static void reader_fini(struct reader *reader)
{
    vector_fini(&reader->fields);
    vector_fini(&reader->amounts);
    map_fini(&reader->plain_locations);
}

/* The `; ` of a Rust array type, as in `f<[u8; 2]>`, divides nothing. */
static const char *field_start(const char *line, const char *end)
{
    const char *start = memrchr(line, ';', (size_t)(end - line));
    while (start && start[1] == ' ' && start[2 + strcspn(start + 2, "[];")] == ']')
        start = memrchr(line, ';', (size_t)(start - line));
    return start ? start + 1 : line;
}

static bool take_suffix(struct field *field, const char *suffix)
{
    if (field->length <= SUFFIX_BYTES ||
        memcmp(field->name + field->length - SUFFIX_BYTES, suffix, SUFFIX_BYTES) != 0)
        return false;
    field->length -= SUFFIX_BYTES;
    return true;
}

static struct field parse_field(const char *start, const char *end)
{
    struct field field = {.name = start, .length = (size_t)(end - start)};
    field.inlined = take_suffix(&field, SUFFIX_INLINED);
    if (take_suffix(&field, SUFFIX_KERNEL))
        field.kind = CODE_KERNEL;
    else if (take_suffix(&field, SUFFIX_JIT))
        field.kind = CODE_JIT;
    else if (!field.inlined)
        field.marker = marker_from_name(field.name, field.length);
    return field;
}

/* Stops one past MOST_FIELDS. False when memory runs out. */
static bool split_fields(struct reader *reader, const char *line)
{
    reader->fields.count = 0;
    for (const char *end = line + strlen(line); reader->fields.count <= MOST_FIELDS;) {
        const char *start = field_start(line, end);
        const char *name = skip_blanks(start);
        if (name < end &&
            !vector_push(&reader->fields, parse_field(name, before_blanks(name, end))))
            return false;
        if (start == line)
            break;
        end = start - 1;
    }
    return true;
}

/* Drops the outer fields of too deep a stack. True if there were any. */
static bool limit_depth(struct reader *reader)
{
    const struct field *fields = reader->fields.items;
    size_t count = reader->fields.count;
    if (count <= LIMIT_FRAMES)
        return false;
    size_t most = LIMIT_FRAMES + (fields[0].marker != MARKER_NONE);
    if (count > most && is_root_marker(fields[most].marker))
        most += 2;
    else if (count > most && is_root_marker(fields[most - 1].marker))
        most += 1;
    if (count <= most)
        return false;
    reader->fields.count = LIMIT_FRAMES + (fields[0].marker != MARKER_NONE);
    return true;
}

static frame_id intern_frame(struct profile *profile, string_id name, frame_id outer, bool inlined)
{
    struct function row = {.linkage_name = name};
    if (name_is_half_demangled(profile_text(profile, name)))
        row.full_name = profile_demangled(profile, name);
    function_id function = profile_intern_function(profile, row);
    return profile_intern_frame(
        profile, (struct frame){.function = function, .outer = outer, .inlined = inlined});
}

static location_id location_of(struct reader *reader, const struct field *field, location_id outer)
{
    struct profile *profile = reader->profile;
    if (field->marker)
        return profile_marker(profile, field->marker);
    string_id name = profile_intern_text(profile, field->name, field->length);
    struct map_entry *known =
        field->inlined ? NULL : map_put(&reader->plain_locations, id_pair(name, field->kind));
    if (known && known->number)
        return (location_id)known->number;

    struct location host = profile->locations.items[outer];
    struct location location = {.kind = outer ? host.kind : field->kind,
                                .frame = intern_frame(profile, name, host.frame, field->inlined)};
    location_id id = profile_intern_named_location(profile, location);
    if (known)
        known->number = id;
    return id;
}

static struct sample sample_of_fields(struct reader *reader)
{
    struct profile *profile = reader->profile;
    struct sample sample = {.cpu = CPU_UNKNOWN,
                            .end = limit_depth(reader) ? WALK_TRUNCATED : WALK_UNKNOWN};
    stack_id stack = profile_stack_root(profile, sample.end);
    location_id host = 0; /* what the next field is inlined into */
    for (size_t i = reader->fields.count; i--;) {
        const struct field *field = &reader->fields.items[i];
        sample_apply_marker(&sample, field->marker, i == 0);
        location_id location = location_of(reader, field, host);
        host = i && field[-1].inlined && !field->marker ? location : 0;
        if (!host)
            stack = profile_intern_stack(profile, stack, location);
    }
    sample.stack = profile_stack_leaf(profile, stack, STATE_RUNNING);
    return sample;
}

/* Column N is event N. */
static bool add_line(struct reader *reader, const char *line, const amount *values, size_t columns,
                     struct error *err)
{
    if (!split_fields(reader, line))
        return fail_memory(err);
    struct sample sample = sample_of_fields(reader);
    for (; sample.event < columns; sample.event++) {
        if (!vector_push(&reader->amounts, values[sample.event]))
            return fail_memory(err);
        profile_add_sample(reader->profile, &sample);
    }
    return profile_check(reader->profile, err);
}

static bool folded_read(struct profile *profile, struct input *input,
                        const struct read_options *options, struct error *err)
{
    SCOPED(sheet) sheet = {0};
    if (!sheet_init(&sheet, input, options->monitor, err))
        return false;
    size_t columns = sheet.columns;
    profile_set_property(profile, PROPERTY_FACT, FACT_FORMAT, "folded");
    import_event(profile, "samples", UNIT_COUNT, (struct event){0});
    if (columns == 2)
        import_event(profile, "before", UNIT_COUNT, (struct event){0});

    SCOPED(reader) reader = {.profile = profile};
    for (struct row row; sheet_next(&sheet, &row);)
        if (!add_line(&reader, row.stack, row.values, columns, err) ||
            !expansion_check(profile, 0, input, options, err))
            return false;
    if (!sheet_finish(&sheet, err))
        return false;
    if (columns == 2)
        monitor_warn(options->monitor,
                     "%s: two numbers a line, so the second is shown; for the first, add "
                     "--event before",
                     input_name(input));
    return amounts_apply(profile, reader.amounts.items, input_name(input), err);
}

static const char *suffix_of(const struct call_node *node)
{
    if (node->code == CODE_MANAGED)
        return SUFFIX_JIT;
    if (node->inlined)
        return SUFFIX_INLINED;
    if (node->code == CODE_KERNEL)
        return SUFFIX_KERNEL;
    return node->code == CODE_JIT ? SUFFIX_JIT : "";
}

/* A `;` becomes `:`, as the tools that read this format expect. */
static void put_field(struct buffer *line, const struct call_node *node, const char *name)
{
    if (node->parent)
        buffer_put_byte(line, ';');
    else if (line_is_remark(name))
        buffer_printf(line, "\\x%02x", (uint8_t)*name++);
    size_t start = line->size;
    text_put_safe(line, name);
    for (size_t i = start; i < line->size; i++)
        if (line->bytes[i] == ';')
            line->bytes[i] = ':';
    buffer_put_text(line, suffix_of(node));
}

static bool folded_write(const struct profile *profile, struct output *out,
                         const struct write_options *options, struct error *err)
{
    SCOPED(call_tree) tree = {0};
    if (!flame_tree_init(&tree, profile, options->count, err))
        return false;
    AUTO_FREE size_t *line_size = array_new(tree.nodes.count, sizeof *line_size); /* by node */
    if (!line_size)
        return fail_memory(err);

    SCOPED(buffer) line = {0};
    for (uint32_t id = 0; (id = call_tree_next(&tree, id, 0)) && !output_failed(out);) {
        const struct call_node *node = &tree.nodes.items[id];
        line.size = line_size[node->parent];
        put_field(&line, node, flame_node_name(node, profile));
        line_size[id] = line.size;
        if (!node->is_leaf)
            continue;
        output_buffer(out, &line);
        output_char(out, ' ');
        output_decimal(out, node->self.weight,
                       options->count ? 1 : profile_shown_event(profile)->scale);
        output_char(out, '\n');
    }
    return true;
}

const struct format format_folded = {
    .name = "folded",
    .endings = (const char *const[]){".folded", ".collapsed", ".txt", NULL},
    .detail = DETAIL_PROCESSES,
    .one_event = true,
    .recognize = sheet_recognize,
    .read = folded_read,
    .write = folded_write,
};

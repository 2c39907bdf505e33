#include "pipeline/tracepoint_fields.h"

#include <ctype.h>

#include "base/numbers.h"
#include "base/text.h"

struct field {
    const char *name;
    size_t offset, size;
    bool is_signed, is_int, is_array, is_text;
    bool is_dynamic, is_relative;
};

struct tracepoint_fields {
    uint64_t id;
    struct buffer format; /* holds the names */
    VECTOR(struct field) list;
};

void tracepoint_fields_free(struct tracepoint_fields *fields)
{
    if (!fields)
        return;
    buffer_fini(&fields->format);
    vector_fini(&fields->list);
    free(fields);
}

/* As "char comm[16]", "const char * name" or "__data_loc char[] path". */
static void read_declaration(struct field *field, char *declaration)
{
    char *bracket = strchr(declaration, '[');
    if (bracket && text_ends_with(declaration, "]"))
        *bracket = '\0';
    const char *name = strchr(declaration, '\0');
    while (name > declaration && (isalnum((unsigned char)name[-1]) || name[-1] == '_'))
        name--;
    field->name = name;
    field->is_int = text_starts_with(declaration, "int ") && name == declaration + strlen("int ");
    field->is_array = bracket != NULL;
    field->is_text = bracket && !strchr(declaration, '*') && !strstr(declaration, "unsigned ") &&
                     memmem(declaration, (size_t)(name - declaration), "char", strlen("char"));
    field->is_relative = text_starts_with(declaration, "__rel_loc");
    field->is_dynamic = field->is_relative || text_starts_with(declaration, "__data_loc");
}

/* False if it has no such figure. */
static bool read_figure(const char *line, const char *label, size_t *value)
{
    const char *found = line ? strstr(line, label) : NULL;
    if (found)
        *value = MIN(strtoul(found + strlen(label), NULL, 10), INT32_MAX);
    return found;
}

/* "DECLARATION;\toffset:8;\tsize:4;\tsigned:1;". Those that every record has are left out. */
static bool add_field(struct tracepoint_fields *fields, char *line)
{
    struct field field = {0};
    read_declaration(&field, strsep(&line, ";"));
    if (!*field.name || !read_figure(line, "offset:", &field.offset) ||
        !read_figure(line, "size:", &field.size))
        return false;
    field.is_signed = strstr(line, "signed:1") != NULL;
    return text_starts_with(field.name, "common_") || vector_push(&fields->list, field);
}

/* Not by libtraceevent, which crashes on some damaged texts. How the kernel prints a record comes
 * last, and is of no use here. */
static bool read_lines(struct tracepoint_fields *fields, char *rest)
{
    size_t id = 0;
    for (char *line; (line = strsep(&rest, "\n"));) {
        if (text_starts_with(line, "print fmt:"))
            return (fields->id = id) != 0;
        if (!text_starts_with(line, "\tfield:"))
            read_figure(line, "ID: ", &id);
        else if (!add_field(fields, line + strlen("\tfield:")))
            return false;
    }
    return false;
}

struct tracepoint_fields *tracepoint_fields_new(struct cursor format)
{
    AUTO(tracepoint_fields) *fields = calloc(1, sizeof *fields);
    if (!fields)
        return NULL;
    buffer_put(&fields->format, format.next, cursor_left(&format));
    buffer_put_byte(&fields->format, '\0');
    return !fields->format.failed && read_lines(fields, (char *)fields->format.bytes) ? TAKE(fields)
                                                                                      : NULL;
}

uint64_t tracepoint_id(const struct tracepoint_fields *fields)
{
    return fields->id;
}

size_t tracepoint_record_bytes(const struct tracepoint_fields *fields, bool with_dynamic)
{
    size_t size = 0;
    for (size_t i = 0; i < fields->list.count; i++) {
        const struct field *field = &fields->list.items[i];
        if (!field->is_dynamic)
            size = MAX(size, field->offset + field->size);
        else if (with_dynamic)
            return SIZE_MAX;
    }
    return size;
}

/* A dynamic field holds the size and the offset of its bytes. */
static struct cursor bytes_of(const struct field *field, struct cursor record)
{
    size_t offset = field->offset, size = field->size;
    cursor_seek(&record, offset);
    if (field->is_dynamic) {
        uint32_t place = cursor_u32(&record);
        cursor_seek(&record, (place & UINT16_MAX) + (field->is_relative ? offset + size : 0));
        size = MIN(place >> 16, cursor_left(&record));
    }
    return cursor_slice(&record, size);
}

/* A system call's arguments all take eight bytes, whatever their types. */
static int64_t number_of(const struct field *field, struct cursor in)
{
    unsigned size = (unsigned)cursor_left(&in);
    uint64_t value = cursor_uint(&in, size);
    if (size == sizeof value && field->is_int)
        return (int32_t)value;
    unsigned spare = 64 - 8 * size;
    return field->is_signed ? (int64_t)(value << spare) >> spare : (int64_t)value;
}

size_t tracepoint_labels(const struct tracepoint_fields *fields, struct cursor record,
                         struct profile *profile,
                         struct sample_label labels[static MOST_TRACEPOINT_FIELDS])
{
    size_t count = 0;
    for (size_t i = 0; i < fields->list.count && count < MOST_TRACEPOINT_FIELDS; i++) {
        const struct field *field = &fields->list.items[i];
        struct cursor in = bytes_of(field, record);
        size_t size = cursor_left(&in);
        bool is_text = field->is_text;
        if (in.failed || !size || text_equal(field->name, "__syscall_nr") ||
            (!is_text && (field->is_array || size > sizeof(uint64_t))))
            continue;
        const char *text = (const char *)in.next;
        labels[count++] = (struct sample_label){
            profile_intern_string(profile, field->name),
            is_text ? profile_intern_text(profile, text, strnlen(text, size)) : 0,
            is_text ? 0 : number_of(field, in), .kind = is_text ? LABEL_OBJECT : LABEL_NUMBER};
    }
    return count;
}

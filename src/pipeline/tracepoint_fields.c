#include "pipeline/tracepoint_fields.h"

#include <traceevent/event-parse.h>

#include "base/numbers.h"

struct tracepoint_fields {
    struct tep_handle *parser;
    struct tep_event *event; /* the parser's */
};

void tracepoint_fields_free(struct tracepoint_fields *fields)
{
    if (fields)
        tep_free(fields->parser);
    free(fields);
}

/* How the kernel prints a record is an expression in C, and is of no use here. */
struct tracepoint_fields *tracepoint_fields_new(struct cursor format)
{
    static const char PRINTING[] = "print fmt: ";
    const uint8_t *printing = memmem(format.next, cursor_left(&format), PRINTING, strlen(PRINTING));
    struct tracepoint_fields *fields = printing ? calloc(1, sizeof *fields) : NULL;
    if (!fields)
        return NULL;
    SCOPED(buffer) text = {0};
    buffer_put(&text, format.next, (size_t)(printing - format.next));
    buffer_printf(&text, "%s\"\"\n", PRINTING);
    fields->parser = tep_alloc();
    if (fields->parser && !text.failed &&
        tep_parse_format(fields->parser, &fields->event, buffer_text(&text), text.size, "") == 0)
        return fields;
    tracepoint_fields_free(fields);
    return NULL;
}

uint64_t tracepoint_id(const struct tracepoint_fields *fields)
{
    return (uint64_t)fields->event->id;
}

size_t tracepoint_record_bytes(const struct tracepoint_fields *fields)
{
    size_t size = 0;
    for (const struct tep_format_field *field = fields->event->format.fields; field;
         field = field->next)
        size = field->flags & TEP_FIELD_IS_DYNAMIC
                   ? SIZE_MAX
                   : MAX(size, (size_t)field->offset + (size_t)field->size);
    return size;
}

/* A dynamic field holds the size and the offset of its bytes. */
static struct cursor bytes_of(const struct tep_format_field *field, struct cursor record)
{
    size_t offset = (size_t)field->offset, size = (size_t)field->size;
    cursor_seek(&record, offset);
    if (field->flags & TEP_FIELD_IS_DYNAMIC) {
        uint32_t place = cursor_u32(&record);
        cursor_seek(&record, (place & UINT16_MAX) +
                                 (field->flags & TEP_FIELD_IS_RELATIVE ? offset + size : 0));
        size = MIN(place >> 16, cursor_left(&record));
    }
    return cursor_slice(&record, size);
}

/* A system call's arguments all take eight bytes, whatever their types. */
static int64_t number_of(const struct tep_format_field *field, struct cursor in)
{
    unsigned size = (unsigned)cursor_left(&in);
    uint64_t value = cursor_uint(&in, size);
    if (size == sizeof value && strcmp(field->type, "int") == 0)
        return (int32_t)value;
    unsigned spare = 64 - 8 * size;
    return field->flags & TEP_FIELD_IS_SIGNED ? (int64_t)(value << spare) >> spare : (int64_t)value;
}

size_t tracepoint_labels(const struct tracepoint_fields *fields, struct cursor record,
                         struct profile *profile,
                         struct sample_label labels[static MOST_TRACEPOINT_FIELDS])
{
    size_t count = 0;
    for (const struct tep_format_field *field = fields->event->format.fields;
         field && count < MOST_TRACEPOINT_FIELDS; field = field->next) {
        struct cursor in = bytes_of(field, record);
        size_t size = cursor_left(&in);
        bool is_text = field->flags & TEP_FIELD_IS_STRING && strstr(field->type, "char");
        if (in.failed || !size || strcmp(field->name, "__syscall_nr") == 0 ||
            (!is_text && (field->flags & TEP_FIELD_IS_ARRAY || size > sizeof(uint64_t))))
            continue;
        const char *text = (const char *)in.next;
        labels[count++] = (struct sample_label){
            profile_intern_string(profile, field->name),
            is_text ? profile_intern_text(profile, text, strnlen(text, size)) : 0,
            is_text ? 0 : number_of(field, in), .kind = is_text ? LABEL_OBJECT : LABEL_NUMBER};
    }
    return count;
}

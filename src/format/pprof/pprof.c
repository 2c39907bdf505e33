/* pprof, as a row of the table. */
#include "format/pprof/encoder.h"
#include "format/pprof/pprof_reader.h"

enum { CONVINCING_RECORDS = 4 };

/* Almost any short text decodes as fields, but seldom as a record whose own fields are known. */
static bool is_known_record(const struct field *field)
{
    SCOPED(record) record = {0};
    return cursor_left(&field->bytes) && record_unpack(&record, field) &&
           !record.message->n_unknown_fields;
}

/* The format has no magic number, so its first fields have to make sense. */
static enum match recognize(struct cursor head, const struct read_options *options)
{
    (void)options;
    unsigned signs = 0;
    struct field field;
    enum field_status status;
    while ((status = field_next(&head, &field)) == FIELD_WHOLE && signs < CONVINCING_RECORDS) {
        if (field_record_type(field.number))
            signs += is_known_record(&field);
        else if (field.number == FIELD_STRING && !cursor_left(&field.bytes))
            signs++;
    }
    if (signs == CONVINCING_RECORDS)
        return MATCH_LIKELY;
    return signs && status != FIELD_DAMAGED ? MATCH_POSSIBLE : MATCH_NONE;
}

static bool write_pprof(const struct profile *profile, struct output *out,
                        const struct write_options *options, struct error *err)
{
    struct pprof_options choices = {
        .owner = BY_THREAD, .by_count = options->count, .monitor = options->monitor};
    AUTO(pprof_encoder) *encoder = pprof_encoder_new(profile, &choices, err);
    SCOPED(buffer) message = {0};
    size_t next = 0;
    if (!encoder || !pprof_encode(encoder, &next, (struct pprof_limits){0}, &message, err))
        return false;
    output_start_gzip(out);
    output_buffer(out, &message);
    return true;
}

const struct format format_pprof = {
    .name = "pprof",
    .endings = (const char *const[]){".pprof", ".pb", ".prof", NULL},
    .detail = DETAIL_THREADS,
    .binary = true,
    .recognize = recognize,
    .read = pprof_read,
    .write = write_pprof,
};

/* Reads a pprof file in passes, so that each record comes after those that it refers to. */
#include <stdio.h>

#include "base/numbers.h"
#include "base/text.h"
#include "format/common/import.h"
#include "format/pprof/pprof_reader.h"

enum pass { PASS_STRINGS, PASS_HEADINGS, PASS_LOCATIONS, PASS_SAMPLES, PASS_COUNT };

enum { MOST_COMMENTS = 64, FIELDS_A_STEP = 4096 };

static void pprof_reader_fini(struct pprof_reader *reader)
{
    vector_fini(&reader->strings);
    map_fini(&reader->mappings.ids.others);
    vector_fini(&reader->mappings.all);
    map_fini(&reader->functions.ids.others);
    vector_fini(&reader->functions.all);
    map_fini(&reader->locations.ids.others);
    vector_fini(&reader->locations.all);
    vector_fini(&reader->columns);
    thread_table_fini(&reader->threads);
    vector_fini(&reader->stack);
}

static enum pass pass_of(uint64_t field_number)
{
    if (field_number == FIELD_STRING)
        return PASS_STRINGS;
    if (field_number == FIELD_LOCATION)
        return PASS_LOCATIONS;
    return field_number == FIELD_SAMPLE ? PASS_SAMPLES : PASS_HEADINGS;
}

static bool add_string(struct pprof_reader *reader, struct cursor bytes)
{
    if (!reader->strings.count && cursor_left(&bytes))
        return pprof_damaged(reader, "its first string is not empty");
    string_id text =
        profile_intern_text(reader->profile, (const char *)bytes.next, cursor_left(&bytes));
    return vector_push(&reader->strings, text) || fail_memory(reader->err);
}

static bool add_value_type(struct pprof_reader *reader, uint64_t field_number,
                           const Pprof__ValueType *type)
{
    struct pprof_column column = {0};
    if (!pprof_string(reader, type->type, &column.type) ||
        !pprof_string(reader, type->unit, &column.unit))
        return false;
    if (field_number == FIELD_PERIOD_TYPE) {
        reader->period_type = column;
        return true;
    }
    if (reader->columns.count == UINT16_MAX)
        return fail(reader->err, "%s: passes the limit of 65,535 events; split it", reader->name);
    return vector_push(&reader->columns, column) || fail_memory(reader->err);
}

static bool add_comment(struct pprof_reader *reader, uint64_t index)
{
    string_id text;
    if (!pprof_string(reader, index, &text))
        return false;
    reader->guessed_counts |=
        text_starts_with(profile_text(reader->profile, text), NOTE_SAMPLE_COUNTS ": ");
    if (text && reader->comments < MOST_COMMENTS) {
        char key[32];
        snprintf(key, sizeof key, "comment_%u", ++reader->comments);
        profile_set_property(reader->profile, PROPERTY_FACT, key,
                             profile_text(reader->profile, text));
    }
    return true;
}

static bool add_comments(struct pprof_reader *reader, struct field *field)
{
    bool ok = field->has_bytes || add_comment(reader, field->value);
    while (ok && field->has_bytes && cursor_left(&field->bytes))
        ok = add_comment(reader, cursor_uleb(&field->bytes));
    return ok;
}

static bool add_record(struct pprof_reader *reader, const struct field *field)
{
    SCOPED(record) record = {0};
    if (!record_unpack(&record, field)) {
        if (record.too_large)
            return fail(reader->err, "%s: one record passes the limit of %d MiB; shorten it",
                        reader->name, RECORD_LIMIT_MIB);
        return record.out_of_memory ? fail_memory(reader->err)
                                    : pprof_damaged(reader, "a record cannot be decoded");
    }
    const void *message = record.message;
    switch (field->number) {
    case FIELD_SAMPLE:
        return pprof_add_sample(reader, message);
    case FIELD_MAPPING:
        return pprof_add_mapping(reader, message);
    case FIELD_LOCATION:
        return pprof_add_location(reader, message);
    case FIELD_FUNCTION:
        return pprof_add_function(reader, message);
    default:
        return add_value_type(reader, field->number, message);
    }
}

static bool add_field(struct pprof_reader *reader, struct field *field)
{
    int64_t number = MAX((int64_t)field->value, 0);
    switch (field->number) {
    case FIELD_STRING:
        return add_string(reader, field->bytes);
    case FIELD_COMMENT:
        return add_comments(reader, field);
    case FIELD_DEFAULT_SAMPLE_TYPE:
        return pprof_string(reader, field->value, &reader->default_type);
    case FIELD_TIME_NS:
        reader->profile->wall_start_ns = number;
        return true;
    case FIELD_DURATION_NS:
        reader->profile->duration_ns = number;
        return true;
    case FIELD_PERIOD:
        reader->period = number;
        return true;
    default:
        return !field_record_type(field->number) || add_record(reader, field);
    }
}

/* Roughly, beside the profile. */
static uint64_t memory_used(const struct pprof_reader *reader)
{
    uint64_t rows =
        reader->mappings.all.count + reader->functions.all.count + reader->locations.all.count;
    return 2 * rows * EXPANDED_ROW_BYTES + reader->strings.count * sizeof(string_id);
}

static bool run_pass(struct pprof_reader *reader, enum pass pass, struct cursor in,
                     const struct input *input, const struct read_options *options)
{
    const uint64_t size = cursor_left(&in);
    struct field field;
    enum field_status status;
    for (size_t count = 1; (status = field_next(&in, &field)) == FIELD_WHOLE; count++) {
        if (count % FIELDS_A_STEP == 0 &&
            !monitor_step(options->monitor, "reading", pass * size + cursor_offset(&in),
                          PASS_COUNT * size, reader->err))
            return false;
        if (pass_of(field.number) != pass)
            continue;
        if (!add_field(reader, &field) || !profile_check(reader->profile, reader->err) ||
            !expansion_check(reader->profile, size + memory_used(reader), input, options,
                             reader->err))
            return false;
    }
    reader->cut |= status == FIELD_CUT;
    return status != FIELD_DAMAGED || pprof_damaged(reader, "a field cannot be decoded");
}

static bool finish(const struct pprof_reader *reader, const struct monitor *monitor)
{
    struct profile *profile = reader->profile;
    if (!profile->samples.rows && (reader->cut || !reader->columns.count))
        return fail(reader->err, "%s: a pprof file cut short before any sample; get a fresh copy",
                    reader->name);
    if (reader->cut)
        monitor_warn(monitor, "%s: cut short; samples and names may be missing", reader->name);
    if (reader->guessed_counts)
        profile_set_property(profile, PROPERTY_NOTE, NOTE_SAMPLE_COUNTS,
                             "the file gives no numbers of samples, so they are a guess");
    profile_set_property(profile, PROPERTY_FACT, FACT_FORMAT, "pprof");
    return true;
}

bool pprof_read(struct profile *profile, struct input *input, const struct read_options *options,
                struct error *err)
{
    SCOPED(buffer) bytes = {0};
    if (!input_read_all(input, &bytes, options->expansion_limit, err))
        return false;
    SCOPED(pprof_reader) reader = {.profile = profile,
                                   .name = input_name(input),
                                   .cut = input_is_truncated(input),
                                   .err = err};
    for (enum pass pass = 0; pass < PASS_COUNT; pass++)
        if (!run_pass(&reader, pass, cursor_over(bytes.bytes, bytes.size), input, options) ||
            (pass == PASS_HEADINGS && !pprof_add_events(&reader)))
            return false;
    return finish(&reader, options->monitor);
}

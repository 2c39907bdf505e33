/* The header of the seekable layout, and the sections that it points to. */
#include "base/numbers.h"
#include "format/perf_data/perf_reader.h"

enum {
    HEADER_BYTES = 104,
    OLDEST_HEADER_BYTES = 72, /* it has no features */
    SECTION_BYTES = 16,
    EVENT_TYPE_BYTES = 72,
    FEATURE_BITS = 64, /* of 256; none of use is higher */
    HOSTNAME_BIT = 1 << 3,
};

/* Far above the largest real one, a list of build IDs. */
#define LARGEST_SECTION (64 * MIB)

struct section {
    uint64_t offset, size;
};

struct header {
    uint64_t size, attr_entry_size;
    struct section attrs, data, event_types;
    uint64_t features;
};

static struct section read_section(struct cursor *in)
{
    struct section section = {.offset = cursor_u64(in)};
    section.size = cursor_u64(in);
    return section;
}

/* A cursor that has failed unless the whole section is there. It is valid until the next call. */
static struct cursor load(struct perf_reader *reader, struct section section)
{
    struct cursor in = cursor_over(NULL, 0);
    if (section.size <= LARGEST_SECTION)
        in = spool_peek(&reader->file, perf_windows_current(&reader->windows), section.offset,
                        section.size, 0);
    in = with_byte_order(reader, in);
    return cursor_slice(&in, section.size);
}

/* The bitmap is an array of the writer's longs. Every perf with features records the host's name,
 * so its bit tells a big-endian writer's width. */
static uint64_t read_feature_bits(struct cursor *in)
{
    uint64_t bits = cursor_u64(in);
    bool narrow = in->big_endian && !(bits & HOSTNAME_BIT) && bits >> 32 & HOSTNAME_BIT;
    return narrow ? bits << 32 | bits >> 32 : bits;
}

static bool read_fields(struct perf_reader *reader, struct header *header)
{
    struct cursor in = load(reader, (struct section){0, HEADER_BYTES});
    cursor_u64(&in); /* magic */
    header->size = cursor_u64(&in);
    header->attr_entry_size = cursor_u64(&in);
    header->attrs = read_section(&in);
    header->data = read_section(&in);
    header->event_types = read_section(&in);
    header->features = header->size >= HEADER_BYTES ? read_feature_bits(&in) : 0;
    return !in.failed && header->size >= OLDEST_HEADER_BYTES &&
           header->attr_entry_size >= PERF_ATTR_SIZE_VER0 + SECTION_BYTES &&
           header->attr_entry_size <= header->attrs.size &&
           header->data.size <= UINT64_MAX - header->data.offset;
}

static bool fail_header(struct perf_reader *reader, struct error *err)
{
    const char *name = input_name(reader->input);
    return spool_window_check(perf_windows_current(&reader->windows), name, err) &&
           fail(err, "%s: a perf.data whose header is cut short or damaged; get a fresh copy",
                name);
}

static bool read_events(struct perf_reader *reader, const struct header *header, struct error *err)
{
    SCOPED(buffer) entries = {0};
    struct cursor in = load(reader, header->attrs);
    if (in.failed)
        return fail_header(reader, err);
    buffer_put(&entries, in.next, cursor_left(&in));
    if (entries.failed)
        return fail_memory(err);
    uint64_t id_bytes = 0;
    in = with_byte_order(reader, cursor_over(entries.bytes, entries.size));
    while (cursor_left(&in) >= header->attr_entry_size) {
        struct cursor attr = cursor_slice(&in, header->attr_entry_size - SECTION_BYTES);
        struct cursor ids = load(reader, read_section(&in));
        id_bytes += cursor_left(&ids);
        if (ids.failed || id_bytes > spool_size(&reader->file))
            return fail_header(reader, err);
        if (!perf_events_add(&reader->events, attr, ids, err))
            return fail_in(err, "%s", input_name(reader->input));
    }
    return true;
}

/* The table after the data has a section for each bit that is set. */
static bool read_features(struct perf_reader *reader, const struct header *header,
                          struct error *err)
{
    struct section entry = {header->data.offset + header->data.size, SECTION_BYTES};
    for (uint64_t feature = 0; feature < FEATURE_BITS; feature++) {
        if (!(header->features >> feature & 1))
            continue;
        struct cursor in = load(reader, entry);
        struct section section = read_section(&in);
        entry.offset += SECTION_BYTES;
        uint64_t file_size = spool_size(&reader->file);
        if (in.failed || section.offset > file_size || section.size > file_size - section.offset)
            reader->lacks_features = true;
        else if (perf_feature_is_used(feature) &&
                 !perf_read_feature(reader, feature, load(reader, section), err))
            return false;
    }
    return true;
}

bool perf_read_header(struct perf_reader *reader, uint64_t *data_start, uint64_t *data_end,
                      struct error *err)
{
    struct header header;
    if (!read_fields(reader, &header))
        return fail_header(reader, err);
    if (!read_events(reader, &header, err))
        return false;
    struct cursor types = load(reader, header.event_types);
    while (cursor_left(&types) >= EVENT_TYPE_BYTES)
        perf_read_event_type(reader, cursor_slice(&types, EVENT_TYPE_BYTES));

    *data_start = header.data.offset;
    *data_end = header.data.offset + header.data.size;
    if (header.data.size)
        return read_features(reader, &header, err);
    /* perf fills in the size, and writes the features, as it exits. */
    *data_end = spool_size(&reader->file);
    reader->unfinished = true;
    reader->is_folder = header.features >> FEATURE_FOLDER & 1;
    return true;
}

/* What a perf.data says about its recording: events, their names, build IDs and the machine. */
#include "base/limits.h"
#include "format/perf_data/perf_reader.h"

enum feature {
    FEATURE_TRACEPOINTS = 1,
    FEATURE_BUILD_IDS = 2,
    FEATURE_HOST = 3,
    FEATURE_KERNEL_RELEASE = 4,
    FEATURE_ARCH = 6,
    FEATURE_COMMAND_LINE = 11,
    FEATURE_EVENT_NAMES = 12,
    FEATURE_STAT = 19,
    FEATURE_CLOCK = 29,
};

enum { BUILD_ID_BYTES = 20, MISC_BUILD_ID_SIZE = 1 << 15, UPDATE_NAME = 2 };

/* The text that fills `field`, up to its first NUL. */
static string_id intern_field(struct perf_reader *reader, struct cursor field)
{
    const char *text = (const char *)field.next;
    return profile_intern_text(reader->profile, text, strnlen(text, cursor_left(&field)));
}

static string_id read_string(struct perf_reader *reader, struct cursor *in)
{
    return intern_field(reader, cursor_slice(in, cursor_u32(in)));
}

static const char *read_text(struct perf_reader *reader, struct cursor *in)
{
    return profile_text(reader->profile, read_string(reader, in));
}

static void set_fact(struct perf_reader *reader, const char *key, const char *value)
{
    if (*value)
        profile_set_property(reader->profile, PROPERTY_FACT, key, value);
}

/* Before perf 5.10 there is no size, and a shorter ID is padded with zeros. */
static size_t size_without_padding(const uint8_t *build_id)
{
    size_t size = BUILD_ID_BYTES;
    while (size && memcmp(build_id + size - 4, "\0\0\0", 4) == 0)
        size -= 4;
    return size;
}

static void read_build_id(struct perf_reader *reader, struct perf_record record)
{
    struct cursor in = perf_record_body(record);
    cursor_u32(&in); /* pid */
    const uint8_t *build_id = cursor_bytes(&in, BUILD_ID_BYTES);
    size_t size = cursor_u8(&in);
    cursor_skip(&in, 3);
    const char *path = cursor_string(&in);
    unsigned mode = record.misc & PERF_RECORD_MISC_CPUMODE_MASK;
    reader->damaged_records += in.failed;
    if (in.failed || mode == PERF_RECORD_MISC_GUEST_KERNEL || mode == PERF_RECORD_MISC_GUEST_USER)
        return;
    size = record.misc & MISC_BUILD_ID_SIZE ? MIN(size, BUILD_ID_BYTES)
                                            : size_without_padding(build_id);
    if (size)
        pipeline_expect_build_id(reader->pipeline, path, build_id, size);
    if (mode == PERF_RECORD_MISC_KERNEL)
        recorded_kernel_note_build_id(&reader->kernel, path, build_id, size);
}

static void read_build_ids(struct perf_reader *reader, struct cursor *in)
{
    while (cursor_left(in) >= sizeof(struct perf_event_header)) {
        struct perf_record record = perf_record_at(in->next, in->big_endian);
        if (record.size < sizeof(struct perf_event_header))
            cursor_fail(in);
        else if (cursor_bytes(in, record.size))
            read_build_id(reader, record);
    }
}

static bool read_command_line(struct perf_reader *reader, struct cursor *in, struct error *err)
{
    SCOPED(buffer) line = {0};
    for (uint32_t left = cursor_u32(in); left && !in->failed; left--) {
        struct cursor word = cursor_slice(in, cursor_u32(in));
        buffer_put_text(&line, line.size ? " " : "");
        buffer_put(&line, word.next, strnlen((const char *)word.next, cursor_left(&word)));
    }
    line.size = MIN(line.size, LIMIT_NAME_BYTES);
    set_fact(reader, FACT_TARGET, buffer_text(&line));
    return !line.failed || fail_memory(err);
}

/* They come in the order of the attrs, with the ids again, which say more where there are any. */
static void read_event_names(struct perf_reader *reader, struct cursor *in)
{
    uint32_t count = cursor_u32(in), attr_size = cursor_u32(in);
    struct perf_events *events = &reader->events;
    for (uint32_t i = 0; i < count && i < events->all.count && !in->failed; i++) {
        cursor_skip(in, attr_size);
        uint64_t id_count = cursor_u32(in);
        string_id name = read_string(reader, in);
        struct cursor ids = cursor_slice(in, id_count * sizeof(uint64_t));
        uint64_t id = cursor_u64(&ids);
        struct perf_event *event = id ? perf_events_find(events, id) : &events->all.items[i];
        if (event && !in->failed)
            event->name = name;
    }
}

static void read_clock(struct perf_reader *reader, struct cursor *in)
{
    cursor_skip(in, 2 * sizeof(uint32_t)); /* version, clock */
    uint64_t wall_ns = cursor_u64(in), clock_ns = cursor_u64(in);
    if (!in->failed)
        reader->wall_minus_clock_ns = (int64_t)(wall_ns - clock_ns);
}

static bool read_feature(struct perf_reader *reader, uint64_t feature, struct cursor *in,
                         struct error *err)
{
    const char *name = input_name(reader->input);
    switch (feature) {
    case FEATURE_TRACEPOINTS:
        perf_read_tracepoints(reader, *in);
        return true;
    case FEATURE_BUILD_IDS:
        read_build_ids(reader, in);
        return true;
    case FEATURE_HOST:
    case FEATURE_KERNEL_RELEASE:
        set_fact(reader, feature == FEATURE_HOST ? FACT_HOST : FACT_KERNEL, read_text(reader, in));
        return true;
    case FEATURE_ARCH:
        reader->profile->arch = arch_from_name(read_text(reader, in));
        reader->knows_arch = !in->failed;
        return true;
    case FEATURE_COMMAND_LINE:
        return read_command_line(reader, in, err);
    case FEATURE_EVENT_NAMES:
        read_event_names(reader, in);
        return true;
    case FEATURE_CLOCK:
        read_clock(reader, in);
        return true;
    case FEATURE_STAT:
        return fail(err, "%s: counts from perf stat, which hold no samples; use perf record", name);
    case FEATURE_FOLDER:
        reader->is_folder = cursor_u64(in) != 0;
        return true;
    default:
        return true;
    }
}

bool perf_feature_is_used(uint64_t feature)
{
    const uint64_t used = 1 << FEATURE_TRACEPOINTS | 1 << FEATURE_BUILD_IDS | 1 << FEATURE_HOST |
                          1 << FEATURE_KERNEL_RELEASE | 1 << FEATURE_ARCH |
                          1 << FEATURE_COMMAND_LINE | 1 << FEATURE_EVENT_NAMES | 1 << FEATURE_STAT |
                          1 << FEATURE_FOLDER | 1 << FEATURE_CLOCK;
    return feature < 64 && used >> feature & 1;
}

bool perf_read_feature(struct perf_reader *reader, uint64_t feature, struct cursor in,
                       struct error *err)
{
    bool present = cursor_left(&in) || feature == FEATURE_STAT;
    if (present && !read_feature(reader, feature, &in, err))
        return false;
    reader->lacks_features |= in.failed;
    return true;
}

void perf_read_event_type(struct perf_reader *reader, struct cursor in)
{
    uint64_t config = cursor_u64(&in);
    perf_events_describe_tracepoint(&reader->events, config, intern_field(reader, in),
                                    cursor_over("", 0));
}

static bool read_attr(struct perf_reader *reader, struct cursor in, struct error *err)
{
    struct cursor ahead = in;
    cursor_u32(&ahead); /* type */
    uint32_t size = cursor_u32(&ahead);
    struct cursor attr = cursor_slice(&in, size ? size : PERF_ATTR_SIZE_VER0);
    if (in.failed)
        return fail(err, "%s: a perf.data whose list of events is damaged; get a fresh copy",
                    input_name(reader->input));
    return perf_events_add(&reader->events, attr, in, err) ||
           fail_in(err, "%s", input_name(reader->input));
}

static void read_event_update(struct perf_reader *reader, struct cursor in)
{
    uint64_t kind = cursor_u64(&in);
    struct perf_event *event = perf_events_find(&reader->events, cursor_u64(&in));
    if (kind == UPDATE_NAME && event && !in.failed)
        event->name = intern_field(reader, in);
}

bool perf_read_description(struct perf_reader *reader, struct perf_record record, struct error *err)
{
    struct cursor in = perf_record_body(record);
    if (record.type == RECORD_ATTR && !reader->queue.file)
        return read_attr(reader, in, err);
    if (record.type == RECORD_FEATURE) {
        uint64_t feature = cursor_u64(&in);
        /* A pipe has every feature that can be written, whether it applies or not. */
        return feature == FEATURE_STAT || feature == FEATURE_FOLDER ||
               perf_read_feature(reader, feature, in, err);
    }
    if (record.type == RECORD_EVENT_TYPE)
        perf_read_event_type(reader, in);
    else if (record.type == RECORD_EVENT_UPDATE)
        read_event_update(reader, in);
    else if (record.type == RECORD_BUILD_ID)
        read_build_id(reader, record);
    return true;
}

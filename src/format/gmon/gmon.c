/* Reads gmon.out. The histograms become the default event, and the arcs the event "calls". */
#include "format/gmon/gmon.h"

#include <inttypes.h>
#include <math.h>

#include "base/text.h"
#include "format/common/import.h"
#include "format/gmon/bin_shares.h"

enum { HEADER_BYTES = 20, LONGEST_RECORD_HEAD = 64, BINS_AT_A_TIME = 32 * 1024 };

enum { BSD_VERSION = 0x51879 };

struct reader {
    struct address_counter *counter;
    struct input *input;
    struct gmon_sharing sharing;
    unsigned address_size;
    bool big_endian;
    bool cut;
    uint32_t rate; /* as in gprof, the first histogram's unit and rate hold for all */
    char unit[GMON_UNIT_BYTES + 1];
    bool has_histogram;
};

struct histogram {
    uint64_t low, high;
    uint32_t bins;
};

static bool has_gnu_header(struct cursor head)
{
    const uint8_t *magic = cursor_bytes(&head, strlen(GMON_MAGIC));
    uint32_t version = cursor_u32(&head);
    return !head.failed && memcmp(magic, GMON_MAGIC, strlen(GMON_MAGIC)) == 0 &&
           (version <= GMON_VERSION || __builtin_bswap32(version) == GMON_VERSION);
}

static bool has_bsd_header(struct cursor head, unsigned address_size)
{
    cursor_skip(&head, 2 * address_size + sizeof(uint32_t));
    uint32_t version = cursor_u32(&head);
    return version == BSD_VERSION || __builtin_bswap32(version) == BSD_VERSION;
}

static enum match gmon_recognize(struct cursor head, const struct read_options *options)
{
    (void)options;
    if (has_gnu_header(head))
        return MATCH_MAGIC;
    return has_bsd_header(head, 4) || has_bsd_header(head, 8) ? MATCH_LIKELY : MATCH_NONE;
}

static struct cursor peek(struct reader *reader, size_t size)
{
    struct cursor in = input_peek_exactly(reader->input, size);
    in.big_endian = reader->big_endian;
    return in;
}

/* Passes what was read through `in`. False if the stream ended too early for it. */
static bool pass(struct reader *reader, const struct cursor *in)
{
    reader->cut |= in->failed;
    input_skip(reader->input, cursor_offset(in));
    return !in->failed;
}

static bool fail_damaged(const struct reader *reader, struct error *err)
{
    return fail(err,
                "%s: damaged at byte %" PRIu64 ", or not of %s, whose addresses have %u bytes; "
                "check --elf",
                input_name(reader->input), input_offset(reader->input),
                binary_facts(reader->counter->binary)->path, reader->address_size);
}

static uint64_t bin_start(const struct histogram *histogram, uint64_t bin)
{
    uint64_t steps = (histogram->high - histogram->low) / GMON_SMALLEST_BIN;
    uint64_t step = histogram->low / GMON_SMALLEST_BIN + (__uint128_t)steps * bin / histogram->bins;
    return step * GMON_SMALLEST_BIN;
}

static void read_bins(struct reader *reader, const struct histogram *histogram)
{
    for (uint64_t bin = 0; bin < histogram->bins && !reader->cut;) {
        uint64_t end = MIN(bin + BINS_AT_A_TIME, histogram->bins);
        struct cursor in = peek(reader, (end - bin) * sizeof(uint16_t));
        for (; bin < end; bin++) {
            uint16_t count = cursor_u16(&in);
            if (!count)
                continue;
            uint64_t start = bin_start(histogram, bin);
            gmon_share_bin(&reader->sharing, start, bin_start(histogram, bin + 1) - start, count);
        }
        pass(reader, &in);
    }
}

static bool is_unit(const char *text)
{
    for (const char *next = text; *next; next++)
        if (*next < ' ' || *next > '~')
            return false;
    return *text;
}

static bool read_histogram(struct reader *reader, struct cursor in, struct error *err)
{
    struct histogram histogram;
    histogram.low = cursor_uint(&in, reader->address_size);
    histogram.high = cursor_uint(&in, reader->address_size);
    histogram.bins = cursor_u32(&in);
    uint32_t rate = cursor_u32(&in);
    char unit[sizeof reader->unit] = "";
    cursor_copy(&in, unit, GMON_UNIT_BYTES);
    cursor_skip(&in, 1);
    if (!in.failed && (histogram.high < histogram.low || !is_unit(unit) ||
                       (reader->has_histogram && !text_equal(unit, reader->unit))))
        return fail_damaged(reader, err);
    if (!pass(reader, &in))
        return true;
    reader->rate = reader->has_histogram ? reader->rate : rate;
    memcpy(reader->unit, unit, sizeof unit);
    reader->has_histogram = true;
    read_bins(reader, &histogram);
    return true;
}

static void read_arc(struct reader *reader, struct cursor in, unsigned count_size)
{
    uint64_t caller = cursor_uint(&in, reader->address_size);
    uint64_t callee = cursor_uint(&in, reader->address_size);
    uint64_t count = cursor_uint(&in, count_size);
    if (!pass(reader, &in) || !count)
        return;
    event_id calls = import_event(reader->counter->profile, "calls", UNIT_COUNT, (struct event){0});
    /* Writers round the return address down, even to its function's first byte. */
    const struct symbol *function = symbols_at(reader->sharing.symbols, caller);
    caller += function && function->address == caller ? GMON_SMALLEST_BIN : 0;
    address_counter_add_call(reader->counter, calls, caller, callee, MIN(count, INT64_MAX));
}

static void skip_blocks(struct reader *reader, struct cursor in)
{
    uint64_t count = cursor_u32(&in);
    if (pass(reader, &in))
        reader->cut = !input_skip(reader->input, count * 2 * reader->address_size);
}

static bool read_records(struct reader *reader, struct error *err)
{
    reader->cut = !input_skip(reader->input, HEADER_BYTES);
    while (!reader->cut) {
        struct cursor in = peek(reader, LONGEST_RECORD_HEAD);
        uint8_t tag = cursor_u8(&in);
        if (in.failed)
            break;
        if (tag == GMON_ARC)
            read_arc(reader, in, sizeof(uint32_t));
        else if (tag == GMON_BLOCKS)
            skip_blocks(reader, in);
        else if (tag != GMON_HISTOGRAM)
            return fail_damaged(reader, err);
        else if (!read_histogram(reader, in, err))
            return false;
    }
    return input_check(reader->input, err);
}

static bool read_bsd(struct reader *reader, struct error *err)
{
    struct cursor in = peek(reader, LONGEST_RECORD_HEAD);
    struct histogram histogram;
    histogram.low = cursor_uint(&in, reader->address_size);
    histogram.high = cursor_uint(&in, reader->address_size);
    uint32_t bytes = cursor_u32(&in), version = cursor_u32(&in);
    reader->rate = cursor_u32(&in);
    cursor_skip(&in, GMON_SPARE_BYTES);
    if (!in.failed &&
        (version != BSD_VERSION || histogram.high < histogram.low || bytes < cursor_offset(&in)))
        return fail_damaged(reader, err);
    histogram.bins = (bytes - cursor_offset(&in)) / sizeof(uint16_t);
    memcpy(reader->unit, GMON_SECONDS, sizeof GMON_SECONDS);
    pass(reader, &in);
    read_bins(reader, &histogram);
    while (!reader->cut && (in = peek(reader, LONGEST_RECORD_HEAD), cursor_left(&in)))
        read_arc(reader, in, reader->address_size);
    return input_check(reader->input, err);
}

static bool finish(struct reader *reader, const struct read_options *options, struct error *err)
{
    struct address_counter *counter = reader->counter;
    if (!reader->rate)
        return address_counter_finish(counter, address_counter_plain_event(counter), 1, options,
                                      err);
    bool is_time = text_equal(reader->unit, GMON_SECONDS);
    uint64_t scale = is_time || reader->rate == 1 ? 1 : 1000000;
    double weight_each = (double)(is_time ? NS_PER_SECOND : scale) / reader->rate;
    event_id event =
        import_event(counter->profile, is_time ? "cpu-time" : reader->unit,
                     is_time ? UNIT_NANOSECONDS : UNIT_COUNT,
                     (struct event){.scale = scale, .period = llround(weight_each), .shown = true});
    return address_counter_finish(counter, event, weight_each, options, err);
}

static bool gmon_read(struct profile *profile, struct input *input,
                      const struct read_options *options, struct error *err)
{
    profile_set_property(profile, PROPERTY_FACT, FACT_FORMAT, "gmon");
    SCOPED(address_counter) counter = {0};
    if (!address_counter_init(&counter, profile, input, "a gmon.out", options, err))
        return false;
    const struct binary_facts *facts = binary_facts(counter.binary);
    struct reader reader = {&counter,
                            input,
                            {&counter, binary_symbols(counter.binary)},
                            facts->pointer_size,
                            facts->big_endian};
    bool is_gnu = has_gnu_header(input_peek(input, HEADER_BYTES));
    if (!(is_gnu ? read_records : read_bsd)(&reader, err))
        return false;
    if (reader.cut && !counter.counts.count)
        return fail(err, "%s: cut short before its first sample, or not of %s; check --elf",
                    input_name(input), facts->path);
    if (reader.cut || input_is_truncated(input))
        monitor_warn(options->monitor, "%s: cut short; what came before the cut is used",
                     input_name(input));
    gmon_sharing_warn(&reader.sharing);
    return finish(&reader, options, err);
}

const struct format format_gmon = {
    .name = "gmon",
    .endings = (const char *const[]){"gmon.out", ".gmon", NULL},
    .detail = DETAIL_PROCESSES,
    .one_event = true,
    .one_module = true,
    .binary = true,
    .recognize = gmon_recognize,
    .read = gmon_read,
    .write = gmon_write,
};

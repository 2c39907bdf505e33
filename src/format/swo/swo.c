/* A raw capture of a Cortex-M's SWO pin, with PC sampling on and the TPIU's formatter off. */
#include "base/cursor.h"
#include "base/quantity.h"
#include "format/addresses/counter.h"

enum { LONGEST_ITM_PACKET = 7 };

/* The packets that the ITM and the DWT send. */
enum itm_kind {
    ITM_PC_SAMPLE,
    ITM_SLEEP_SAMPLE,
    ITM_OVERFLOW,
    ITM_OTHER,   /* timestamps, software ports, exceptions, data trace */
    ITM_IDLE,    /* a byte of a synchronisation packet */
    ITM_INVALID, /* a byte that starts no packet */
    ITM_KIND_COUNT
};

struct itm_packet {
    enum itm_kind kind;
    uint32_t address; /* of a PC sample */
};

enum {
    HEADER_PC_SAMPLE = 0x17,
    HEADER_SLEEP_SAMPLE = 0x15,
    HEADER_OVERFLOW = 0x70,
    HEADER_SYNC_END = 0x80,
    HEADER_GLOBAL_TIME_LOW = 0x94,
    HEADER_GLOBAL_TIME_HIGH = 0xb4,
    SIZE_BITS = 0x03,
    FROM_HARDWARE = 0x04,
    MORE_FOLLOWS = 0x80,
};

/* Counter wraps, exceptions and data trace. PC samples have been dealt with. */
static bool is_known_source(uint8_t header)
{
    unsigned id = header >> 3;
    return !(header & FROM_HARDWARE) || id <= 1 || (id >= 8 && id <= 23);
}

static enum itm_kind pass_source_packet(struct cursor *in, uint8_t header)
{
    if (!is_known_source(header))
        return ITM_INVALID;
    cursor_skip(in, 1 << ((header & SIZE_BITS) - 1));
    return ITM_OTHER;
}

static enum itm_kind pass_protocol_packet(struct cursor *in, uint8_t header)
{
    bool is_local_time = !(header & 0x0f) && (header < MORE_FOLLOWS || header >= 0xc0);
    bool is_global_time = header == HEADER_GLOBAL_TIME_LOW || header == HEADER_GLOBAL_TIME_HIGH;
    bool is_extension = header & 0x08;
    if (!is_local_time && !is_global_time && !is_extension)
        return ITM_INVALID;
    unsigned most = header == HEADER_GLOBAL_TIME_HIGH ? LONGEST_ITM_PACKET - 1 : 4;
    for (uint8_t last = header; most && (last & MORE_FOLLOWS); most--)
        last = cursor_u8(in);
    return ITM_OTHER;
}

/* Passes one packet. `in` fails if it ends inside it. */
static struct itm_packet itm_next(struct cursor *in)
{
    uint8_t header = cursor_u8(in);
    switch (header) {
    case HEADER_PC_SAMPLE:
        return (struct itm_packet){ITM_PC_SAMPLE, cursor_u32(in)};
    case HEADER_SLEEP_SAMPLE:
        return (struct itm_packet){cursor_u8(in) ? ITM_INVALID : ITM_SLEEP_SAMPLE};
    case HEADER_OVERFLOW:
        return (struct itm_packet){ITM_OVERFLOW};
    case 0:
    case HEADER_SYNC_END:
        return (struct itm_packet){ITM_IDLE};
    default:
        return (struct itm_packet){header & SIZE_BITS ? pass_source_packet(in, header)
                                                      : pass_protocol_packet(in, header)};
    }
}

enum { SURVEY_BYTES = 4096, BLOCK_BYTES = 64 * 1024 };

/* Packets by kind. */
struct survey {
    uint64_t kinds[ITM_KIND_COUNT];
};

static struct survey survey_of(struct cursor in)
{
    struct survey survey = {0};
    while (cursor_left(&in)) {
        enum itm_kind kind = itm_next(&in).kind;
        survey.kinds[kind] += !in.failed;
    }
    return survey;
}

static bool is_tpiu_framed(struct cursor head)
{
    static const uint8_t SYNC[] = {0xff, 0xff, 0xff, 0x7f};
    return memmem(head.next, cursor_left(&head), SYNC, sizeof SYNC) != NULL;
}

/* There is no magic number. But text has no byte 0x17, and in other bytes one packet in six is
 * invalid, and one in 256 a sample. */
static bool looks_like_itm(struct cursor head)
{
    struct survey survey = survey_of(head);
    uint64_t samples = survey.kinds[ITM_PC_SAMPLE] + survey.kinds[ITM_SLEEP_SAMPLE];
    return samples > 2 * survey.kinds[ITM_INVALID] && samples * 1000 > survey.kinds[ITM_OTHER];
}

static enum match recognize(struct cursor head, const struct read_options *options)
{
    bool suits = looks_like_itm(head) || (options->search.elf && is_tpiu_framed(head));
    return suits ? MATCH_POSSIBLE : MATCH_NONE;
}

static bool is_code(const struct address_counter *counter, uint32_t address)
{
    const struct segment *segment = binary_segment_at(counter->binary, address);
    return segment && segment->executable;
}

/* A capture may begin inside a packet, whose tail would swallow the start of the next. */
static size_t first_packet_offset(const struct address_counter *counter, struct cursor head)
{
    size_t best = 0;
    int64_t best_score = INT64_MIN;
    for (size_t offset = 0; offset < MIN(LONGEST_ITM_PACKET, cursor_left(&head)); offset++) {
        struct cursor in =
            cursor_over(head.next + offset, MIN(cursor_left(&head), SURVEY_BYTES) - offset);
        int64_t score = 0;
        while (cursor_left(&in)) {
            struct itm_packet packet = itm_next(&in);
            score += packet.kind == ITM_PC_SAMPLE && is_code(counter, packet.address);
        }
        best = score > best_score ? offset : best;
        best_score = MAX(best_score, score);
    }
    return best;
}

/* False if the stream ends inside a packet. */
static bool count_packets(struct address_counter *counter, struct input *input,
                          struct survey *survey)
{
    for (;;) {
        struct cursor in = input_peek(input, BLOCK_BYTES);
        size_t reserve = cursor_left(&in) < BLOCK_BYTES ? 0 : LONGEST_ITM_PACKET;
        size_t size = cursor_left(&in);
        while (cursor_left(&in) > reserve) {
            struct itm_packet packet = itm_next(&in);
            if (in.failed)
                return false;
            survey->kinds[packet.kind]++;
            if (packet.kind == ITM_PC_SAMPLE)
                address_counter_add(counter, packet.address, 1);
        }
        if (!reserve)
            return true;
        input_skip(input, size - cursor_left(&in));
    }
}

static void report_gaps(struct address_counter *counter, const struct survey *survey, bool whole)
{
    uint64_t overflows = survey->kinds[ITM_OVERFLOW], invalid = survey->kinds[ITM_INVALID];
    if (overflows) {
        profile_add_loss(counter->profile, (struct loss){.count = overflows, .cpu = CPU_UNKNOWN});
        monitor_warn(counter->monitor,
                     "%s: the target dropped packets %s times; sample less often, or raise the "
                     "SWO clock",
                     counter->input_name, quantity_count(overflows).text);
    }
    if (invalid)
        monitor_warn(counter->monitor,
                     "%s: skipped %s bytes that start no packet; check the baud rate",
                     counter->input_name, quantity_count(invalid).text);
    if (!whole)
        monitor_warn(counter->monitor, "%s: cut short in its last packet, which is left out",
                     counter->input_name);
}

static bool read_swo(struct profile *profile, struct input *input,
                     const struct read_options *options, struct error *err)
{
    struct cursor head = input_peek(input, LONG_HEAD);
    if (is_tpiu_framed(head) && !looks_like_itm(head))
        return fail(err, "%s: an SWO capture in the TPIU's frames; capture with its formatter off",
                    input_name(input));
    SCOPED(address_counter) counter = {0};
    if (!address_counter_init(&counter, profile, input, "an SWO capture", options, err))
        return false;
    profile_set_property(profile, PROPERTY_FACT, FACT_FORMAT, "swo");
    input_skip(input, first_packet_offset(&counter, head));
    struct survey survey = {0};
    bool whole = count_packets(&counter, input, &survey);
    if (!input_check(input, err))
        return false;
    report_gaps(&counter, &survey, whole && !input_was_cut(input));
    counter.without_address = survey.kinds[ITM_SLEEP_SAMPLE];
    return address_counter_finish(&counter, address_counter_plain_event(&counter), 1, options, err);
}

const struct format format_swo = {
    .name = "swo",
    .recognize = recognize,
    .read = read_swo,
};

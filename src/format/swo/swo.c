/* A raw capture of a Cortex-M's SWO pin, with the TPIU's formatter off. */
#include "format/addresses/counter.h"
#include "pipeline/swo/swo_stream.h"
#include "profile/idle_samples.h"

enum { BLOCK_BYTES = 64 * 1024 };

static bool is_tpiu_framed(struct cursor head)
{
    static const uint8_t SYNC[] = {0xff, 0xff, 0xff, 0x7f};
    return memmem(head.next, cursor_left(&head), SYNC, sizeof SYNC) != NULL;
}

/* There is no magic number. But text has neither the byte 0x17 nor 0x0e, and in other bytes one
 * packet in six is invalid, and one in a hundred a sample or an exception. */
static bool looks_like_itm(struct cursor in)
{
    uint64_t telling = 0, invalid = 0, others = 0;
    for (enum itm_kind kind; kind = itm_next(&in).kind, !in.failed;) {
        telling += kind == ITM_PC_SAMPLE || kind == ITM_SLEEP_SAMPLE || itm_is_exception(kind);
        invalid += kind == ITM_INVALID;
        others += kind == ITM_OTHER || kind == ITM_TIMESTAMP;
    }
    return telling > 2 * invalid && telling * 1000 > others;
}

static enum match recognize(struct cursor head, const struct read_options *options)
{
    bool suits = looks_like_itm(head) || (options->search.elf && is_tpiu_framed(head));
    return suits ? MATCH_POSSIBLE : MATCH_NONE;
}

static void count_address(void *counter, uint32_t address)
{
    address_counter_add(counter, address, 1);
}

/* False if the input ends inside a packet. */
static bool count_packets(struct swo_stream *stream, struct input *input)
{
    for (;;) {
        struct cursor in = input_peek(input, BLOCK_BYTES);
        size_t taken = swo_stream_decode(stream, in);
        if (cursor_left(&in) < BLOCK_BYTES)
            return taken == cursor_left(&in);
        input_skip(input, taken);
    }
}

static void report_gaps(struct address_counter *counter, const struct swo_stream *stream,
                        bool whole)
{
    uint64_t overflows = stream->packets[ITM_OVERFLOW];
    if (overflows)
        profile_add_loss(counter->profile, (struct loss){.count = overflows, .cpu = CPU_UNKNOWN});
    swo_stream_report_gaps(stream, counter->monitor);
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
    SCOPED(swo_stream) stream = {counter.input_name, counter.binary, count_address, &counter};
    input_skip(input, swo_stream_first_packet(&stream, head));
    bool whole = count_packets(&stream, input);
    if (!input_check(input, err))
        return false;
    report_gaps(&counter, &stream, whole && !input_is_truncated(input));
    counter.without_address = stream.packets[ITM_SLEEP_SAMPLE];
    counter.labels_without_address = counter.without_address ? profile_idle_labels(profile) : 0;
    event_id samples = address_counter_plain_event(&counter);
    swo_stream_flush_exceptions(&stream, profile, counter.pipeline, ADDRESS_COUNTER_TASK);
    return address_counter_finish(&counter, samples, 1, options, err);
}

const struct format format_swo = {
    .name = "swo",
    .recognize = recognize,
    .read = read_swo,
};

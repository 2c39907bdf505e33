#include "record/gdb/remote/rsp_packet.h"

#include "base/text.h"

enum { RUN_BIAS = 29, ESCAPE_MASK = 0x20 };

void packet_decoder_fini(struct packet_decoder *decoder)
{
    buffer_fini(&decoder->payload);
}

static enum packet_event begin(struct packet_decoder *decoder, bool is_notification)
{
    buffer_clear(&decoder->payload);
    *decoder = (struct packet_decoder){
        .payload = decoder->payload, .part = PART_PAYLOAD, .is_notification = is_notification};
    return PACKET_NONE;
}

static enum packet_event take_between(struct packet_decoder *decoder, uint8_t byte)
{
    if (byte == '$' || byte == '%')
        return begin(decoder, byte == '%');
    return byte == '+' ? PACKET_ACK : byte == '-' ? PACKET_NAK : PACKET_NONE;
}

static void repeat_last(struct packet_decoder *decoder, int times)
{
    struct buffer *payload = &decoder->payload;
    decoder->damaged |= times <= 0 || !payload->size;
    for (int i = 0; i < times && payload->size; i++)
        buffer_put_byte(payload, payload->bytes[payload->size - 1]);
}

static enum packet_event take_payload(struct packet_decoder *decoder, uint8_t byte)
{
    bool is_run_length = decoder->part == PART_RUN;
    if (byte == '$' && !is_run_length)
        return begin(decoder, false); /* the end of the last one was lost */
    if (byte == '#' && !is_run_length) {
        decoder->part = PART_SUM_HIGH;
        return PACKET_NONE;
    }
    decoder->sum += byte;
    decoder->part = byte == '*' && !is_run_length ? PART_RUN : PART_PAYLOAD;
    if (is_run_length)
        repeat_last(decoder, byte - RUN_BIAS);
    else if (byte != '*')
        buffer_put_byte(&decoder->payload, byte);
    if (decoder->payload.size <= LIMIT_PACKET_BYTES)
        return PACKET_NONE;
    decoder->part = PART_BETWEEN;
    return PACKET_TOO_LONG;
}

static enum packet_event take_sum(struct packet_decoder *decoder, uint8_t byte)
{
    bool is_high = decoder->part == PART_SUM_HIGH;
    decoder->damaged |= text_hex_digit(byte) != (is_high ? decoder->sum >> 4 : decoder->sum & 15);
    decoder->part = is_high ? PART_SUM_LOW : PART_BETWEEN;
    if (is_high || decoder->is_notification)
        return PACKET_NONE;
    return decoder->damaged ? PACKET_DAMAGED : PACKET_WHOLE;
}

enum packet_event packet_decode(struct packet_decoder *decoder, struct cursor *in)
{
    enum packet_event event = PACKET_NONE;
    while (event == PACKET_NONE && cursor_left(in)) {
        uint8_t byte = cursor_u8(in);
        if (decoder->part == PART_BETWEEN)
            event = take_between(decoder, byte);
        else if (decoder->part == PART_PAYLOAD || decoder->part == PART_RUN)
            event = take_payload(decoder, byte);
        else
            event = take_sum(decoder, byte);
    }
    return event;
}

void packet_encode(struct buffer *to, const char *payload)
{
    uint8_t sum = 0;
    for (const char *next = payload; *next; next++)
        sum += (uint8_t)*next;
    buffer_printf(to, "$%s#%02x", payload, sum);
}

void packet_unescape(struct buffer *to, struct cursor in)
{
    while (cursor_left(&in)) {
        uint8_t byte = cursor_u8(&in);
        buffer_put_byte(to, byte == '}' ? cursor_u8(&in) ^ ESCAPE_MASK : byte);
    }
}

bool packet_read_hex(struct cursor *in, uint8_t *bytes, size_t size)
{
    for (size_t i = 0; i < size; i++) {
        int high = text_hex_digit(cursor_u8(in));
        int low = text_hex_digit(cursor_u8(in));
        if (high < 0 || low < 0)
            return false;
        bytes[i] = high << 4 | low;
    }
    return true;
}

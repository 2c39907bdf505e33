/* The framing of the GDB remote protocol: "$payload#checksum". It does no input or output. */
#pragma once

#include "base/buffer.h"
#include "base/cursor.h"
#include "base/numbers.h"

/* Of a payload, with its runs spelled out. */
#define LIMIT_PACKET_BYTES MIB

enum packet_event {
    PACKET_NONE, /* more bytes are needed */
    PACKET_ACK,
    PACKET_NAK,
    PACKET_WHOLE,
    PACKET_DAMAGED,
    PACKET_TOO_LONG,
};

enum packet_part { PART_BETWEEN, PART_PAYLOAD, PART_RUN, PART_SUM_HIGH, PART_SUM_LOW };

/* All zeros is a decoder between packets. */
struct packet_decoder {
    struct buffer payload; /* after PACKET_WHOLE; check its `failed` */
    enum packet_part part;
    uint8_t sum;
    bool damaged, is_notification;
};

void packet_decoder_fini(struct packet_decoder *decoder);

/* Consumes `in` up to the end of the next event. Noise and notifications are passed over. */
enum packet_event packet_decode(struct packet_decoder *decoder, struct cursor *in);

/* Appends a whole packet. The payload holds none of "$#}*". */
void packet_encode(struct buffer *to, const char *payload);

/* Appends binary data, with its "}" escapes undone. */
void packet_unescape(struct buffer *to, struct cursor in);

/* Reads `size` bytes, of two hexadecimal digits each. False if they are not all there. */
bool packet_read_hex(struct cursor *in, uint8_t *bytes, size_t size);

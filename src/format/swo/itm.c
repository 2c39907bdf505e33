#include "format/swo/itm.h"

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

struct itm_packet itm_next(struct cursor *in)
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

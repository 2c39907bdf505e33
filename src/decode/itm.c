#include "decode/itm.h"

enum {
    HEADER_PC_SAMPLE = 0x17,
    HEADER_SLEEP_SAMPLE = 0x15,
    HEADER_EXCEPTION = 0x0e,
    HEADER_OVERFLOW = 0x70,
    HEADER_SYNC_END = 0x80,
    HEADER_GLOBAL_TIME_LOW = 0x94,
    HEADER_GLOBAL_TIME_HIGH = 0xb4,
    SIZE_BITS = 0x03,
    FROM_HARDWARE = 0x04,
    MORE_FOLLOWS = 0x80,
};

/* Counter wraps and data trace. PC samples and exceptions have been dealt with. */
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

static struct itm_packet read_protocol_packet(struct cursor *in, uint8_t header)
{
    bool is_local_time = !(header & 0x0f) && (header < MORE_FOLLOWS || header >= 0xc0);
    bool is_global_time = header == HEADER_GLOBAL_TIME_LOW || header == HEADER_GLOBAL_TIME_HIGH;
    bool is_extension = header & 0x08;
    if (!is_local_time && !is_global_time && !is_extension)
        return (struct itm_packet){ITM_INVALID};
    unsigned most = header == HEADER_GLOBAL_TIME_HIGH ? LONGEST_ITM_PACKET - 1 : 4;
    uint64_t value = header & MORE_FOLLOWS ? 0 : header >> 4;
    uint8_t last = header;
    for (unsigned i = 0; i < most && (last & MORE_FOLLOWS); i++) {
        last = cursor_u8(in);
        value |= (uint64_t)(last & ~MORE_FOLLOWS) << 7 * i;
    }
    return (struct itm_packet){is_local_time ? ITM_TIMESTAMP : ITM_OTHER, (uint32_t)value};
}

static struct itm_packet read_exception(struct cursor *in)
{
    static const enum itm_kind KINDS[] = {ITM_OTHER, ITM_EXCEPTION_ENTRY, ITM_EXCEPTION_EXIT,
                                          ITM_EXCEPTION_RETURN};
    uint16_t payload = cursor_u16(in), number = payload & 0x1ff;
    enum itm_kind kind = KINDS[payload >> 12 & 3];
    return (struct itm_packet){number || kind == ITM_EXCEPTION_RETURN ? kind : ITM_OTHER, number};
}

struct itm_packet itm_next(struct cursor *in)
{
    uint8_t header = cursor_u8(in);
    switch (header) {
    case HEADER_PC_SAMPLE:
        return (struct itm_packet){ITM_PC_SAMPLE, cursor_u32(in)};
    case HEADER_SLEEP_SAMPLE:
        return (struct itm_packet){cursor_u8(in) ? ITM_INVALID : ITM_SLEEP_SAMPLE};
    case HEADER_EXCEPTION:
        return read_exception(in);
    case HEADER_OVERFLOW:
        return (struct itm_packet){ITM_OVERFLOW};
    case 0:
    case HEADER_SYNC_END:
        return (struct itm_packet){ITM_IDLE};
    default:
        return header & SIZE_BITS ? (struct itm_packet){pass_source_packet(in, header)}
                                  : read_protocol_packet(in, header);
    }
}

/* The packets that a Cortex-M's ITM and DWT send over SWO, with the TPIU's formatter off. */
#pragma once

#include "base/cursor.h"

enum { LONGEST_ITM_PACKET = 7 };

enum itm_kind {
    ITM_PC_SAMPLE,
    ITM_SLEEP_SAMPLE,
    ITM_EXCEPTION_ENTRY,
    ITM_EXCEPTION_EXIT,
    ITM_EXCEPTION_RETURN, /* to an exception that was preempted, or to thread mode, which is 0 */
    ITM_TIMESTAMP,        /* the time of the packets before it, since the last timestamp */
    ITM_OVERFLOW,
    ITM_OTHER,   /* global timestamps, software ports, counters, data trace */
    ITM_IDLE,    /* a byte of a synchronisation packet */
    ITM_INVALID, /* a byte that starts no packet */
    ITM_KIND_COUNT
};

struct itm_packet {
    enum itm_kind kind;
    uint32_t value; /* an address, an exception's number, or ticks of the timestamps' clock */
};

/* Passes one packet. `in` fails if it ends inside it. */
struct itm_packet itm_next(struct cursor *in);

static inline bool itm_is_exception(enum itm_kind kind)
{
    return kind >= ITM_EXCEPTION_ENTRY && kind <= ITM_EXCEPTION_RETURN;
}

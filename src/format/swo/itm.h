/* The packets that a Cortex-M's ITM and DWT send, as they leave the SWO pin. */
#pragma once

#include "base/cursor.h"

enum { LONGEST_ITM_PACKET = 7 };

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

/* Passes one packet. `in` fails if it ends inside it. */
struct itm_packet itm_next(struct cursor *in);

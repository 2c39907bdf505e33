/* For made-up runtimes whose frames lie among the locals of native ones. */
#pragma once

#include "unwind/walk.h"

/* The index of the native frame whose locals include an address, by the CFAs; else `count`. */
static inline size_t native_frame_holding(const struct unwind_frames *native, uint64_t stack_addr)
{
    size_t index = 0;
    while (index < native->count && native->items[index].cfa <= stack_addr)
        index++;
    return index;
}

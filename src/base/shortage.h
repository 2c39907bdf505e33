/*
 * Want of memory or of file descriptors. It tells nothing about the file in question, which must
 * not pass for absent or damaged.
 */
#pragma once

#include <errno.h>
#include <stdbool.h>

#include "base/numbers.h"

static inline bool is_shortage(int system_code)
{
    return system_code == ENOMEM || system_code == EMFILE || system_code == ENFILE;
}

/* Far more than one of the calls below takes. */
#define LIBRARY_ROOM_BYTES (4 * MIB)

/* Whether that much more memory could be had now. libdw, libelf and Capstone exit or crash where
 * some of their own allocations fail, so they are called only once there is seen to be room. */
bool memory_has_room(size_t size);

/* After dlopen() has failed, which sets no errno: whether a shortage explains it. If so, errno says
 * which. */
bool loading_met_shortage(void);

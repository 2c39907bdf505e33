/*
 * A cache of the UIDs of recent processes with JIT code. Such a process may be gone when its
 * side-band records are handled, so the reader thread asks /proc as soon as it sees them. Any
 * thread may use it.
 */
#pragma once

#include <pthread.h>

#include "process/proc_access.h"

enum { SEEN_OWNER_SLOTS = 256 };

/* Set `lock`, and leave the rest zero. */
struct seen_owners {
    pthread_mutex_t lock;
    struct seen_owner {
        int32_t pid;
        int64_t seen_ns;
        struct proc_owner owner;
    } slots[SEEN_OWNER_SLOTS];
};

void seen_owners_note(struct seen_owners *seen, int32_t pid);
bool seen_owners_find(struct seen_owners *seen, int32_t pid, struct proc_owner *owner);

/*
 * Whose the latest processes that generate code were. Their events may be handled only after they
 * have gone, so the thread that first hears of them asks. Any thread may use it.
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

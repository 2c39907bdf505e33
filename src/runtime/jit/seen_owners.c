#include "runtime/jit/seen_owners.h"

#include "os/clock.h"

/* Some runtimes map code thousands of times a second. */
#define REFRESH_INTERVAL_NS NS_PER_SECOND
/* Later its PID may be another process's. */
#define EXPIRY_NS (60 * NS_PER_SECOND)

static struct seen_owner *slot_of(struct seen_owners *seen, int32_t pid)
{
    return &seen->slots[(uint32_t)pid % SEEN_OWNER_SLOTS];
}

static bool find_within(struct seen_owners *seen, int32_t pid, int64_t age_ns,
                        struct proc_owner *owner)
{
    pthread_mutex_lock(&seen->lock);
    struct seen_owner slot = *slot_of(seen, pid);
    pthread_mutex_unlock(&seen->lock);
    if (!slot.seen_ns || slot.pid != pid || clock_monotonic_ns() - slot.seen_ns > age_ns)
        return false;
    *owner = slot.owner;
    return true;
}

void seen_owners_note(struct seen_owners *seen, int32_t pid)
{
    struct proc_owner owner;
    if (find_within(seen, pid, REFRESH_INTERVAL_NS, &owner) || !proc_read_owner(pid, &owner))
        return;
    pthread_mutex_lock(&seen->lock);
    *slot_of(seen, pid) = (struct seen_owner){pid, clock_monotonic_ns(), owner};
    pthread_mutex_unlock(&seen->lock);
}

bool seen_owners_find(struct seen_owners *seen, int32_t pid, struct proc_owner *owner)
{
    return find_within(seen, pid, EXPIRY_NS, owner);
}

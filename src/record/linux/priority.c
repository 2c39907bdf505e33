#include "record/linux/priority.h"

#include <sched.h>
#include <stdint.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/numbers.h"

enum { URGENT_NICENESS = -15, SHORTEST_SLICE_NS = 100000 };

/* Without privilege there is still the short time slice, which from Linux 6.12 on lets a thread
 * that wakes go first. */
void priority_become_urgent(void)
{
    struct {
        uint32_t size, policy;
        uint64_t flags;
        int32_t niceness;
        uint32_t priority;
        uint64_t runtime_ns, deadline_ns, period_ns;
    } attr = {.size = sizeof attr, .runtime_ns = SHORTEST_SLICE_NS};
    attr.niceness = getpriority(PRIO_PROCESS, 0);
    if (sched_getscheduler(0) != SCHED_OTHER)
        return;
    syscall(SYS_sched_setattr, 0, &attr, 0);
    setpriority(PRIO_PROCESS, 0, MIN(attr.niceness, URGENT_NICENESS));
}

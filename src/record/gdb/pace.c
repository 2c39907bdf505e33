#include "record/gdb/pace.h"

#include "base/hash.h"
#include "base/numbers.h"

/* However slow the probe, the target runs in between: for about a quarter of the time that it was
 * halted, and for long enough to have left the place where it was. */
#define SHORTEST_RUN_NS (200 * NS_PER_US)
#define LONGEST_OWED_RUN_NS (50 * NS_PER_MS)
#define MOST_LOST_NS (50 * NS_PER_MS)
enum { HALT_TO_RUN_RATIO = 4, INTERVALS_TO_MAKE_UP = 32 };

struct pace pace_start(uint64_t rate_hz, bool halts, int64_t now_ns)
{
    return (struct pace){.period_ns = MAX(NS_PER_SECOND / rate_hz, 1),
                         .halts = halts,
                         .due_ns = now_ns,
                         .random = now_ns};
}

/* From half the mean to one and a half times it, so as not to keep step with the firmware. */
static int64_t jitter(struct pace *pace, int64_t mean_ns)
{
    return mean_ns / 2 + (int64_t)(hash_mix(0, ++pace->random) % (uint64_t)(mean_ns + 1));
}

int64_t pace_next(struct pace *pace, int64_t now_ns, int64_t cost_ns)
{
    int64_t run_ns = MIN(MAX(cost_ns / HALT_TO_RUN_RATIO, SHORTEST_RUN_NS), LONGEST_OWED_RUN_NS);
    int64_t earliest_ns = now_ns + (pace->halts ? jitter(pace, run_ns) : 0);
    int64_t planned_ns = pace->due_ns + jitter(pace, pace->period_ns);
    int64_t due_ns = MAX(planned_ns, earliest_ns);
    int64_t made_up_ns = MIN(pace->lost_ns / INTERVALS_TO_MAKE_UP, MAX(due_ns - now_ns, 0) * 3 / 4);
    pace->lost_ns -= made_up_ns;
    return pace->due_ns = due_ns - made_up_ns;
}

int64_t pace_put_off(struct pace *pace, int64_t now_ns, int64_t stopped_ns)
{
    int64_t due_ns = MAX(pace->due_ns + stopped_ns, now_ns + jitter(pace, SHORTEST_RUN_NS / 4));
    pace->lost_ns = MIN(pace->lost_ns + due_ns - pace->due_ns, MOST_LOST_NS);
    return pace->due_ns = due_ns;
}

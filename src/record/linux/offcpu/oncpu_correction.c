#include "record/linux/offcpu/oncpu_correction.h"

#include "base/numbers.h"

/* In usual weights. A pause of the whole machine must not make a hot spot of what runs next. */
enum { MOST_FACTOR = 4, MOST_DEFICIT = 64 };

static int64_t clamp(int64_t value, int64_t limit)
{
    return MAX(MIN(value, limit), -limit);
}

void oncpu_correction_fini(struct oncpu_correction *weights)
{
    map_fini(&weights->attributed_ns);
}

int64_t oncpu_correction_weigh(struct oncpu_correction *weights, struct oncpu_tick tick,
                               int64_t period_ns)
{
    struct map_entry *attributed =
        tick.ran_ns ? map_put(&weights->attributed_ns, (uint32_t)tick.tid) : NULL;
    if (!attributed)
        return tick.usual_ns;
    int64_t deficit_ns =
        clamp(tick.ran_ns - (int64_t)attributed->number, MOST_DEFICIT * tick.usual_ns);
    int64_t error_ns = deficit_ns - tick.usual_ns;
    int64_t weight_ns = tick.usual_ns + (error_ns - clamp(error_ns, period_ns)) / 2;
    weight_ns = MAX(MIN(weight_ns, tick.usual_ns * MOST_FACTOR), tick.usual_ns / MOST_FACTOR);
    attributed->number = (uint64_t)(tick.ran_ns - deficit_ns + weight_ns);
    return weight_ns;
}

void oncpu_correction_forget(struct oncpu_correction *weights, int32_t tid)
{
    map_remove(&weights->attributed_ns, (uint32_t)tid);
}

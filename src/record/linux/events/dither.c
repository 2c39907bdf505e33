#include "record/linux/events/dither.h"

#include "base/hash.h"
#include "base/numbers.h"
#include "os/clock.h"

#define GOLDEN_SECTION 0.382
#define SHORTEST_INTERVAL_NS (100 * NS_PER_MS)
enum {
    PERIODS_AN_INTERVAL = 100,
    INTERVAL_PER_AMPLITUDE = 50,
    PAUSE_PER_COST = 4, /* with an event for each of many threads, pauses must be rare */
};

static int64_t interval_ns(const struct dither *dither)
{
    return MAX(PERIODS_AN_INTERVAL * dither->nominal_ns, SHORTEST_INTERVAL_NS);
}

static double random_one_to_two(int64_t seed)
{
    return 1 + (double)(hash_mix(0, (uint64_t)seed) >> 32) / UINT32_MAX;
}

/* The new target has the other sign, and a size of once to twice `least_ns`. */
static void reverse_target(struct dither *dither, int64_t least_ns, int64_t now_ns)
{
    dither->target_ns = (int64_t)(random_one_to_two(now_ns) *
                                  (double)(dither->target_ns > 0 ? -least_ns : least_ns));
}

/* A new period starts afresh, which on average loses half a tick. */
static void change_period(struct dither *dither, int64_t now_ns)
{
    int64_t lasted_ns = now_ns - dither->since_ns, next_ns = interval_ns(dither);
    double speed = (double)dither->nominal_ns / (double)dither->period_ns;
    int64_t amplitude_ns = next_ns / INTERVAL_PER_AMPLITUDE;
    dither->ahead_ns += (int64_t)((speed - 1) * (double)lasted_ns) - dither->nominal_ns / 2;
    dither->ahead_ns = MAX(MIN(dither->ahead_ns, 3 * amplitude_ns), -3 * amplitude_ns);
    reverse_target(dither, amplitude_ns, now_ns);
    int64_t gain_ns = dither->target_ns - dither->ahead_ns + dither->nominal_ns / 2;
    speed = 1 + (double)gain_ns / (double)next_ns;
    dither->period_ns = (int64_t)((double)dither->nominal_ns / speed);
    dither->due_ns = now_ns + next_ns;
    evlist_set_clock_period(dither->evlist, (uint64_t)dither->period_ns);
}

static void resume(struct dither *dither, int64_t now_ns)
{
    int64_t before_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID);
    evlist_resume_clock(dither->evlist);
    int64_t cost_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID) - before_ns;
    int64_t least_ns = MAX(PAUSE_PER_COST * cost_ns, NS_PER_MS / 4);
    dither->pause_ns = least_ns / dither->period_ns * dither->period_ns +
                       (int64_t)(GOLDEN_SECTION * (double)dither->period_ns);
    dither->ahead_ns = MAX(dither->ahead_ns - (now_ns - dither->since_ns), -16 * dither->pause_ns);
    if ((dither->ahead_ns >= dither->target_ns) == (dither->target_ns > 0))
        reverse_target(dither, 3 * dither->pause_ns, now_ns);
    double even_ns = (double)dither->pause_ns * (DITHER_SPEEDUP - 1); /* gains one pause */
    double stretch = random_one_to_two(dither->target_ns) + 0.5;
    dither->due_ns =
        now_ns + (int64_t)(dither->target_ns > 0 ? even_ns * stretch : even_ns / stretch);
    dither->is_paused = false;
}

static void begin_pause(struct dither *dither, int64_t now_ns)
{
    evlist_pause_clock(dither->evlist);
    dither->ahead_ns += (now_ns - dither->since_ns) / (DITHER_SPEEDUP - 1);
    dither->due_ns = now_ns + dither->pause_ns;
    dither->is_paused = true;
}

void dither_init(struct dither *dither, const struct evlist *evlist)
{
    const struct evsel *clock = evlist->evsels;
    int64_t now_ns = clock_monotonic_ns();
    *dither = (struct dither){evlist, perf_layout_period(&clock->layout),
                              (int64_t)clock->attr.sample_period, now_ns, INT64_MAX};
    if (clock->is_dithered)
        dither->due_ns = now_ns + interval_ns(dither) / 4;
}

void dither_update(struct dither *dither)
{
    int64_t now_ns = clock_monotonic_ns();
    if (now_ns < dither->due_ns)
        return;
    if (dither->evlist->scope != SAMPLE_THREADS)
        change_period(dither, now_ns);
    else if (dither->is_paused)
        resume(dither, now_ns);
    else if (dither->evlist->duty_divisor == 1)
        begin_pause(dither, now_ns);
    else /* the duty cycle's random pauses are jitter enough */
        dither->due_ns = now_ns + interval_ns(dither);
    dither->since_ns = now_ns;
}

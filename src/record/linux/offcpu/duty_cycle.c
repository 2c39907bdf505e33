#include "record/linux/offcpu/duty_cycle.h"

#include "base/hash.h"
#include "base/numbers.h"
#include "os/clock.h"

#define BURST_NS (2 * NS_PER_MS)
#define LEAST_WINDOW_NS (10 * NS_PER_MS)
#define LONGEST_PAUSE_NS NS_PER_SECOND
enum {
    STARTS_A_SECOND = 4000, /* what one CPU can afford */
    MOST_DUTY_DIVISOR = 8,
    BURST_PER_COST = 10, /* with an event for each of many threads, toggling must be rare */
};

void duty_cycle_fini(struct duty_cycle *duty)
{
    vector_fini(&duty->starts.by_cpu);
    vector_fini(&duty->earlier_starts.by_cpu);
}

int64_t duty_cycle_due_ns(const struct duty_cycle *duty)
{
    return duty && duty->toggle_ns ? duty->toggle_ns : INT64_MAX;
}

/* On the busiest CPU, since the last call. */
static uint64_t count_starts(struct duty_cycle *duty)
{
    struct cpu_counts earlier = duty->starts;
    duty->starts = duty->earlier_starts;
    duty->earlier_starts = earlier;
    offcpu_bpf_count_clock_starts(duty->tracer, &duty->starts);
    uint64_t most = 0;
    for (size_t i = 0; i < MIN(duty->starts.by_cpu.count, earlier.by_cpu.count); i++)
        most = MAX(most, duty->starts.by_cpu.items[i] - earlier.by_cpu.items[i]);
    return most;
}

static void choose_duty_divisor(struct duty_cycle *duty, int64_t now_ns)
{
    int64_t window_ns = now_ns - duty->counted_ns;
    if (window_ns < LEAST_WINDOW_NS)
        return;
    double rate = (double)count_starts(duty) * NS_PER_SECOND / (double)window_ns;
    duty->counted_ns = now_ns;
    duty->evlist->duty_divisor = (uint8_t)MAX(MIN(rate / STARTS_A_SECOND, MOST_DUTY_DIVISOR), 1);
}

static int64_t burst_ns(const struct duty_cycle *duty)
{
    return MAX(BURST_NS, BURST_PER_COST * duty->cost_ns);
}

static void begin_burst(struct duty_cycle *duty, int64_t now_ns)
{
    choose_duty_divisor(duty, now_ns);
    if (duty->is_paused) {
        int64_t before_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID);
        evlist_resume_clock(duty->evlist);
        duty->cost_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID) - before_ns;
    }
    duty->is_paused = false;
    duty->toggle_ns = duty->evlist->duty_divisor > 1 ? now_ns + burst_ns(duty) : 0;
}

/* Its mean length is in proportion to the burst's, however late that ended. */
static void begin_pause(struct duty_cycle *duty, int64_t now_ns)
{
    evlist_pause_clock(duty->evlist);
    int64_t lasted_ns = burst_ns(duty) + now_ns - duty->toggle_ns;
    int64_t mean_ns = MIN(lasted_ns * (duty->evlist->duty_divisor - 1), LONGEST_PAUSE_NS);
    duty->is_paused = true;
    duty->toggle_ns =
        now_ns + mean_ns / 2 + (int64_t)(hash_mix(0, now_ns) % (uint64_t)(mean_ns + 1));
}

void duty_cycle_update(struct duty_cycle *duty)
{
    int64_t now_ns = clock_monotonic_ns();
    if (!duty || now_ns < duty->toggle_ns)
        return;
    if (duty->toggle_ns && !duty->is_paused)
        begin_pause(duty, now_ns);
    else
        begin_burst(duty, now_ns);
}

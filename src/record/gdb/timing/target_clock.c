#include "record/gdb/timing/target_clock.h"

#include "base/numbers.h"
#include "record/gdb/timing/qemu.h"

/* SysTick's reload and current values, and the state of its interrupt. Reading these changes
 * nothing. */
#define SYST_RVR UINT32_C(0xe000e014)
#define ICSR UINT32_C(0xe000ed04)
enum { ICSR_PENDSTSET = 1 << 26, ICSR_VECTACTIVE = 0x1ff, SYSTICK_EXCEPTION = 15 };

/* The host's clock cannot tell how many shorter periods have passed. */
#define SHORTEST_WRAPPING_PERIOD_NS (500 * NS_PER_US)

struct systick {
    uint32_t period, phase; /* in counts */
};

void target_clock_init(struct target_clock *clock)
{
    /* With -icount, RISC-V's mcycle counts nanoseconds. */
    double hz = clock->description->is_cortex_m ? qemu_systick_hz(clock->client) : 1e9;
    clock->ns_per_count = hz >= 1 ? 1e9 / hz : 0;
}

static unsigned count_unhandled_ticks(struct target_clock *clock)
{
    uint32_t state;
    if (!rsp_client_read_u32(clock->client, ICSR, &state))
        return 0;
    bool enters_handler = clock->has_just_woken && (state & ICSR_VECTACTIVE) == SYSTICK_EXCEPTION;
    return enters_handler + !!(state & ICSR_PENDSTSET);
}

/* The kernel counts SysTick's periods, a little after each has ended. */
static uint32_t count_by_kernel(struct target_clock *clock, struct systick tick,
                                struct systick_past past)
{
    /* A tickless sleep has a longer period, and is counted in the usual ones afterwards. */
    clock->period_counts =
        clock->period_counts ? MIN(clock->period_counts, tick.period) : tick.period;
    clock->period_start += (past.periods - clock->periods) * clock->period_counts;
    clock->periods = past.periods;
    uint32_t counted = clock->period_start + past.cycles, count = counted + tick.phase;
    if (!past.has_pending)
        count += count_unhandled_ticks(clock) * tick.period;
    /* If the kernel has counted meanwhile, it is the last reading that was ahead. */
    if (clock->has_reading && counted == clock->counted && (int32_t)(count - clock->count) < 0)
        count += tick.period;
    clock->counted = counted;
    bool is_being_set = clock->has_reading && (int32_t)(count - clock->count) < 0;
    return is_being_set ? clock->count : count;
}

static uint32_t count_by_guess(struct target_clock *clock, struct systick tick, double expected_ns)
{
    uint32_t last_phase = clock->count - clock->period_start;
    double periods = (expected_ns / clock->ns_per_count + last_phase - tick.phase) / tick.period;
    int64_t wraps = MAX((int64_t)(periods + 0.5), tick.phase < last_phase);
    clock->period_start += (uint32_t)wraps * MAX(tick.period, last_phase);
    return clock->period_start + tick.phase;
}

static bool read_systick(struct target_clock *clock, double expected_ns, uint32_t *count)
{
    uint8_t bytes[8];
    if (!rsp_client_read_memory(clock->client, SYST_RVR, bytes, sizeof bytes))
        return false;
    struct cursor in = cursor_over(bytes, sizeof bytes);
    uint32_t reload = cursor_u32(&in) & 0xffffff, left = cursor_u32(&in);
    struct systick tick = {reload + 1, left ? reload - left : 0};
    struct systick_past past = {0};
    const struct rtos *rtos = clock->rtos;
    clock->wraps = !rtos->kind || !rtos->kind->read_past(rtos, clock->ram, &past);
    if (!reload ||
        (clock->wraps && tick.period * clock->ns_per_count < SHORTEST_WRAPPING_PERIOD_NS))
        return false;
    *count = clock->wraps ? count_by_guess(clock, tick, expected_ns)
                          : count_by_kernel(clock, tick, past);
    return true;
}

static bool read_count(struct target_clock *clock, double expected_ns, uint32_t *count)
{
    uint64_t cycles;
    if (clock->description->is_cortex_m)
        return read_systick(clock, expected_ns, count);
    if (!registers_read_cycles(clock->description, clock->client, &cycles))
        return false;
    *count = cycles;
    return true;
}

bool target_clock_read(struct target_clock *clock, double expected_ns, int64_t *advance_ns)
{
    uint32_t count = clock->count;
    bool was_read = clock->ns_per_count > 0 && read_count(clock, expected_ns, &count);
    bool is_known = was_read && clock->has_reading;
    *advance_ns = is_known ? (int64_t)((count - clock->count) * clock->ns_per_count) : 0;
    clock->has_advanced |= *advance_ns > 0;
    clock->has_reading = was_read;
    clock->has_just_woken = false;
    clock->count = count;
    return is_known;
}

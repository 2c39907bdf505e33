/*
 * An event loop whose costs are known. Of the time outside the interrupt, filter_readings() takes
 * 60%, update_display() 30% and poll_buttons() 10%. Each spends half of its part in checksum().
 */
#include <stdint.h>

#include "board.h"

/* Keeps a function whole and called, so that the costs above hold at any optimisation. */
#define KEEP __attribute__((noipa))

enum { STEPS_PER_UNIT = 200, STEPS_PER_TICK = 600 };

static volatile uint32_t total;

/* A macro, so that the cost is that of the function which uses it. */
#define WORK(steps)                               \
    for (uint32_t left = (steps); left; left--) { \
        total += left;                            \
    }

KEEP void checksum(uint32_t steps)
{
    WORK(steps);
}

/* Counting after a call keeps it from becoming a jump, which would leave no frame. */
KEEP void filter_readings(uint32_t unit)
{
#ifdef __ARM_FP
    /* From here on, interrupts stack the floating-point registers too. */
    static volatile float level;
    level = level * 0.5f + 1.0f;
#endif
    WORK(6 * unit);
    checksum(6 * unit);
    total++;
}

KEEP void update_display(uint32_t unit)
{
    WORK(3 * unit);
    checksum(3 * unit);
    total++;
}

KEEP void poll_buttons(uint32_t unit)
{
    WORK(unit);
    checksum(unit);
    total++;
}

KEEP void run_timers(uint32_t steps)
{
    WORK(steps);
}

KEEP void on_tick(void)
{
    run_timers(STEPS_PER_TICK);
    total++;
}

KEEP void event_loop(void)
{
    static void (*const HANDLERS[])(uint32_t) = {filter_readings, update_display, poll_buttons};
    for (unsigned next = 0;; next = (next + 1) % 3)
        HANDLERS[next](STEPS_PER_UNIT);
}

int main(void)
{
    board_start_ticks();
    event_loop();
    return 1;
}

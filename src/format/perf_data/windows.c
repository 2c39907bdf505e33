#include "format/perf_data/windows.h"

#include "base/numbers.h"

void perf_windows_fini(struct perf_windows *windows)
{
    for (size_t i = 0; i < WINDOW_COUNT; i++)
        spool_window_fini(&windows->all[i]);
}

void perf_windows_turn(struct perf_windows *windows)
{
    const struct spool_window *left = perf_windows_current(windows);
    windows->turns++;
    windows->holds_waiting = false;
    buffer_clear(&perf_windows_current(windows)->bytes);
    perf_windows_current(windows)->failure = left->failure;
}

const uint8_t *perf_windows_lend(const struct perf_windows *windows, uint64_t offset, size_t size)
{
    for (size_t age = !windows->holds_waiting; age < MIN(LENDING_WINDOWS, windows->turns + 1);
         age++) {
        const struct spool_window *window = &windows->all[(windows->turns - age) % WINDOW_COUNT];
        if (spool_window_holds(window, offset, size))
            return window->bytes.bytes + (offset - window->offset);
    }
    return NULL;
}

#include "format/perf_data/windows.h"

void perf_windows_fini(struct perf_windows *windows)
{
    for (size_t i = 0; i < WINDOW_COUNT; i++)
        spool_window_fini(&windows->all[i].view);
}

struct perf_window *perf_windows_advance(struct perf_windows *windows)
{
    const struct spool_window *left = perf_windows_current(windows);
    struct perf_window *window = &windows->all[++windows->turns % WINDOW_COUNT];
    windows->has_queued_record = false;
    buffer_clear(&window->view.bytes);
    window->view.failure = left->failure;
    return window;
}

struct perf_window *perf_windows_find(struct perf_windows *windows, uint64_t offset, size_t size)
{
    for (size_t age = !windows->has_queued_record; age < WINDOW_COUNT; age++) {
        struct perf_window *window = &windows->all[(windows->turns - age) % WINDOW_COUNT];
        if (spool_window_holds(&window->view, offset, size))
            return window;
    }
    return NULL;
}

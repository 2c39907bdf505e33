#include "base/monitor.h"

#include <stdarg.h>
#include <stdio.h>

void monitor_warn(const struct monitor *monitor, const char *format, ...)
{
    if (!monitor || !monitor->warn)
        return;
    struct error warning;
    va_list args;
    va_start(args, format);
    vsnprintf(warning.message, sizeof warning.message, format, args);
    va_end(args);
    monitor->warn(monitor->context, warning.message);
}

bool monitor_step(const struct monitor *monitor, const char *task, uint64_t done, uint64_t total,
                  struct error *err)
{
    if (!monitor)
        return true;
    if (monitor->progress)
        monitor->progress(monitor->context, task, done, total);
    if (!monitor->cancelled || !atomic_load(monitor->cancelled))
        return true;
    error_set(err, ERROR_CANCELLED, "cancelled while %s", task);
    return false;
}

void monitor_finish(const struct monitor *monitor)
{
    if (monitor && monitor->progress)
        monitor->progress(monitor->context, NULL, 0, 0);
}

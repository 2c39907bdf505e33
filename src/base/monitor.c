#include "base/monitor.h"

#include <stdarg.h>
#include <stdio.h>

static void emit(void (*listener)(void *, const char *), void *context, const char *format,
                 va_list args)
{
    struct error line;
    vsnprintf(line.message, sizeof line.message, format, args);
    listener(context, line.message);
}

void monitor_warn(const struct monitor *monitor, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    if (monitor && monitor->warn)
        emit(monitor->warn, monitor->context, format, args);
    va_end(args);
}

void monitor_say(const struct monitor *monitor, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    if (monitor && monitor->say)
        emit(monitor->say, monitor->context, format, args);
    va_end(args);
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

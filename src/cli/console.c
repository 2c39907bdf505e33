#include "cli/console.h"

#include <stdio.h>
#include <sys/ioctl.h>

#include "base/cleanup.h"
#include "base/lock.h"
#include "base/text.h"
#include "os/clock.h"

#define ERASE_LINE "\r\033[K"
#define PROGRESS_DELAY_NS (400 * NS_PER_MS)
#define PROGRESS_INTERVAL_NS (100 * NS_PER_MS)

bool terminal_is_capable(int fd)
{
    const char *kind = getenv("TERM");
    return isatty(fd) && !(kind && text_equal(kind, "dumb"));
}

bool terminal_has_colour(int fd)
{
    const char *refusal = getenv("NO_COLOR");
    return terminal_is_capable(fd) && !(refusal && *refusal);
}

unsigned terminal_width(int fd)
{
    struct winsize size;
    if (ioctl(fd, TIOCGWINSZ, &size) != 0)
        return 0;
    return size.ws_col ? size.ws_col : 80;
}

/* One write, so that the lines of other processes do not land in the middle of it. */
static void replace_status(struct console *console, const char *prefix, const char *text,
                           const char *suffix)
{
    LOCK_SCOPE(&console->lock);
    fprintf(stderr, "%s%s%s%s", console->status_shown ? ERASE_LINE : "", prefix, text, suffix);
    console->status_shown = *text && !*suffix;
}

void console_say(struct console *console, const char *format, ...)
{
    char message[4096];
    va_list args;
    va_start(args, format);
    vsnprintf(message, sizeof message, format, args);
    va_end(args);
    SCOPED(buffer) safe = {0};
    text_put_safe(&safe, message);
    replace_status(console, "cairn: ", safe.failed ? "out of memory" : buffer_text(&safe), "\n");
}

void console_status(struct console *console, const char *text)
{
    if (!console->is_terminal)
        return;
    SCOPED(buffer) safe = {0};
    text_put_safe(&safe, text);
    /* A line that wrapped could not be erased. */
    size_t room = MAX(terminal_width(STDERR_FILENO), 2) - 1;
    if (safe.size > room) {
        while (room && (safe.bytes[room] & 0xc0) == 0x80)
            room--;
        safe.size = room;
    }
    replace_status(console, "", buffer_text(&safe), "");
}

static void on_warning(void *context, const char *message)
{
    console_say(context, "warning: %s", message);
}

static void on_news(void *context, const char *message)
{
    console_say(context, "%s", message);
}

static bool progress_is_due(struct console *console, bool over)
{
    int64_t now_ns = clock_monotonic_ns();
    LOCK_SCOPE(&console->lock);
    bool due = now_ns >= console->next_progress_ns;
    if (due || over)
        console->next_progress_ns = now_ns + (over ? PROGRESS_DELAY_NS : PROGRESS_INTERVAL_NS);
    return due || over;
}

static void on_progress(void *context, const char *task, uint64_t done, uint64_t total)
{
    struct console *console = context;
    if (!console->is_terminal || !progress_is_due(console, !task))
        return;
    char line[256] = "";
    if (task && total)
        snprintf(line, sizeof line, "cairn: %s, %.0f%%", task,
                 100.0 * (double)done / (double)total);
    else if (task)
        snprintf(line, sizeof line, "cairn: %s", task);
    console_status(console, line);
}

void console_init(struct console *console)
{
    *console = (struct console){
        .monitor = {.warn = on_warning,
                    .say = on_news,
                    .progress = on_progress,
                    .context = console},
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .is_terminal = terminal_is_capable(STDERR_FILENO),
        .next_progress_ns = clock_monotonic_ns() + PROGRESS_DELAY_NS,
    };
}

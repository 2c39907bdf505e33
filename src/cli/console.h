/* Messages and progress, on standard error. Any thread may use a console. */
#pragma once

#include <pthread.h>

#include "base/monitor.h"

struct console {
    struct monitor monitor; /* prints here */
    pthread_mutex_t lock;
    bool is_terminal;
    bool status_shown;
    int64_t next_progress_ns;
};

void console_init(struct console *console);

/* A line "cairn: MESSAGE". The text is made safe for a terminal. */
void console_say(struct console *console, const char *format, ...) PRINTF_LIKE(2);

/* A line that the next status or message replaces; "" removes it. Shown only on a terminal. */
void console_status(struct console *console, const char *text);

/* A terminal that can move its cursor. */
bool terminal_is_capable(int fd);

/* Colour is for terminals, and NO_COLOR turns it off. */
bool terminal_has_colour(int fd);

/* In columns; 0 if `fd` is no terminal. */
unsigned terminal_width(int fd);

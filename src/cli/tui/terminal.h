/*
 * The terminal at standard output: its modes, its alternate screen and its keys. It is given back
 * at Ctrl-Z and at every fatal signal that can be caught. There is one at a time.
 */
#pragma once

#include "base/buffer.h"
#include "base/cleanup.h"

struct terminal;

enum terminal_use {
    TERMINAL_FREE,
    TERMINAL_KEYS,   /* single keys, on the ordinary screen */
    TERMINAL_SCREEN, /* and the alternate screen */
};

struct terminal_size {
    unsigned columns, rows;
};

/* Call it once the command has been forked, and before there are threads. Only a thread that blocks
 * SIGTSTP may use it, and must leave it TERMINAL_FREE. */
struct terminal *terminal_new(struct error *err);
void terminal_free(struct terminal *terminal);
DEFINE_AUTO(terminal);

bool terminal_is_foreground(void);
struct terminal_size terminal_size(void);

/* In the background it stays free. True if the screen no longer shows what was drawn on it. */
bool terminal_set_use(struct terminal *terminal, enum terminal_use use);

/* Does nothing unless it has the screen. */
void terminal_draw(struct terminal *terminal, const struct buffer *bytes);

/* Waits for keys, which it appends, for a change to the terminal, for `other_fd` or for the timeout
 * (-1 for none). False once the terminal has hung up. */
bool terminal_wait(struct terminal *terminal, int other_fd, int timeout_ms, struct buffer *keys);

/* Writes it all, whatever the use, unless the terminal has gone. Async-signal-safe. */
void terminal_write(const void *bytes, size_t size);

/*
 * What the recording's thread hands to the one that shows it. The first never waits for a terminal
 * or a pipe: it adds to the history and the messages, which are bounded, and carries on.
 */
#pragma once

#include "base/lock.h"
#include "cli/console.h"
#include "engine/interval.h"
#include "query/rolling/history.h"
#include "record/stop.h"

struct feed_options {
    int64_t window_ns; /* 0 keeps no window */
    /* It has no monitor: what matches nothing now may match in the next interval. */
    const struct open_options *reading;
    bool by_thread;
    struct stop *stop; /* requested when an interval cannot be taken */
};

struct feed {
    struct feed_options options;
    struct monitor monitor; /* adds to the messages */
    int news_fd;            /* readable after any change */
    atomic_bool is_over;
    struct map explained; /* the recording's own, for missing_symbols_explain() */

    pthread_mutex_t lock; /* over the rest, and never held during output */
    struct history history;
    uint64_t intervals;
    struct profile *events; /* a profile of nothing else; NULL until an interval, and then fixed */
    struct profile *latest; /* the last interval; or NULL */
    struct buffer messages; /* each with its NUL */
    size_t message_count, latest_message, dropped_messages;
    struct error failure;
};

/* It must not move afterwards. Call feed_fini() even after a failure. */
bool feed_init(struct feed *feed, const struct feed_options *options, struct error *err);
void feed_fini(struct feed *feed);

/* A recording's `take_interval`, whose context is a feed. */
void feed_take_interval(void *context, struct profile *profile);

/* Gives the caller the last interval, which may be NULL, in exchange for `profile`. */
struct profile *feed_exchange_latest(struct feed *feed, struct profile *profile);

/* Says that no more will come. */
void feed_end(struct feed *feed);

/* Keeps the first failure, and ends the recording. */
void feed_fail(struct feed *feed, const struct error *failure);

/* Makes `news_fd` wait for the next change. False once there will be none. */
bool feed_acknowledge(struct feed *feed);

/* Prints the messages that have gathered, and forgets them. */
void feed_print_messages(struct feed *feed, struct console *console);

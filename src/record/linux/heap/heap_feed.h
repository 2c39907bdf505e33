/*
 * Takes heap records out of their rings, on the reader thread. No process can wake that thread,
 * since none keeps a descriptor, so it polls, more often while there is much to read.
 */
#pragma once

#include "record/linux/heap/heap_run.h"

/* Below, NULL does nothing. */
struct heap_feed;
struct heap_probes;

struct heap_feed_options {
    int socket;                 /* on which processes hand their rings over; or -1 */
    struct heap_probes *probes; /* borrowed; may be NULL */
    int64_t start_ns;
    bool is_exact; /* a process waits for a recorder that is behind, as long as that is alive */
};

struct heap_feed *heap_feed_new(const struct heap_feed_options *options, struct error *err);
/* The processes stop writing. */
void heap_feed_free(struct heap_feed *feed);

/* Adds the records up to the batch's present time. */
void heap_feed_read(struct heap_feed *feed, struct batch *batch, bool is_last);

/* How long the next reading can wait. */
int64_t heap_feed_poll_interval_ns(const struct heap_feed *feed);

/*
 * Sends a recording's intervals to Grafana Pyroscope or an OpenTelemetry Collector. One thread
 * encodes them into the queue on disk and another sends from there. So a server that hangs neither
 * holds up the recording nor fills memory, and a retry or a restart sends the very same bytes.
 */
#pragma once

#include "base/numbers.h"
#include "profile/profile.h"
#include "push/labels.h"
#include "push/sender.h"

#define PUSHER_QUEUE_BYTES (64 * MIB)

struct pusher;

/* Everything is borrowed for the life of the pusher. */
struct pusher_options {
    struct sender_options server;
    const struct labels *labels;
    uint64_t queue_bytes;
    int folder_fd; /* the queue is a hidden folder in this one */
    const char *folder;
    bool folder_is_shared; /* with pushes for other tenants, which get queues of their own */
    unsigned include;      /* enum include */
    bool is_uncompressed;  /* for OTLP */
};

/* In requests. */
struct pusher_totals {
    uint64_t sent, waiting, dropped;
};

/* It begins at once with what an earlier recording has left in the queue. */
struct pusher *pusher_new(const struct pusher_options *options, struct error *err);
void pusher_free(struct pusher *pusher);
DEFINE_AUTO(pusher);

/* Takes over a finalized profile, and never waits. One thread at a time may call it. */
void pusher_take(struct pusher *pusher, struct profile *interval);

/* Queues all that it was given, and sends for five more seconds at most. The rest stays queued. */
struct pusher_totals pusher_finish(struct pusher *pusher);

const char *pusher_queue_path(const struct pusher *pusher);

/*
 * Whole packets to and from a GDB server: acknowledgements, repeats and deadlines.
 * Times are on CLOCK_MONOTONIC.
 */
#pragma once

#include "record/gdb/rsp_packet.h"
#include "record/gdb/socket.h"

/* How long a server may take over anything. */
#define CHANNEL_PATIENCE_NS (5 * NS_PER_SECOND)

struct channel {
    struct link link;
    bool acknowledges;   /* both sides do, until they agree not to */
    bool unacknowledged; /* the last packet sent is */
    unsigned repeats;    /* since a packet last came whole */
    struct buffer last_sent, outgoing;
    struct packet_decoder decoder;
    struct cursor unread; /* in `incoming` */
    uint8_t incoming[4096];
};

enum channel_event { CHANNEL_FAILED, CHANNEL_QUIET, CHANNEL_ACK, CHANNEL_PACKET };

/* Call channel_close() even after a failure. */
bool channel_open(struct channel *channel, const char *address, struct error *err);
void channel_close(struct channel *channel);

bool channel_send(struct channel *channel, const char *payload, struct error *err);

/* Sends the byte that asks a running target to halt. */
bool channel_interrupt(struct channel *channel, struct error *err);

/* CHANNEL_QUIET once the deadline has passed or `wake_fd`, which may be -1, is readable. */
enum channel_event channel_next(struct channel *channel, int64_t deadline_ns, int wake_fd,
                                struct error *err);

/* The payload of the last CHANNEL_PACKET, until the next call. A NUL follows it. */
struct cursor channel_payload(const struct channel *channel);

/*
 * Whole packets to and from a GDB server: acknowledgements, repeats and deadlines.
 * Times are on CLOCK_MONOTONIC.
 */
#pragma once

#include "record/gdb/remote/rsp_packet.h"
#include "record/gdb/remote/socket.h"

/* How long a server may take over anything. */
#define RSP_TIMEOUT_NS (5 * NS_PER_SECOND)

struct rsp_transport {
    struct gdb_socket link;
    bool acknowledges;   /* until both sides agree on no-ack mode */
    bool unacknowledged; /* of the last packet sent */
    unsigned repeats;    /* since a packet last came whole */
    struct buffer last_sent, outgoing;
    struct packet_decoder decoder;
    struct cursor unread; /* in `incoming` */
    uint8_t incoming[4096];
};

enum rsp_transport_event { RSP_FAILED, RSP_QUIET, RSP_ACK, RSP_PACKET };

/* Call rsp_transport_close() even after a failure. */
bool rsp_transport_open(struct rsp_transport *transport, const char *address, struct error *err);
void rsp_transport_close(struct rsp_transport *transport);

bool rsp_transport_send(struct rsp_transport *transport, const char *payload, struct error *err);

/* Sends the byte that asks a running target to halt. */
bool rsp_transport_interrupt(struct rsp_transport *transport, struct error *err);

/* RSP_QUIET once the deadline has passed or `wake_fd`, which may be -1, is readable. */
enum rsp_transport_event rsp_transport_next(struct rsp_transport *transport, int64_t deadline_ns,
                                            int wake_fd, struct error *err);

/* The payload of the last RSP_PACKET, until the next call. A NUL follows it. */
struct cursor rsp_transport_payload(const struct rsp_transport *transport);

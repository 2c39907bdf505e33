#include "record/gdb/remote/rsp_transport.h"

#include "os/clock.h"

static const struct link_peer GDB_SERVER = {
    .name = "GDB server",
    .example = "such as OpenOCD",
    .on_close = "see its log, and check that no other debugger is attached",
};

enum { RESERVED_BYTES = 1024, MOST_REPEATS = 8, INTERRUPT = 0x03 };

/* Connecting may halt the target, so the memory that it takes to resume it is reserved first. */
bool rsp_transport_open(struct rsp_transport *transport, const char *address, struct error *err)
{
    *transport =
        (struct rsp_transport){.link.fd = -1, .acknowledges = true, .unread = cursor_over(NULL, 0)};
    if (!buffer_reserve(&transport->outgoing, RESERVED_BYTES) ||
        !buffer_reserve(&transport->last_sent, RESERVED_BYTES) ||
        !buffer_reserve(&transport->decoder.payload, RESERVED_BYTES))
        return fail_memory(err);
    return gdb_socket_open(&transport->link, address, &GDB_SERVER,
                           clock_monotonic_ns() + RSP_TIMEOUT_NS, err);
}

/* An acknowledgement waits in `outgoing` for the next packet or the next wait, so that the server
 * is woken once for both. */
static bool flush(struct rsp_transport *transport, struct error *err)
{
    size_t size = transport->outgoing.size;
    buffer_clear(&transport->outgoing);
    if (transport->outgoing.failed)
        return fail_memory(err);
    return gdb_socket_send(&transport->link, transport->outgoing.bytes, size,
                           clock_monotonic_ns() + RSP_TIMEOUT_NS, err);
}

void rsp_transport_close(struct rsp_transport *transport)
{
    if (transport->link.fd >= 0)
        flush(transport, NULL);
    gdb_socket_close(&transport->link);
    buffer_fini(&transport->last_sent);
    buffer_fini(&transport->outgoing);
    packet_decoder_fini(&transport->decoder);
}

static bool send_last(struct rsp_transport *transport, struct error *err)
{
    if (transport->last_sent.failed)
        return fail_memory(err);
    buffer_put(&transport->outgoing, transport->last_sent.bytes, transport->last_sent.size);
    transport->unacknowledged = transport->acknowledges;
    return flush(transport, err);
}

bool rsp_transport_send(struct rsp_transport *transport, const char *payload, struct error *err)
{
    buffer_clear(&transport->last_sent);
    packet_encode(&transport->last_sent, payload);
    return send_last(transport, err);
}

bool rsp_transport_interrupt(struct rsp_transport *transport, struct error *err)
{
    buffer_put_byte(&transport->outgoing, INTERRUPT);
    return flush(transport, err);
}

static bool may_repeat(struct rsp_transport *transport, struct error *err)
{
    return (transport->acknowledges && transport->repeats++ < MOST_REPEATS) ||
           fail(err, "%s: packets arrive damaged, with wrong checksums; check the connection",
                transport->link.address);
}

static enum rsp_transport_event accept_packet(struct rsp_transport *transport, struct error *err)
{
    transport->repeats = 0;
    if (transport->acknowledges)
        buffer_put_byte(&transport->outgoing, '+');
    buffer_text(&transport->decoder.payload);
    return !transport->decoder.payload.failed || fail_memory(err) ? RSP_PACKET : RSP_FAILED;
}

/* RSP_QUIET if the event is nothing for the caller. */
static enum rsp_transport_event handle(struct rsp_transport *transport, enum packet_event event,
                                       struct error *err)
{
    switch (event) {
    case PACKET_WHOLE:
        return accept_packet(transport, err);
    case PACKET_ACK:
        transport->unacknowledged = false;
        return RSP_ACK;
    case PACKET_NAK:
        if (transport->unacknowledged && !(may_repeat(transport, err) && send_last(transport, err)))
            return RSP_FAILED;
        return RSP_QUIET;
    case PACKET_DAMAGED:
        if (!may_repeat(transport, err))
            return RSP_FAILED;
        buffer_put_byte(&transport->outgoing, '-');
        return RSP_QUIET;
    case PACKET_TOO_LONG:
        error_set(err, ERROR_FAILURE,
                  "%s: a packet passes the limit of 1 MiB; check that this is a GDB server",
                  transport->link.address);
        return RSP_FAILED;
    default:
        return RSP_QUIET;
    }
}

enum rsp_transport_event rsp_transport_next(struct rsp_transport *transport, int64_t deadline_ns,
                                            int wake_fd, struct error *err)
{
    for (bool is_late = false;;) {
        while (cursor_left(&transport->unread)) {
            enum packet_event decoded = packet_decode(&transport->decoder, &transport->unread);
            enum rsp_transport_event event = handle(transport, decoded, err);
            if (event != RSP_QUIET)
                return event;
        }
        if (is_late) /* endless noise is no answer */
            return RSP_QUIET;
        size_t size = sizeof transport->incoming;
        if (!flush(transport, err) || !gdb_socket_receive(&transport->link, transport->incoming,
                                                          &size, deadline_ns, wake_fd, err))
            return RSP_FAILED;
        transport->unread = cursor_over(transport->incoming, size);
        is_late = !size || clock_monotonic_ns() >= deadline_ns;
    }
}

struct cursor rsp_transport_payload(const struct rsp_transport *transport)
{
    return cursor_over(transport->decoder.payload.bytes, transport->decoder.payload.size);
}

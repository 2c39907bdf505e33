#include "record/gdb/rsp_transport.h"

#include "os/clock.h"

enum { MOST_REPEATS = 8, INTERRUPT = 0x03 };

bool channel_open(struct channel *channel, const char *address, struct error *err)
{
    *channel = (struct channel){.acknowledges = true, .unread = cursor_over(NULL, 0)};
    return link_open(&channel->link, address, clock_monotonic_ns() + CHANNEL_PATIENCE_NS, err);
}

/* An acknowledgement waits in `outgoing` for the next packet or the next wait, so that the server
 * is woken once for both. */
static bool flush(struct channel *channel, struct error *err)
{
    size_t size = channel->outgoing.size;
    buffer_clear(&channel->outgoing);
    if (channel->outgoing.failed)
        return fail_memory(err);
    return link_send(&channel->link, channel->outgoing.bytes, size,
                     clock_monotonic_ns() + CHANNEL_PATIENCE_NS, err);
}

void channel_close(struct channel *channel)
{
    if (channel->link.fd >= 0)
        flush(channel, NULL);
    link_close(&channel->link);
    buffer_fini(&channel->last_sent);
    buffer_fini(&channel->outgoing);
    packet_decoder_fini(&channel->decoder);
}

static bool send_last(struct channel *channel, struct error *err)
{
    if (channel->last_sent.failed)
        return fail_memory(err);
    buffer_put(&channel->outgoing, channel->last_sent.bytes, channel->last_sent.size);
    channel->unacknowledged = channel->acknowledges;
    return flush(channel, err);
}

bool channel_send(struct channel *channel, const char *payload, struct error *err)
{
    buffer_clear(&channel->last_sent);
    packet_encode(&channel->last_sent, payload);
    return send_last(channel, err);
}

bool channel_interrupt(struct channel *channel, struct error *err)
{
    buffer_put_byte(&channel->outgoing, INTERRUPT);
    return flush(channel, err);
}

static bool may_repeat(struct channel *channel, struct error *err)
{
    return (channel->acknowledges && channel->repeats++ < MOST_REPEATS) ||
           fail(err, "%s: packets arrive damaged, with wrong checksums; check the connection",
                channel->link.address);
}

static enum channel_event accept_packet(struct channel *channel, struct error *err)
{
    channel->repeats = 0;
    if (channel->acknowledges)
        buffer_put_byte(&channel->outgoing, '+');
    buffer_text(&channel->decoder.payload);
    return !channel->decoder.payload.failed || fail_memory(err) ? CHANNEL_PACKET : CHANNEL_FAILED;
}

/* CHANNEL_QUIET if the event is nothing for the caller. */
static enum channel_event handle(struct channel *channel, enum packet_event event,
                                 struct error *err)
{
    switch (event) {
    case PACKET_WHOLE:
        return accept_packet(channel, err);
    case PACKET_ACK:
        channel->unacknowledged = false;
        return CHANNEL_ACK;
    case PACKET_NAK:
        if (channel->unacknowledged && !(may_repeat(channel, err) && send_last(channel, err)))
            return CHANNEL_FAILED;
        return CHANNEL_QUIET;
    case PACKET_DAMAGED:
        if (!may_repeat(channel, err))
            return CHANNEL_FAILED;
        buffer_put_byte(&channel->outgoing, '-');
        return CHANNEL_QUIET;
    case PACKET_TOO_LONG:
        error_set(err, ERROR_FAILURE,
                  "%s: a packet passes the limit of 1 MiB; check that this is a GDB server",
                  channel->link.address);
        return CHANNEL_FAILED;
    default:
        return CHANNEL_QUIET;
    }
}

enum channel_event channel_next(struct channel *channel, int64_t deadline_ns, int wake_fd,
                                struct error *err)
{
    for (bool is_late = false;;) {
        while (cursor_left(&channel->unread)) {
            enum packet_event decoded = packet_decode(&channel->decoder, &channel->unread);
            enum channel_event event = handle(channel, decoded, err);
            if (event != CHANNEL_QUIET)
                return event;
        }
        if (is_late) /* endless noise is no answer */
            return CHANNEL_QUIET;
        size_t size = sizeof channel->incoming;
        if (!flush(channel, err) ||
            !link_receive(&channel->link, channel->incoming, &size, deadline_ns, wake_fd, err))
            return CHANNEL_FAILED;
        channel->unread = cursor_over(channel->incoming, size);
        is_late = !size || clock_monotonic_ns() >= deadline_ns;
    }
}

struct cursor channel_payload(const struct channel *channel)
{
    return cursor_over(channel->decoder.payload.bytes, channel->decoder.payload.size);
}

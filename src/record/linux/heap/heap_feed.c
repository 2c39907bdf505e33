#include "record/linux/heap/heap_feed.h"

#include <poll.h>
#include <sys/socket.h>
#include <sys/syscall.h>

#include "record/linux/heap/heap_probes.h"
#include "record/linux/heap/shared_ring.h"

#define SHORTEST_INTERVAL_NS (500 * NS_PER_US)
#define LONGEST_INTERVAL_NS (32 * NS_PER_MS)
#define BUSY_BYTES (HEAP_RING_BYTES / 16)

/* Backpressure: while the main thread is this far behind, rings are still read, so that no record
 * comes late, but their tails do not advance. */
#define BACKLOG_BYTES (32 * MIB)
#define EXACT_BACKLOG_BYTES (8 * MIB)

struct heap_feed {
    struct heap_feed_options options;
    VECTOR(struct shared_ring) rings;
    /* One for each ring: its connection until it has come, then its process's pidfd. The descriptor
     * is -1 once that program is over. */
    VECTOR(struct pollfd) polled;
    int64_t since_ns, interval_ns;
};

struct heap_feed *heap_feed_new(const struct heap_feed_options *options, struct error *err)
{
    struct heap_feed *feed = malloc(sizeof *feed);
    if (!feed)
        return as_null(fail_memory(err));
    *feed = (struct heap_feed){*options, .since_ns = options->start_ns, SHORTEST_INTERVAL_NS};
    return feed;
}

void heap_feed_free(struct heap_feed *feed)
{
    if (!feed)
        return;
    for (size_t i = 0; i < feed->rings.count; i++) {
        shared_ring_fini(&feed->rings.items[i]);
        fd_close(&feed->polled.items[i].fd);
    }
    vector_fini(&feed->rings);
    vector_fini(&feed->polled);
    free(feed);
}

/* A process's second ring is that of its next program. */
static bool add_connection(struct heap_feed *feed, int connection, struct batch *batch)
{
    struct ucred peer = {0};
    getsockopt(connection, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){sizeof peer});
    for (size_t i = 0; i < feed->rings.count; i++)
        if (feed->rings.items[i].pid == peer.pid && feed->rings.items[i].header)
            fd_close(&feed->polled.items[i].fd);
    if (peer.pid <= 0)
        return false;
    bool is_added = vector_reserve(&feed->polled, feed->rings.count + 1) &&
                    vector_push(&feed->rings, (struct shared_ring){peer.pid}) &&
                    vector_push(&feed->polled, (struct pollfd){connection, POLLIN});
    batch->failed |= !is_added;
    return is_added;
}

static void accept_connections(struct heap_feed *feed, struct batch *batch)
{
    for (int fd; (fd = accept4(feed->options.socket, NULL, NULL, SOCK_CLOEXEC)) >= 0;) {
        feed->interval_ns = SHORTEST_INTERVAL_NS;
        if (!add_connection(feed, fd, batch))
            close(fd);
    }
}

/* There is room for one, so the kernel closes any others. -1 if there is none. */
static int receive_descriptor(int connection)
{
    _Alignas(struct cmsghdr) char control[CMSG_LEN(sizeof(int))];
    struct msghdr message = {.msg_control = control, .msg_controllen = sizeof control};
    int fd = -1;
    if (recvmsg(connection, &message, MSG_DONTWAIT | MSG_CMSG_CLOEXEC) < 0)
        return -1;
    const struct cmsghdr *header = CMSG_FIRSTHDR(&message);
    if (header && header->cmsg_type == SCM_RIGHTS && header->cmsg_len == sizeof control)
        memcpy(&fd, CMSG_DATA(header), sizeof fd);
    return fd;
}

static void take_ring_or_exit(struct shared_ring *ring, struct pollfd *polled)
{
    int ring_fd = ring->header ? -1 : receive_descriptor(polled->fd);
    bool is_mapped = ring_fd >= 0 && shared_ring_map(ring, ring_fd);
    fd_close(&ring_fd);
    fd_close(&polled->fd);
    if (is_mapped)
        polled->fd = (int)syscall(SYS_pidfd_open, ring->pid, 0);
}

static void poll_processes(struct heap_feed *feed, struct batch *batch)
{
    if (feed->options.socket < 0)
        return;
    accept_connections(feed, batch);
    if (poll(feed->polled.items, feed->polled.count, 0) <= 0)
        return;
    for (size_t i = 0; i < feed->rings.count; i++)
        if (feed->polled.items[i].revents)
            take_ring_or_exit(&feed->rings.items[i], &feed->polled.items[i]);
}

/* Gives the most that one of them held. A program that is over may have run after the batch's time,
 * and its ring then stays for the next reading. */
static size_t read_rings(struct heap_feed *feed, struct batch *batch, bool is_behind, bool is_last)
{
    size_t most = 0, kept = 0;
    for (size_t i = 0; i < feed->rings.count; i++) {
        struct shared_ring *ring = &feed->rings.items[i];
        bool is_over = feed->polled.items[i].fd < 0;
        if (ring->header) {
            size_t size = shared_ring_read(ring, batch, feed->since_ns, is_over || is_last);
            most = MAX(most, size);
            if (!is_behind)
                shared_ring_release(ring);
            else if (feed->options.is_exact)
                shared_ring_heartbeat(ring);
        }
        bool is_done = is_over && !ring->holds_later;
        if (is_done || is_last)
            shared_ring_fini(ring);
        if (is_done)
            continue;
        feed->polled.items[kept] = feed->polled.items[i];
        feed->rings.items[kept++] = *ring;
    }
    feed->rings.count = feed->polled.count = kept;
    return most;
}

void heap_feed_read(struct heap_feed *feed, struct batch *batch, bool is_last)
{
    if (!feed)
        return;
    bool is_behind =
        batch->bytes.size > (feed->options.is_exact ? EXACT_BACKLOG_BYTES : BACKLOG_BYTES);
    feed->interval_ns = MIN(2 * feed->interval_ns, LONGEST_INTERVAL_NS);
    poll_processes(feed, batch);
    size_t most = read_rings(feed, batch, is_behind, is_last);
    if (is_last || batch->bytes.size <= BACKLOG_BYTES)
        most += heap_probes_read(feed->options.probes, batch, feed->since_ns);
    if (most >= BUSY_BYTES || is_behind)
        feed->interval_ns = MAX(feed->interval_ns / 8, SHORTEST_INTERVAL_NS);
    feed->since_ns = batch->until_ns;
}

int64_t heap_feed_poll_interval_ns(const struct heap_feed *feed)
{
    return feed ? feed->interval_ns : INT64_MAX;
}

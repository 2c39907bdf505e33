/* A socket to a server, or a probe's serial device. Nothing on it waits past a deadline. Times are
 * on CLOCK_MONOTONIC. */
#pragma once

#include <stdint.h>

#include "base/error.h"

/* What is at the other end, for messages. */
struct link_peer {
    const char *name, *example;
    const char *on_close; /* advice for when it closes the connection */
};

struct gdb_socket {
    int fd;
    const char *address; /* borrowed */
    const struct link_peer *peer;
    bool is_serial;
    bool holds_line; /* closing leaves a serial device's DTR raised */
};

/* Every message of this header starts with the address. */
bool gdb_socket_open(struct gdb_socket *link, const char *address, const struct link_peer *peer,
                     int64_t deadline_ns, struct error *err);

/* The host of HOST:PORT, for the caller to free. `*port` points into the address. */
char *gdb_socket_parse_host(const char *address, const char **port, struct error *err);

/* Gives the server a moment to read what was sent, then closes. Harmless when `fd` is -1. */
void gdb_socket_close(struct gdb_socket *link);

bool gdb_socket_send(struct gdb_socket *link, const void *bytes, size_t size, int64_t deadline_ns,
                     struct error *err);

/* Takes up to `*size` bytes, and sets `*size`: to 0 if the deadline passes, or `wake_fd` becomes
 * readable, before any arrive. `wake_fd` may be -1. A closed connection is a failure. */
bool gdb_socket_receive(struct gdb_socket *link, void *bytes, size_t *size, int64_t deadline_ns,
                        int wake_fd, struct error *err);

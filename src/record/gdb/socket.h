/* A socket to a server, on which nothing waits past a deadline. Times are on CLOCK_MONOTONIC. */
#pragma once

#include <stdint.h>

#include "base/error.h"

struct link {
    int fd;
    const char *address; /* borrowed */
};

/* Every message of this header starts with the address. */
bool link_open(struct link *link, const char *address, int64_t deadline_ns, struct error *err);

/* The host of HOST:PORT, for the caller to free. `*port` points into the address. */
char *link_parse_host(const char *address, const char **port, struct error *err);

/* Gives the server a moment to read what was sent, then closes. Harmless when `fd` is -1. */
void link_close(struct link *link);

bool link_send(struct link *link, const void *bytes, size_t size, int64_t deadline_ns,
               struct error *err);

/* Takes up to `*size` bytes, and sets `*size`: to 0 if the deadline passes, or `wake_fd` becomes
 * readable, before any arrive. `wake_fd` may be -1. A closed connection is a failure. */
bool link_receive(struct link *link, void *bytes, size_t *size, int64_t deadline_ns, int wake_fd,
                  struct error *err);

/* The linker puts this in the place of the socket to a GDB server. Nothing on it ever waits. */
#pragma once

#include "base/buffer.h"
#include "base/cursor.h"

struct fuzz_server {
    struct buffer output; /* what the client is to receive */
    size_t taken;
    /* Hears what the client sends. If it is NULL, the server hangs up after its output. */
    void (*hear)(struct fuzz_server *server, struct cursor sent);
};

/* Any address now leads to this server, which is borrowed. */
void fuzz_serve(struct fuzz_server *server);

/* Appends an acknowledgement and a packet. */
void fuzz_server_reply(struct fuzz_server *server, struct cursor payload);

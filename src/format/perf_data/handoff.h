/* Carries batches of bytes from the thread that fills them to the thread that uses them. */
#pragma once

#include <pthread.h>

#include "base/buffer.h"

enum { RELAY_BATCHES = 8 };

/* Start from RELAY_INITIALIZER. */
struct relay {
    struct buffer batches[RELAY_BATCHES];
    size_t sent, used;
    bool closed;
    pthread_mutex_t lock;
    pthread_cond_t changed;
};

#define RELAY_INITIALIZER \
    ((struct relay){.lock = PTHREAD_MUTEX_INITIALIZER, .changed = PTHREAD_COND_INITIALIZER})

void relay_fini(struct relay *relay);

/* For the sender: the batch to add to. */
static inline struct buffer *relay_filling(struct relay *relay)
{
    return &relay->batches[relay->sent % RELAY_BATCHES];
}

/* Sends it, and waits until there is an empty one. False if the receiver has closed the relay. */
bool relay_send(struct relay *relay);

/* For the receiver: waits for a batch. NULL once the relay is closed and empty. */
struct buffer *relay_receive(struct relay *relay);
/* Gives that batch back. */
void relay_return(struct relay *relay);

/* Either side says that it is done. */
void relay_close(struct relay *relay);

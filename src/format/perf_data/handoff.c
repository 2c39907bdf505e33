#include "format/perf_data/handoff.h"

void relay_fini(struct relay *relay)
{
    for (size_t i = 0; i < RELAY_BATCHES; i++)
        buffer_fini(&relay->batches[i]);
}

bool relay_send(struct relay *relay)
{
    pthread_mutex_lock(&relay->lock);
    relay->sent++;
    pthread_cond_signal(&relay->changed);
    while (relay->sent - relay->used >= RELAY_BATCHES && !relay->closed)
        pthread_cond_wait(&relay->changed, &relay->lock);
    bool open = !relay->closed;
    pthread_mutex_unlock(&relay->lock);
    return open;
}

struct buffer *relay_receive(struct relay *relay)
{
    pthread_mutex_lock(&relay->lock);
    while (relay->used == relay->sent && !relay->closed)
        pthread_cond_wait(&relay->changed, &relay->lock);
    bool any = relay->used < relay->sent;
    pthread_mutex_unlock(&relay->lock);
    return any ? &relay->batches[relay->used % RELAY_BATCHES] : NULL;
}

/* A waiting sender is woken only when it can go on for a while, since waking is dear. */
void relay_return(struct relay *relay)
{
    buffer_clear(&relay->batches[relay->used % RELAY_BATCHES]);
    pthread_mutex_lock(&relay->lock);
    relay->used++;
    if (relay->sent - relay->used == RELAY_BATCHES / 2)
        pthread_cond_signal(&relay->changed);
    pthread_mutex_unlock(&relay->lock);
}

void relay_close(struct relay *relay)
{
    pthread_mutex_lock(&relay->lock);
    relay->closed = true;
    pthread_cond_signal(&relay->changed);
    pthread_mutex_unlock(&relay->lock);
}

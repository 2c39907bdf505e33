/* A mutex that is held to the end of a scope: `LOCK_SCOPE(&thing->lock);` */
#pragma once

#include <pthread.h>

#define LOCK_SCOPE(mutex)                                                                \
    __attribute__((cleanup(lock_scope_end), unused)) pthread_mutex_t *locked_ = (mutex); \
    pthread_mutex_lock(locked_)

static inline void lock_scope_end(pthread_mutex_t **mutex)
{
    pthread_mutex_unlock(*mutex);
}

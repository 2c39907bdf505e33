/* A request to end or to pause a recording, which a signal handler or any thread may make. */
#pragma once

#include <stdint.h>

#include "base/cleanup.h"
#include "base/error.h"

struct stop;

struct stop *stop_new(struct error *err);
void stop_free(struct stop *stop);
DEFINE_AUTO(stop);

/* Async-signal-safe, and keeps errno. It cannot be taken back. */
void stop_request(struct stop *stop);

bool stop_is_requested(const struct stop *stop);

/* For poll(): readable from the request on. Do not read it. */
int stop_fd(const struct stop *stop);

/* Async-signal-safe too. It counts from this moment, whenever it is taken. */
void stop_request_pause(struct stop *stop, bool is_paused);

/* For one thread: the oldest such request that it has not taken. False if there is none. */
bool stop_take_pause(struct stop *stop, int64_t *time_ns, bool *is_paused);

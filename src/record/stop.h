/* A request to end a recording, which a signal handler or any thread may make. */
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

/* Sleeps until that time of CLOCK_MONOTONIC or the request, and says whether it has been made. */
bool stop_wait_until(const struct stop *stop, int64_t time_ns);

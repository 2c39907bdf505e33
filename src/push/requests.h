/* The requests that one interval becomes, as they are to be sent. */
#pragma once

#include "base/buffer.h"
#include "base/numbers.h"
#include "base/vector.h"

/* Pyroscope takes profiles of 4 MiB, and a Collector passes on as much by gRPC. But by default
 * Pyroscope's rate limiter never passes one of over 2 MiB before compression, and a proxy often no
 * request of over 1 MiB as sent. */
#define REQUEST_PROFILE_BYTES MIB
enum { REQUEST_PROFILE_STACKS = 16000, UUID_BYTES = 16 };

/* Pyroscope takes profiles with equal labels in one millisecond for copies of one. So the parts of
 * a profile that is split are dated this far apart. */
#define PART_STEP_NS NS_PER_MS

/* All zeros is none. */
struct requests {
    VECTOR(struct buffer) bodies;
};

void requests_fini(struct requests *requests);

/* Takes over the bytes, or their failure. */
bool requests_take(struct requests *requests, struct buffer *body, struct error *err);

/* A random UUID. */
bool make_profile_id(uint8_t id[UUID_BYTES], struct error *err);

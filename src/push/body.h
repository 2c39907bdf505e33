/* Bodies for Pyroscope's push.v1.PusherService/Push, in JSON: as many profiles each as fit. */
#pragma once

#include "base/numbers.h"
#include "io/json.h"
#include "push/labels.h"

/* Pyroscope takes profiles of 4 MiB, but by default its rate limiter never passes a request of over
 * 2 MiB before compression, and a proxy often none of over 1 MiB as sent. */
#define BODY_PROFILE_BYTES MIB
enum { BODY_PROFILE_STACKS = 16000 };

#define TYPE_MEMORY "memory"

/* The caller sets the first three, and leaves the rest zero. */
struct bodies {
    const struct labels *labels;
    bool (*take)(void *context, const struct buffer *body, struct error *err);
    void *context;

    struct buffer bytes;
    struct json json;
    size_t profile_bytes;
};

struct series {
    const char *type;    /* such as "process_cpu" */
    const char *service; /* in place of the one among the labels */
};

void bodies_fini(struct bodies *bodies);

/* Takes a pprof message that is not compressed, and gives it an ID that is new. */
bool bodies_add(struct bodies *bodies, const struct series *series, const struct buffer *pprof,
                struct error *err);

/* Hands over the body that has been begun, if there is one. */
bool bodies_flush(struct bodies *bodies, struct error *err);

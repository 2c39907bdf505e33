/*
 * A body for Pyroscope's push.v1.PusherService/Push, in JSON. It holds one profile, though the
 * route takes many: the server accepts or refuses each apart, and answers with one status for all.
 */
#pragma once

#include "base/buffer.h"
#include "push/labels.h"

#define TYPE_MEMORY "memory"

struct series {
    const char *type;    /* such as "process_cpu" */
    const char *service; /* in place of the one among the labels */
    const struct labels *labels;
};

/* Takes a pprof message that is not compressed, and gives it an ID that is new. */
bool body_write(struct buffer *body, const struct series *series, const struct buffer *pprof,
                struct error *err);

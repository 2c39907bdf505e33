/* Turns a profile into one pprof message, or into several within a server's limits. */
#pragma once

#include "base/buffer.h"
#include "base/monitor.h"
#include "format/common/module_spans.h"
#include "query/groups.h"

struct pprof_options {
    enum group_by owner; /* equal stacks of one process, or thread, are merged and labelled */
    bool by_count;       /* the default sample type is the number of samples */
    const struct monitor *monitor;
    const struct module_span *spans; /* borrowed, so that encoders can share them; or NULL */
};

/* 0 is no limit. */
struct pprof_limits {
    size_t bytes; /* before compression */
    size_t stacks;
};

struct pprof_encoder;

/* Borrows a finalized profile, whose start time alone may change between messages. */
struct pprof_encoder *pprof_encoder_new(const struct profile *profile,
                                        const struct pprof_options *options, struct error *err);
void pprof_encoder_free(struct pprof_encoder *encoder);
DEFINE_AUTO(pprof_encoder);

/* The number of merged stacks. */
size_t pprof_encoder_stacks(const struct pprof_encoder *encoder);

/*
 * Replaces what `message` held by a whole pprof message, not compressed, of the merged stacks from
 * number `*next` on, and moves `*next` past them. It takes as many as the limits allow, but at
 * least one. The message holds only the names that those stacks need.
 */
bool pprof_encode(const struct pprof_encoder *encoder, size_t *next, struct pprof_limits limits,
                  struct buffer *message, struct error *err);

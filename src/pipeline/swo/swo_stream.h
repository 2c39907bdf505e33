/* What a capture of SWO and a live stream of it share. */
#pragma once

#include "pipeline/pipeline.h"
#include "pipeline/swo/exception_trace.h"

/* Set the first four members; the rest start as zeros. */
struct swo_stream {
    const char *name; /* for messages */
    struct binary *firmware;
    void (*count_address)(void *context, uint32_t address); /* takes each PC sample */
    void *context;
    uint64_t packets[ITM_KIND_COUNT];
    struct exception_trace exceptions;
};

void swo_stream_fini(struct swo_stream *stream);

/* A stream may begin inside a packet, whose tail would swallow the start of the next. Gives the
 * number of bytes to pass over. */
size_t swo_stream_first_packet(const struct swo_stream *stream, struct cursor head);

/* Takes all whole packets, and gives the number of their bytes. */
size_t swo_stream_decode(struct swo_stream *stream, struct cursor in);

bool swo_stream_is_code(const struct swo_stream *stream, uint64_t address);

/* Adds the exceptions since the last call to the pipeline's profile. */
void swo_stream_flush_exceptions(struct swo_stream *stream, struct profile *profile,
                                 struct pipeline *pipeline, struct task task);

/* Warns of overflows, of noise and of exceptions without times. */
void swo_stream_report_gaps(const struct swo_stream *stream, const struct monitor *monitor);

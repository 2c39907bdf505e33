/*
 * Turns a profile into one OTLP message, or into several within a server's limits. The same bytes
 * are a file's ProfilesData and a request's ExportProfilesServiceRequest. Each process is a
 * resource, which has a profile for each type of value.
 */
#pragma once

#include "base/monitor.h"
#include "format/otlp/attribute_set.h"
#include "query/groups.h"

/* The signal is still in development. otlp.proto follows this version of it. */
#define OTLP_VERSION_HEADER "OTLP-Profiles-Development-Version: 1"
#define OTLP_ROUTE "/v1development/profiles"

enum { OTLP_ID_BYTES = 16 };

struct otlp_options {
    enum group_by owner; /* equal stacks of one process, or thread, are merged */
    bool by_count;       /* numbers of samples come first */
    bool has_arguments;  /* command lines are written */
    const struct monitor *monitor;
    /* Adds what else is known of a process. That takes precedence over what the profile says. */
    void (*describe)(const void *context, process_id process, struct attribute_set *resource);
    const void *context;

    /* The rest may be 0. A message ends with the stack that reaches either limit. */
    size_t limit_bytes, limit_stacks;
    bool (*make_id)(uint8_t id[OTLP_ID_BYTES], struct error *err);
};

struct otlp_encoder;

/* Borrows a finalized profile, whose start time alone may change between messages. */
struct otlp_encoder *otlp_encoder_new(const struct profile *profile,
                                      const struct otlp_options *options, struct error *err);
void otlp_encoder_free(struct otlp_encoder *encoder);
DEFINE_AUTO(otlp_encoder);

bool otlp_encoder_has_more(const struct otlp_encoder *encoder);

/* Replaces what `bytes` held by the next message, not compressed. */
bool otlp_encode(struct otlp_encoder *encoder, struct buffer *bytes, struct error *err);

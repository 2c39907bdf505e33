/*
 * One pprof message being written. Each string, mapping, function and location is put just before
 * the first record that needs it, so the message is whole after every sample.
 */
#pragma once

#include "base/numbering.h"
#include "format/pprof/encoder.h"
#include "format/pprof/fields.h"

/* All zeros but for the first three members. A failure sticks in `bytes`. */
struct pprof_message {
    const struct profile *profile;
    const struct module_span *spans;
    struct buffer *bytes;

    struct string_pool strings;
    struct numbering mappings, functions, locations;
    VECTOR(Pprof__Line) lines;
    VECTOR(Pprof__Line *) line_pointers;
    struct buffer safe_text;
};

void pprof_message_fini(struct pprof_message *message);

/* Each gives the number by which records refer to the thing. */
uint64_t pprof_message_string(struct pprof_message *message, const char *text);
uint64_t pprof_message_mapping(struct pprof_message *message, module_id id, enum code_kind kind);
uint64_t pprof_message_location(struct pprof_message *message, location_id id);

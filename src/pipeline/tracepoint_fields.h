/* A tracepoint's fields as labels, by the kernel's description of its records. */
#pragma once

#include "base/cursor.h"
#include "profile/profile.h"

enum { MOST_TRACEPOINT_FIELDS = 32 };

struct tracepoint_fields;

/* From the text of its file `format`, which may be anybody's. NULL if that cannot be read. */
struct tracepoint_fields *tracepoint_fields_new(struct cursor format);
void tracepoint_fields_free(struct tracepoint_fields *fields);
DEFINE_AUTO(tracepoint_fields);

uint64_t tracepoint_id(const struct tracepoint_fields *fields);

/* The size of a record; SIZE_MAX if it has dynamic fields, of any length, and they are wanted. */
size_t tracepoint_record_bytes(const struct tracepoint_fields *fields, bool with_dynamic);

/* Gives how many it has filled. Numbers and texts become labels, and other arrays do not. */
size_t tracepoint_labels(const struct tracepoint_fields *fields, struct cursor record,
                         struct profile *profile,
                         struct sample_label labels[static MOST_TRACEPOINT_FIELDS]);

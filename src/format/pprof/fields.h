/*
 * The fields of a pprof file's outermost message. Taking them one at a time keeps memory small,
 * lets a file that was cut give what it has, and lets a writer stop at a size.
 */
#pragma once

#include <pprof.pb-c.h>

#include "base/cursor.h"
#include "format/common/protobuf.h"

enum field_number {
    FIELD_SAMPLE_TYPE = 1,
    FIELD_SAMPLE = 2,
    FIELD_MAPPING = 3,
    FIELD_LOCATION = 4,
    FIELD_FUNCTION = 5,
    FIELD_STRING = 6,
    FIELD_TIME_NS = 9,
    FIELD_DURATION_NS = 10,
    FIELD_PERIOD_TYPE = 11,
    FIELD_PERIOD = 12,
    FIELD_COMMENT = 13,
    FIELD_DEFAULT_SAMPLE_TYPE = 14,
    FIELD_LAST_KNOWN = 15,
};

struct field {
    uint64_t number;
    bool has_bytes;
    struct cursor bytes;
    uint64_t value; /* if it has no bytes */
};

enum field_status { FIELD_WHOLE, FIELD_NONE_LEFT, FIELD_CUT, FIELD_DAMAGED };

enum field_status field_next(struct cursor *in, struct field *field);

/* What the field holds; NULL for a number or a string. */
const ProtobufCMessageDescriptor *field_record_type(uint64_t number);

/* An unpacked record. All zeros is none. */
struct record {
    ProtobufCMessage *message;
    size_t allocated_bytes;
    bool too_large, out_of_memory; /* why unpacking failed, if not for damage */
};

enum { RECORD_LIMIT_MIB = 256 };

bool record_unpack(struct record *record, const struct field *field);
void record_fini(struct record *record);

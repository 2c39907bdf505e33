/* Appends single fields to a protocol buffer, for messages too large to pack in one go. */
#pragma once

#include <protobuf-c/protobuf-c.h>

#include "base/buffer.h"

enum { WIRE_TYPE_BITS = 3 }; /* below the number, in a field's tag */

void field_put_number(struct buffer *to, unsigned number, uint64_t value);
void field_put_bytes(struct buffer *to, unsigned number, const void *bytes, size_t size);
/* Takes over the failure of `bytes`. */
void field_put_buffer(struct buffer *to, unsigned number, const struct buffer *bytes);
void field_put_record(struct buffer *to, unsigned number, const ProtobufCMessage *record);

/* The record's own fields, as part of the message in `to`. */
void fields_put(struct buffer *to, const ProtobufCMessage *record);

#include "format/common/protobuf.h"

void field_put_number(struct buffer *to, unsigned number, uint64_t value)
{
    buffer_put_uleb(to, number << WIRE_TYPE_BITS | PROTOBUF_C_WIRE_TYPE_VARINT);
    buffer_put_uleb(to, value);
}

static void put_size(struct buffer *to, unsigned number, size_t size)
{
    buffer_put_uleb(to, number << WIRE_TYPE_BITS | PROTOBUF_C_WIRE_TYPE_LENGTH_PREFIXED);
    buffer_put_uleb(to, size);
}

void field_put_bytes(struct buffer *to, unsigned number, const void *bytes, size_t size)
{
    put_size(to, number, size);
    buffer_put(to, bytes, size);
}

void field_put_buffer(struct buffer *to, unsigned number, const struct buffer *bytes)
{
    field_put_bytes(to, number, bytes->bytes, bytes->size);
    to->failed |= bytes->failed;
}

static void put_packed(struct buffer *to, const ProtobufCMessage *record, size_t size)
{
    uint8_t *room = buffer_reserve(to, size);
    if (room)
        to->size += protobuf_c_message_pack(record, room);
}

void field_put_record(struct buffer *to, unsigned number, const ProtobufCMessage *record)
{
    size_t size = protobuf_c_message_get_packed_size(record);
    put_size(to, number, size);
    put_packed(to, record, size);
}

void fields_put(struct buffer *to, const ProtobufCMessage *record)
{
    put_packed(to, record, protobuf_c_message_get_packed_size(record));
}

#include "format/pprof/fields.h"

#include <stdlib.h>

#include "base/numbers.h"

enum { LONGEST_NUMBER_BYTES = 10, ALLOCATION_OVERHEAD_BYTES = 32 };

const ProtobufCMessageDescriptor *field_record_type(uint64_t number)
{
    static const ProtobufCMessageDescriptor *const TYPES[] = {
        [FIELD_SAMPLE_TYPE] = &pprof__value_type__descriptor,
        [FIELD_SAMPLE] = &pprof__sample__descriptor,
        [FIELD_MAPPING] = &pprof__mapping__descriptor,
        [FIELD_LOCATION] = &pprof__location__descriptor,
        [FIELD_FUNCTION] = &pprof__function__descriptor,
        [FIELD_PERIOD_TYPE] = &pprof__value_type__descriptor,
    };
    return number < COUNT_OF(TYPES) ? TYPES[number] : NULL;
}

static bool suits(uint64_t number, unsigned type)
{
    bool bytes = type == PROTOBUF_C_WIRE_TYPE_LENGTH_PREFIXED;
    bool varint = type == PROTOBUF_C_WIRE_TYPE_VARINT;
    if (number == FIELD_STRING || field_record_type(number))
        return bytes;
    if (number <= FIELD_LAST_KNOWN)
        return number && (varint || (bytes && number == FIELD_COMMENT));
    return bytes || varint || type == PROTOBUF_C_WIRE_TYPE_32BIT ||
           type == PROTOBUF_C_WIRE_TYPE_64BIT;
}

enum field_status field_next(struct cursor *in, struct field *field)
{
    size_t left = cursor_left(in);
    if (!left)
        return FIELD_NONE_LEFT;
    uint64_t tag = cursor_uleb(in);
    unsigned type = tag & ((1U << WIRE_TYPE_BITS) - 1);
    *field = (struct field){.number = tag >> WIRE_TYPE_BITS,
                            .has_bytes = type == PROTOBUF_C_WIRE_TYPE_LENGTH_PREFIXED};
    if (!in->failed && !suits(field->number, type))
        return FIELD_DAMAGED;
    if (field->has_bytes || type == PROTOBUF_C_WIRE_TYPE_VARINT)
        field->value = cursor_uleb(in);
    else
        cursor_skip(in, type == PROTOBUF_C_WIRE_TYPE_32BIT ? 4 : 8);
    if (in->failed)
        return left > 2 * LONGEST_NUMBER_BYTES ? FIELD_DAMAGED : FIELD_CUT;
    if (field->has_bytes)
        field->bytes = cursor_slice(in, field->value);
    return in->failed ? FIELD_CUT : FIELD_WHOLE;
}

/* Two bytes of input can ask for fifty of memory, so each record has a budget. */
static void *allocate(void *context, size_t size)
{
    struct record *record = context;
    record->allocated_bytes += size + ALLOCATION_OVERHEAD_BYTES;
    record->too_large = record->allocated_bytes > RECORD_LIMIT_MIB * MIB;
    void *memory = record->too_large ? NULL : malloc(MAX(size, 1));
    record->out_of_memory |= !memory && !record->too_large;
    return memory;
}

static void release(void *context, void *memory)
{
    (void)context;
    free(memory);
}

bool record_unpack(struct record *record, const struct field *field)
{
    ProtobufCAllocator allocator = {allocate, release, record};
    record->message = protobuf_c_message_unpack(field_record_type(field->number), &allocator,
                                                cursor_left(&field->bytes), field->bytes.next);
    return record->message;
}

void record_fini(struct record *record)
{
    protobuf_c_message_free_unpacked(record->message, NULL);
}

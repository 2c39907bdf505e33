#include "runtime/v8/v8_string.h"

#include "base/numbers.h"
#include "base/text.h"

/* Bits of a string's instance type. */
enum { SHAPE_MASK = 7, SEQUENTIAL = 0, CONS = 1, EXTERNAL = 2, SLICED = 3, THIN = 5 };
enum { ONE_BYTE = 8, UNCACHED = 16 };

enum { MOST_PENDING = 64, MOST_PARTS = 1024, PIECE_UNITS = 16384, MOST_NAME_UNITS = 1024 };

/* A range of a string's code units. */
struct part {
    uint64_t string;
    uint32_t start, count;
};

struct reading {
    struct v8_heap *heap;
    v8_take_units *take;
    void *context;
    struct part pending[MOST_PENDING]; /* the last comes next */
    size_t pending_count;
};

static bool push_part(struct reading *reading, struct part part)
{
    if (reading->pending_count == MOST_PENDING)
        return false;
    if (part.count)
        reading->pending[reading->pending_count++] = part;
    return true;
}

static bool read_flat(struct reading *reading, uint64_t runtime_addr, size_t width,
                      struct part part)
{
    uint16_t units[PIECE_UNITS];
    uint8_t bytes[PIECE_UNITS];
    for (size_t done = 0, count; done < part.count; done += count) {
        count = MIN(part.count - done, PIECE_UNITS);
        if (!v8_read(reading->heap, runtime_addr + (part.start + done) * width,
                     width == 1 ? (void *)bytes : units, count * width))
            return false;
        for (size_t i = 0; width == 1 && i < count; i++)
            units[i] = bytes[i];
        if (!reading->take(reading->context, units, count))
            return false;
    }
    return true;
}

/* -1 if it is no string. */
static int64_t length_of(const struct v8_layout *layout, const struct v8_object *string)
{
    bool is_string = string->address && string->type < layout->type.first_nonstring;
    return is_string ? (int32_t)v8_field32(string, layout->string.length) : -1;
}

static bool split(struct reading *reading, const struct v8_object *cons, struct part part)
{
    const struct v8_layout *layout = reading->heap->layout;
    struct v8_object first = v8_read_object(reading->heap, v8_field(cons, layout->string.first));
    int64_t seam = length_of(layout, &first);
    uint32_t in_first = MIN(MAX(seam - part.start, 0), part.count);
    return seam >= 0 &&
           push_part(reading, (struct part){v8_field(cons, layout->string.second),
                                            MAX(part.start - seam, 0), part.count - in_first}) &&
           push_part(reading, (struct part){first.address, part.start, in_first});
}

static bool read_part(struct reading *reading, struct part part)
{
    const struct v8_layout *layout = reading->heap->layout;
    struct v8_object string = v8_read_object(reading->heap, part.string);
    size_t width = string.type & ONE_BYTE ? 1 : 2;
    if (length_of(layout, &string) < (int64_t)part.start + part.count)
        return false;
    switch (string.type & SHAPE_MASK) {
    case SEQUENTIAL:
        return read_flat(reading, part.string - V8_TAG + layout->string.characters, width, part);
    case EXTERNAL: /* the address of its characters is kept after that of their owner */
        return !(string.type & UNCACHED) &&
               read_flat(reading, v8_field(&string, layout->string.resource + V8_WORD), width,
                         part);
    case CONS:
        return split(reading, &string, part);
    case SLICED:
        part.string = v8_field(&string, layout->string.parent);
        part.start += v8_smi(v8_field(&string, layout->string.slice_offset));
        return push_part(reading, part);
    case THIN:
        part.string = v8_field(&string, layout->string.actual);
        return push_part(reading, part);
    default:
        return false;
    }
}

bool v8_string_read(struct v8_heap *heap, uint64_t string, uint32_t most_units, v8_take_units *take,
                    void *context)
{
    struct reading reading = {heap, take, context};
    struct v8_object whole = v8_read_object(heap, string);
    int64_t length = length_of(heap->layout, &whole);
    bool ok = length >= 0 && push_part(&reading, (struct part){string, 0, MIN(length, most_units)});
    for (size_t parts = 0; ok && reading.pending_count; parts++)
        ok = parts < MOST_PARTS && read_part(&reading, reading.pending[--reading.pending_count]);
    return ok;
}

struct name {
    uint16_t units[MOST_NAME_UNITS + 1];
    size_t count;
};

static bool take_name(void *context, const uint16_t *units, size_t count)
{
    struct name *name = context;
    memcpy(name->units + name->count, units, count * sizeof *units);
    name->count += count;
    return true;
}

bool v8_string_put(struct v8_heap *heap, uint64_t string, struct buffer *text)
{
    enum { HIGH = 0xd800, LOW = 0xdc00, HALF_MASK = 0x3ff };
    struct name name = {0};
    if (!v8_string_read(heap, string, MOST_NAME_UNITS, take_name, &name))
        return false;
    for (const uint16_t *unit = name.units; *unit; unit++) {
        uint32_t character = *unit;
        if ((unit[0] & ~HALF_MASK) == HIGH && (unit[1] & ~HALF_MASK) == LOW)
            character = 0x10000 + ((character & HALF_MASK) << 10 | (*++unit & HALF_MASK));
        text_put_character(text, character);
    }
    return !text->failed;
}

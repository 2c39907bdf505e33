#include "runtime/v8/v8_heap.h"

#include "base/cursor.h"
#include "base/numbers.h"

#define HEAP_PAGE_BYTES (256 * KIB)
#define MOST_ARRAY_BYTES (16 * MIB)
enum { SYSTEM_PAGE_BYTES = 4096, MOST_TYPES = 1024, WEAK_BIT = 2 };

void v8_heap_fini(struct v8_heap *heap)
{
    map_fini(&heap->types);
}

bool v8_read(struct v8_heap *heap, uint64_t runtime_addr, void *to, size_t size)
{
    heap->reads++;
    return heap->read(heap->context, runtime_addr, to, size);
}

uint64_t v8_read_word(struct v8_heap *heap, uint64_t runtime_addr)
{
    uint64_t word;
    return v8_read(heap, runtime_addr, &word, sizeof word) ? word : 0;
}

uint64_t v8_read_field(struct v8_heap *heap, uint64_t pointer, int64_t offset)
{
    return v8_is_pointer(pointer) ? v8_read_word(heap, pointer - V8_TAG + offset) : 0;
}

int32_t v8_type_of_map(struct v8_heap *heap, uint64_t map)
{
    const struct map_entry *known = map_find(&heap->types, map);
    if (known)
        return (int32_t)known->number;
    uint16_t type;
    if (!v8_is_pointer(map) ||
        !v8_read(heap, map - V8_TAG + heap->layout->map_type, &type, sizeof type))
        return -1;
    if (heap->types.count == MOST_TYPES)
        map_fini(&heap->types);
    struct map_entry *entry = map_put(&heap->types, map);
    if (entry)
        entry->number = type;
    return type;
}

/* A small object may be the last thing in its mapping. */
static bool read_first_bytes(struct v8_heap *heap, uint64_t runtime_addr, uint8_t *to)
{
    size_t in_page = SYSTEM_PAGE_BYTES - runtime_addr % SYSTEM_PAGE_BYTES;
    return v8_read(heap, runtime_addr, to, V8_OBJECT_BYTES) ||
           (in_page < V8_OBJECT_BYTES && v8_read(heap, runtime_addr, to, in_page));
}

struct v8_object v8_read_object(struct v8_heap *heap, uint64_t pointer)
{
    struct v8_object object = {pointer, -1};
    if (v8_is_pointer(pointer) && read_first_bytes(heap, pointer - V8_TAG, object.bytes))
        object.type = v8_type_of_map(heap, v8_field(&object, 0));
    return object.type < 0 ? (struct v8_object){0, -1} : object;
}

struct v8_object v8_read_typed(struct v8_heap *heap, uint64_t pointer, int32_t type)
{
    struct v8_object object = v8_read_object(heap, pointer);
    return object.type == type ? object : (struct v8_object){0, -1};
}

static uint64_t field_of_size(const struct v8_object *object, int32_t offset, unsigned size)
{
    struct cursor in = cursor_over(object->bytes, sizeof object->bytes);
    cursor_seek(&in, (uint64_t)offset);
    return cursor_uint(&in, size);
}

uint64_t v8_field(const struct v8_object *object, int32_t offset)
{
    return field_of_size(object, offset, V8_WORD);
}

uint32_t v8_field32(const struct v8_object *object, int32_t offset)
{
    return field_of_size(object, offset, sizeof(uint32_t));
}

static int32_t length_of(struct v8_heap *heap, uint64_t array)
{
    return v8_smi(v8_read_field(heap, array, heap->layout->array_length));
}

uint64_t v8_read_item(struct v8_heap *heap, uint64_t array, int64_t index)
{
    if (index < 0 || index >= length_of(heap, array))
        return 0;
    uint64_t item = v8_read_field(heap, array, heap->layout->array_items + index * V8_WORD);
    return item & ~(uint64_t)WEAK_BIT;
}

bool v8_read_range(struct v8_heap *heap, uint64_t runtime_addr, uint64_t size, struct buffer *bytes)
{
    uint8_t *to = size && size <= MOST_ARRAY_BYTES ? buffer_reserve(bytes, size) : NULL;
    if (!to || !v8_read(heap, runtime_addr, to, size))
        return false;
    bytes->size = size;
    return true;
}

bool v8_read_bytes(struct v8_heap *heap, uint64_t array, int32_t offset, struct buffer *bytes)
{
    return v8_read_range(heap, array - V8_TAG + offset, (uint32_t)length_of(heap, array), bytes);
}

/* Checks that the heap's old space points back to it. That also shows that the version's offsets
 * fit this build, up to those of the collector's state. */
static bool is_a_heap(struct v8_heap *heap, uint64_t owner)
{
    enum { OLD_SPACE = 2 };
    struct {
        uint64_t methods, owner;
        uint32_t id;
    } space;
    uint64_t address = v8_read_word(heap, owner + heap->layout->version.heap_old_space);
    return v8_read(heap, address, &space, sizeof space) && space.owner == owner &&
           space.id == OLD_SPACE;
}

uint64_t v8_owner_of(struct v8_heap *heap, uint64_t pointer, uint64_t likely_owner)
{
    const struct v8_version *version = &heap->layout->version;
    uint64_t page = pointer - pointer % HEAP_PAGE_BYTES;
    if (version->page_metadata)
        page = v8_read_word(heap, page + version->page_metadata);
    uint64_t owner = v8_read_word(heap, page + version->page_heap);
    return owner && (owner == likely_owner || is_a_heap(heap, owner)) ? owner : 0;
}

bool v8_read_epoch(struct v8_heap *heap, uint64_t owner, uint64_t *epoch)
{
    enum { MARK_COMPACT = 2, TEAR_DOWN = 4 };
    const struct v8_version *version = &heap->layout->version;
    struct v8_object part = {0};
    int32_t count_offset = version->heap_major_gcs - version->heap_gc_state;
    if (!v8_read(heap, owner + version->heap_gc_state, part.bytes, sizeof part.bytes))
        return false;
    uint32_t state = v8_field32(&part, 0);
    /* A collection is counted before it moves or frees anything. */
    *epoch = 2 * (uint64_t)v8_field32(&part, count_offset) - (state == MARK_COMPACT);
    return state < TEAR_DOWN;
}

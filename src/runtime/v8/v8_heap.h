/* Reads V8's objects from a running process. All that is read is untrusted, and may be torn. */
#pragma once

#include "base/buffer.h"
#include "base/map.h"
#include "runtime/v8/v8_layout.h"

/* Set the first three members, and leave the others zero. */
struct v8_heap {
    const struct v8_layout *layout;
    /* False unless all of it could be read. */
    bool (*read)(void *context, uint64_t runtime_addr, void *to, size_t size);
    void *context;
    uint64_t reads;   /* so far */
    struct map types; /* by the address of a Map. Those that matter never move. */
};

enum { V8_WORD = 8, V8_TAG = 1, V8_OBJECT_BYTES = 128 };

/* The first bytes of an object. Without an `address` there is none, and all its fields are 0. */
struct v8_object {
    uint64_t address; /* with its tag, as in a pointer */
    int32_t type;
    uint8_t bytes[V8_OBJECT_BYTES];
};

void v8_heap_fini(struct v8_heap *heap);

static inline bool v8_is_pointer(uint64_t word)
{
    return word % V8_WORD == V8_TAG && word >> 47 == 0 && word >> 16;
}

/* A small integer lies in the upper half of its word. */
static inline int32_t v8_smi(uint64_t word)
{
    return (int32_t)(word >> 32);
}

bool v8_read(struct v8_heap *heap, uint64_t runtime_addr, void *to, size_t size);

/* These give 0 for what cannot be read. */
uint64_t v8_read_word(struct v8_heap *heap, uint64_t runtime_addr);
uint64_t v8_read_field(struct v8_heap *heap, uint64_t pointer, int64_t offset);

/* The instance type of the objects that have this Map; or -1. */
int32_t v8_type_of_map(struct v8_heap *heap, uint64_t map);

struct v8_object v8_read_object(struct v8_heap *heap, uint64_t pointer);
/* None unless it has that type. */
struct v8_object v8_read_typed(struct v8_heap *heap, uint64_t pointer, int32_t type);

uint64_t v8_field(const struct v8_object *object, int32_t offset);
uint32_t v8_field32(const struct v8_object *object, int32_t offset);

/* An item of any array of pointers, strong or weak; 0 if there is no such item. */
uint64_t v8_read_item(struct v8_heap *heap, uint64_t array, int64_t index);

/* These fill `bytes`, which is empty: the second from a byte array whose bytes start at `offset`.
 */
bool v8_read_range(struct v8_heap *heap, uint64_t runtime_addr, uint64_t size,
                   struct buffer *bytes);
bool v8_read_bytes(struct v8_heap *heap, uint64_t array, int32_t offset, struct buffer *bytes);

/* The address of the v8::internal::Heap that owns the object; or 0. A `likely_owner` is one that
 * this has given before, which saves checking it. */
uint64_t v8_owner_of(struct v8_heap *heap, uint64_t pointer, uint64_t likely_owner);

/* Gives twice the number of major collections that have ended, plus 1 while one is under way.
 * False once the owner is gone. */
bool v8_read_epoch(struct v8_heap *heap, uint64_t owner, uint64_t *epoch);

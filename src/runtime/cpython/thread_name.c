#include "runtime/cpython/thread_name.h"

#include "base/cleanup.h"
#include "base/numbers.h"
#include "base/text.h"

enum { WORD = 8, MOST_ATTRIBUTES = 256 };

/* Values lie among the keys, unless a class's instances share those. */
struct attributes {
    uint64_t keys, values;
};

/* A dict that CPython manages lies before the object, and is made only when someone asks for it. */
static struct attributes attributes_of(struct python_memory *memory,
                                       const struct cpython_layout *layout, uint64_t object)
{
    enum { INLINE_VALUES = 1 << 2, MANAGED_DICT = 1 << 4 };
    uint64_t type = cpython_word(memory, object + layout->object.header - WORD);
    uint64_t flags =
        layout->minor >= 11 ? cpython_word(memory, type + layout->object.type_flags) : 0;
    uint64_t dict_offset = !(flags & MANAGED_DICT)
                               ? cpython_word(memory, type + layout->object.type_dict_offset)
                           : layout->is_free_threaded ? (uint64_t)-WORD
                                                      : (uint64_t)-3 * WORD;
    uint64_t dict = cpython_word(memory, object + dict_offset), values = 0;
    uint64_t values_header = layout->minor >= 13 ? WORD : 0;
    if (dict && dict % 2 == 0) {
        values = cpython_word(memory, dict + layout->object.dict_keys + WORD);
        return (struct attributes){cpython_word(memory, dict + layout->object.dict_keys),
                                   values ? values + values_header : 0};
    }
    if (layout->minor == 11)
        values = cpython_word(memory, object - 4 * (uint64_t)WORD);
    else if (layout->minor == 12 && dict)
        values = dict + 1;
    else if (layout->minor >= 13 && flags & INLINE_VALUES)
        values = object + layout->object.header + values_header;
    return (struct attributes){
        values ? cpython_word(memory, type + layout->object.type_shared_keys) : 0, values};
}

struct key_table {
    uint64_t first_key, count, stride; /* each key is followed by its value */
};

/* A header, an index, and then the entries. */
static struct key_table key_table_of(struct python_memory *memory,
                                     const struct cpython_layout *layout, uint64_t keys)
{
    uint64_t header[5];
    python_memory_read(memory, keys, header, sizeof header);
    if (layout->minor <= 10) {
        uint64_t index_bytes = header[1] <= UINT8_MAX ? header[1] : 2 * header[1];
        return (struct key_table){keys + 5 * (uint64_t)WORD + index_bytes + WORD, header[4],
                                  3 * WORD};
    }
    uint64_t entries = keys + 4 * (uint64_t)WORD + (UINT64_C(1) << (header[1] >> 8 & 31));
    bool has_hashes = (header[1] >> 16 & 0xff) == 0;
    return has_hashes ? (struct key_table){entries + WORD, header[3], 3 * WORD}
                      : (struct key_table){entries, header[3], 2 * WORD};
}

bool python_read_thread_name(struct python_memory *memory, const struct cpython_layout *layout,
                             uint64_t bootstrap_frame, struct buffer *name)
{
    uint64_t self =
        cpython_word(memory, bootstrap_frame + layout->frame.locals) & ~(uint64_t)CPYTHON_TAG_BITS;
    struct attributes attributes = attributes_of(memory, layout, self);
    struct key_table table = key_table_of(memory, layout, attributes.keys);
    for (uint64_t i = 0; i < MIN(table.count, MOST_ATTRIBUTES); i++) {
        uint64_t key = table.first_key + i * table.stride;
        if (!python_read_string(memory, layout, cpython_word(memory, key), name) ||
            !text_equal(buffer_text(name), "_name"))
            continue;
        uint64_t value = attributes.values ? attributes.values + i * WORD : key + WORD;
        return python_read_string(memory, layout, cpython_word(memory, value), name) && name->size;
    }
    return false;
}

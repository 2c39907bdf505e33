#include "record/gdb/exception_returns.h"

#include <inttypes.h>

/* Of a Thumb instruction, the first half is the low one. */
static const struct {
    uint32_t mask, bits;
    bool is_thumb;
} ENCODINGS[] = {
    {0xffff8000, 0xe8fd8000},       /* ldm sp!, {..., pc}^ */
    {0xfe50ffff, 0xf8100a00},       /* rfe */
    {0xffffff00, 0xe25ef000},       /* subs pc, lr, #n */
    {0xffffffff, 0xe1b0f00e},       /* movs pc, lr */
    {0xff00ffff, 0x8f00f3de, true}, /* subs pc, lr, #n */
    {0xffffffd0, 0xc000e990, true}, /* rfeia */
    {0xffffffd0, 0xc000e810, true}, /* rfedb */
};

static bool add_if_return(struct exception_returns *returns, const struct memory_map *image,
                          uint64_t address)
{
    struct cursor code = memory_map_code_from(image, address);
    uint32_t word = cursor_u32(&code);
    for (size_t i = 0; i < COUNT_OF(ENCODINGS); i++) {
        struct exception_return place = {address, ENCODINGS[i].is_thumb};
        if ((word & ENCODINGS[i].mask) == ENCODINGS[i].bits && (place.is_thumb || address % 4 == 0))
            return vector_push(&returns->places, place);
    }
    return true;
}

bool exception_returns_find(struct exception_returns *returns, const struct memory_map *image)
{
    for (size_t i = 0; image->has_arm_state && i < image->code.count; i++) {
        struct address_span span = image->code.items[i].span;
        for (uint64_t address = span.start; address < span.end; address += 2)
            if (!add_if_return(returns, image, address))
                return false;
    }
    return true;
}

void exception_returns_fini(struct exception_returns *returns)
{
    vector_fini(&returns->places);
}

bool exception_returns_contain(const struct exception_returns *returns, uint64_t address)
{
    for (size_t i = 0; i < returns->places.count; i++)
        if (returns->places.items[i].address == address)
            return true;
    return false;
}

/* False if the server refuses any. */
static bool set_breakpoints(struct exception_returns *returns, bool set)
{
    enum { KIND_THUMB_2 = 3, KIND_ARM = 4 };
    bool ok = true;
    for (size_t i = 0; i < returns->places.count; i++) {
        struct exception_return place = returns->places.items[i];
        ok &= rsp_client_order(returns->client, "%c1,%" PRIx64 ",%d", set ? 'Z' : 'z',
                               place.address, place.is_thumb ? KIND_THUMB_2 : KIND_ARM);
    }
    returns->is_armed = set && returns->places.count;
    return ok;
}

bool exception_returns_arm(struct exception_returns *returns)
{
    if (!returns->is_armed && !set_breakpoints(returns, true)) {
        exception_returns_disarm(returns);
        returns->places.count = 0;
    }
    return returns->is_armed;
}

void exception_returns_disarm(struct exception_returns *returns)
{
    set_breakpoints(returns, false);
}

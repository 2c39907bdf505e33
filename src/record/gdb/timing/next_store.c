#include "record/gdb/timing/next_store.h"

#include "unwind/frame/machine.h"

enum { LARGEST_OFFSET = 4095 };

struct store {
    enum { NO_STORE, AT_OFFSET, NEAR_BASE } kind;
    unsigned base;
    int64_t offset;
};

static struct store thumb_store(uint32_t first, uint32_t second)
{
    if (first >> 11 == 0x0c) /* str */
        return (struct store){AT_OFFSET, bits_of(first, 3, 3), 4 * (int64_t)bits_of(first, 6, 5)};
    if (first >> 4 == 0xf8c) /* str.w */
        return (struct store){AT_OFFSET, bits_of(first, 0, 4), bits_of(second, 0, 12)};
    if (first >> 9 == 0x28) /* str, with a register as the offset */
        return (struct store){NEAR_BASE, bits_of(first, 3, 3)};
    if (first >> 11 == 0x18) /* stm */
        return (struct store){NEAR_BASE, bits_of(first, 8, 3)};
    bool is_wide = first >> 4 == 0xf84 || (first & 0xfe10) == 0xe800; /* the rest; strd, stm.w */
    return (struct store){is_wide ? NEAR_BASE : NO_STORE, bits_of(first, 0, 4)};
}

static struct store riscv_store(uint32_t first, uint32_t second)
{
    uint32_t word = second << 16 | first;
    if (bits_of(word, 0, 7) == 0x23) /* sw, sd */
        return (struct store){AT_OFFSET, bits_of(word, 15, 5),
                              sign_extend(word >> 25 << 5 | bits_of(word, 7, 5), 12)};
    uint32_t high_bits = bits_of(first, 13, 1)
                             ? bits_of(first, 5, 2) << 6
                             : bits_of(first, 5, 1) << 6 | bits_of(first, 6, 1) << 2;
    return (struct store){(first & 0xc003) == 0xc000 ? AT_OFFSET : NO_STORE, /* c.sw, c.sd */
                          8 + bits_of(first, 7, 3), high_bits | bits_of(first, 10, 3) << 3};
}

bool next_store_may_reach(const struct memory_map *image, const struct unwind_regs *regs,
                          uint64_t address)
{
    struct cursor code = memory_map_code_from(image, regs->values[UNWIND_PC] & ~UINT64_C(1));
    uint32_t first = cursor_u16(&code), second = cursor_u16(&code);
    struct store store = (image->arch == ARCH_ARM ? thumb_store : riscv_store)(first, second);
    uint64_t miss = address - regs->values[store.base] - (uint64_t)store.offset;
    return store.kind == AT_OFFSET
               ? miss == 0
               : store.kind == NEAR_BASE && miss + LARGEST_OFFSET <= (uint64_t)2 * LARGEST_OFFSET;
}

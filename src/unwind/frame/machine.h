/* What differs between architectures. Each has a file in unwind/arch. */
#pragma once

#include "base/cursor.h"
#include "unwind/frame/unwind_row.h"
#include "unwind/frame/unwind_source.h"

struct frame_state;

/* For unwind/infer, which works out the frames of code that has no rules. */
extern const struct instruction_set INSTRUCTIONS_X86_64, INSTRUCTIONS_X86, INSTRUCTIONS_ARM64;

struct register_name {
    const char *name;
    uint8_t number;
};

/* Where a frame pointer leads, in bytes from it. */
struct frame_record {
    bool exists;
    bool ends_frame; /* `end` is the caller's stack pointer, and not just a bound for it */
    int8_t frame_pointer, return_address, end;
};

/* What the code before a return address says. */
struct call_site {
    bool is_call;
    bool is_direct;
    uint64_t target_elf_addr;
};

/* Any function may be NULL, but for call_before(). */
struct machine {
    uint8_t word_size;
    uint8_t sp, fp;
    uint8_t link;     /* where a call leaves its return address, or DWARF's column for it */
    uint8_t dwarf_pc; /* the program counter's number in expressions */
    bool call_pushes; /* the return address goes on the stack, and not in `link` */
    bool is_firmware;
    uint64_t mode_bits; /* of a code address, which are no part of it */
    bool signs_addresses;
    struct frame_record frame_record;
    const struct instruction_set *instructions; /* NULL for firmware, which has only infer() */

    char register_prefix;              /* as in "x7"; or 0 */
    const struct register_name *names; /* up to one without a name */
    uint64_t perf_mask;
    const uint8_t *from_perf; /* our number for each bit of `perf_mask`; NULL if they are equal */

    struct call_site (*call_before)(const struct unwind_source *code, uint64_t return_elf_addr);
    /* The system's signal trampolines and fiber entries, by their instructions. */
    bool (*recognise)(const struct unwind_source *code, uint64_t elf_addr, struct unwind_row *row);
    /* Changes the row of a function's first instruction into that of an address in a PLT. */
    void (*adjust_for_stub)(struct unwind_bytes stubs, uint64_t elf_addr, struct unwind_row *row);
    /* For code that no table covers: what its instructions tell. It comes first. */
    bool (*infer)(const struct unwind_source *code, uint64_t elf_addr, bool is_return,
                  struct unwind_row *row);
    /* Changes the row of a call where the function's instructions know better than its rules. */
    void (*correct)(const struct unwind_source *code, struct unwind_range function,
                    uint64_t elf_addr, bool is_return, struct unwind_row *row);
    /* Takes a frame whose program counter is a return address. If that is an EXC_RETURN value,
     * moves to the interrupted code. False when the walk ends. */
    bool (*pass_exception)(struct frame_state *frame);
};

/* Arithmetic on addresses wraps around at the machine's word. */
static inline uint64_t machine_word(const struct machine *machine, uint64_t value)
{
    return machine->word_size == 4 ? (uint32_t)value : value;
}

/* The row at a function's first instruction. */
void machine_entry_row(const struct machine *machine, struct unwind_row *row);

struct code_buffer {
    uint8_t bytes[80];
};

/* A cursor over a copy of a file's loaded bytes from an address on; empty if they cannot be had. */
struct cursor code_at(const struct unwind_source *code, uint64_t elf_addr,
                      struct code_buffer *buffer);

/* Whether these bytes lie at the address. */
bool code_matches(const struct unwind_source *code, uint64_t elf_addr, const char *bytes,
                  size_t size);
#define CODE_IS(code, elf_addr, literal) code_matches(code, elf_addr, literal, sizeof(literal) - 1)

/* `count` bits of an instruction, from bit `low` up. */
static inline uint32_t bits_of(uint32_t word, unsigned low, unsigned count)
{
    return word >> low & ((UINT32_C(1) << count) - 1);
}

static inline int64_t sign_extend(uint64_t value, unsigned bit_count)
{
    return (int64_t)(value << (64 - bit_count)) >> (64 - bit_count);
}

/* Code, unwind tables and stacks that a test writes itself. */
#pragma once

#include "support/c/unit.h"
#include "unwind/unwind_table.h"
#include "unwind/walk.h"

/* All code lies between CODE and CODE_END, and its entry at ENTRY. */
enum {
    CODE = 0x1000,
    ENTRY = 0x1f00,
    CODE_END = 0x2000,
    SECTION = 0x8000,
    STACK = 0x20000,
    STACK_BYTES = 256 * 1024,
};

struct scene {
    struct unwind_regs regs;
    struct stack_memory stack;
    struct unwind_source source; /* may be changed until the first walk */
    struct unwind_table *table;
    struct unwinder *unwinder;
    uint64_t version;
    char words[1024];

    size_t cfi_size, record_offset, common_offset;
    uint8_t cfi[64 * 1024];
    uint8_t code[CODE_END - CODE];
    uint8_t stack_bytes[STACK_BYTES];
};

/* Has the usual CIE, whose factors are 1 and minus the word size. The stack pointer is STACK. */
struct scene *scene_new(enum arch arch);
void scene_free(struct scene *scene);
DEFINE_AUTO(scene);

/* Each begins a record of .eh_frame, to which CFI() then adds instructions. */
void cfi_common(struct scene *scene, bool is_signal_frame);
void cfi_function(struct scene *scene, uint32_t start, uint32_t size);

void cfi_add(struct scene *scene, const uint8_t *bytes, size_t size);
#define CFI(scene, ...) \
    cfi_add(scene, (const uint8_t[]){__VA_ARGS__}, sizeof((const uint8_t[]){__VA_ARGS__}))

#define PUT_CODE(scene, address, literal) \
    memcpy((scene)->code + (address)-CODE, literal, sizeof(literal) - 1)

void put_word(struct scene *scene, uint64_t address, uint64_t value);
void set_register(struct scene *scene, const char *name, uint64_t value);

const struct unwind_frames *scene_walk(struct scene *scene, uint64_t pc);

/* The walk in words, such as "1000 1105 ?1208 !1300 complete": an address with ? was guessed, and
 * one with ! is exact though not the first. Borrowed until the next call. */
const char *walk_from(struct scene *scene, uint64_t pc);

/* Unwind tables of each kind, and the instructions that correct them. */
#include <dwarf.h>

#include "base/limits.h"
#include "base/numbers.h"
#include "fuzz/targets.h"
#include "runtime/go/go_thread.h"
#include "support/c/named_registers.h"
#include "support/c/unit.h"
#include "unwind/infer/routine_starts.h"
#include "unwind/unwind_table.h"

enum { STACK_START = 0x20000000, STACK_WORDS = 128, WALKS = 24 };

__typeof__(routine_around) routine_nearby __asm__("__wrap_routine_around"), routine_anywhere
    __asm__("__real_routine_around");

/* The linker puts it in the place of routine_around(), which sweeps up to 400 KiB, even around a
 * tiny file. Only a rare entry point leaves it that reach. */
struct unwind_range routine_nearby(struct routine_starts *starts, struct code_graph *graph,
                                   const struct unwind_source *source, struct unwind_range gap,
                                   uint64_t elf_addr)
{
    enum { REACH_BYTES = 512, RARE_ENTRY = 0x5a5a };
    uint64_t start = elf_addr - elf_addr % REACH_BYTES;
    if ((uint16_t)source->entry_elf_addr != RARE_ENTRY && start + REACH_BYTES)
        gap = (struct unwind_range){MAX(gap.start, start), MIN(gap.end, start + REACH_BYTES)};
    return routine_anywhere(starts, graph, source, gap, elf_addr);
}

static bool find_region(void *context, uint64_t runtime_addr, struct code_region *region)
{
    *region = *(const struct code_region *)context;
    return runtime_addr >= region->start && runtime_addr < region->end;
}

/* Mostly addresses of the code or of the stack, so that walks get somewhere. */
static uint64_t plausible_word(const struct code_region *code, uint64_t *seed)
{
    uint64_t choice = random_below(seed, 8);
    if (choice < 4)
        return code->start + random_below(seed, code->end - code->start);
    if (choice < 7)
        return STACK_START + 8 * random_below(seed, STACK_WORDS);
    return 0xffffffe1 + 4 * random_below(seed, 8); /* a Cortex-M exception's return */
}

void fuzz_walk_around(enum arch arch, struct code_region code)
{
    const char *sp = arch == ARCH_X86_64 ? "rsp" : arch == ARCH_X86 ? "esp" : "sp";
    uint64_t seed = 0;
    SCOPED(buffer) words = {0};
    while (words.size < STACK_WORDS * 8)
        buffer_put_uint(&words, plausible_word(&code, &seed), arch_pointer_size(arch));
    struct stack_segment of_go = {GO_THREAD_ADDRESS, sizeof(struct go_thread)};
    struct stack_memory stack = {STACK_START, words.bytes, words.size, &of_go};
    const struct unwind_space space = {find_region, &code, 1};
    AUTO(unwinder) *unwinder = unwinder_new(NULL);
    for (int walk = 0; walk < WALKS; walk++) {
        stack.segment_count = walk % 2;
        of_go.offset += sizeof(uint64_t);
        struct unwind_regs regs = {.arch = arch};
        for (unsigned number = 0; number < UNWIND_REGISTER_COUNT; number++)
            unwind_regs_set(&regs, number, plausible_word(&code, &seed));
        unwind_regs_set_named(&regs, sp, STACK_START + 64);
        unwind_regs_set(&regs, UNWIND_PC, code.start + random_below(&seed, code.end - code.start));
        require(unwind_stack(unwinder, &regs, &stack, &space)->count <= LIMIT_FRAMES);
        struct unwind_range range;
        uint64_t pc = unwind_regs_pc(&regs);
        require(!unwind_table_function(code.table, pc, &range) ||
                (range.start <= pc && pc < range.end));
        unwind_table_is_outermost(code.table, pc);
    }
}

struct loose_sections {
    struct unwind_bytes text, debug_frame;
};

static struct unwind_bytes next_section(struct cursor *in)
{
    struct cursor part = fuzz_next_part(in);
    uint32_t elf_addr = cursor_u32(&part);
    return (struct unwind_bytes){part.next, cursor_left(&part), elf_addr};
}

static size_t read_text(void *context, uint64_t elf_addr, void *to, size_t size)
{
    const struct unwind_bytes *text = &((const struct loose_sections *)context)->text;
    struct cursor in = cursor_over(text->bytes, text->size);
    cursor_skip(&in, elf_addr - text->elf_addr);
    size = MIN(size, cursor_left(&in));
    cursor_copy(&in, to, size);
    return size;
}

static struct unwind_bytes load_debug_frame(void *context)
{
    return ((const struct loose_sections *)context)->debug_frame;
}

/* The names for which the unwinder makes exceptions take turns. */
static const char *symbol_at(void *context, uint64_t elf_addr, struct unwind_range *range)
{
    (void)context;
    enum { FUNCTION_BYTES = 64 };
    static const char *const NAMES[] = {NULL, "f",      "main",         "__riscv_restore_4",
                                        NULL, "_start", "runtime.clone"};
    range->start = elf_addr - elf_addr % FUNCTION_BYTES;
    range->end = range->start + FUNCTION_BYTES;
    return NAMES[elf_addr / FUNCTION_BYTES % COUNT_OF(NAMES)];
}

static bool is_always(void *context, uint64_t elf_addr)
{
    (void)context;
    (void)elf_addr;
    return true;
}

/* An architecture, then sections, each with its address before it. */
void fuzz_unwind_tables(struct cursor in)
{
    struct loose_sections loose;
    uint8_t choice = cursor_u8(&in);
    struct unwind_source source = {.arch = choice % 16 % ARCH_COUNT,
                                   .symbol_at = choice & 32 ? NULL : symbol_at,
                                   .context = &loose,
                                   .read = read_text,
                                   .load_debug_frame = load_debug_frame};
    source.is_arm_state = choice & 64 ? is_always : NULL;
    source.eh_frame_hdr = next_section(&in);
    source.eh_frame = next_section(&in);
    source.arm_exidx = next_section(&in);
    loose.debug_frame = next_section(&in);
    source.stubs[0] = next_section(&in);
    loose.text = next_section(&in);
    source.has_entry = true;
    source.entry_elf_addr = loose.text.elf_addr;
    AUTO(unwind_table) *table = unwind_table_new(&source, NULL);
    uint64_t start = loose.text.elf_addr;
    fuzz_walk_around(source.arch,
                     (struct code_region){start, start + loose.text.size + 1, 0, table});
}

static void put_expression(struct buffer *program, struct cursor code)
{
    buffer_put_uleb(program, cursor_left(&code));
    buffer_put(program, code.next, cursor_left(&code));
}

/* The rules of one function, whose lengths are kept right: an expression for the frame's address,
 * one for the return address, and instructions that may replace both. */
void fuzz_cfi(struct cursor in)
{
    enum { CODE_START = 0x1000, CODE_BYTES = 12, RETURN_COLUMN = 16 };
    static const uint8_t COMMON[] = {9,    0, 0, 0, 0xff, 0xff,         0xff,
                                     0xff, 1, 0, 1, 0x78, RETURN_COLUMN};
    SCOPED(buffer) function = {0}, section = {0};
    buffer_put_uint(&function, 0, 4);
    buffer_put_uint(&function, CODE_START, 8);
    buffer_put_uint(&function, CODE_BYTES, 8);
    buffer_put_uint(&function, DW_CFA_def_cfa_expression, 1);
    put_expression(&function, fuzz_next_part(&in));
    buffer_put(&function, (uint8_t[]){DW_CFA_expression, RETURN_COLUMN}, 2);
    put_expression(&function, fuzz_next_part(&in));
    buffer_put(&function, in.next, cursor_left(&in));
    buffer_put(&section, COMMON, sizeof COMMON);
    buffer_put_uint(&section, function.size, 4);
    buffer_put(&section, function.bytes, function.size);

    struct loose_sections loose = {.debug_frame = {section.bytes, section.size}};
    struct unwind_source source = {
        .arch = ARCH_X86_64, .context = &loose, .load_debug_frame = load_debug_frame};
    AUTO(unwind_table) *table = unwind_table_new(&source, NULL);
    fuzz_walk_around(source.arch,
                     (struct code_region){CODE_START, CODE_START + CODE_BYTES, 0, table});
}

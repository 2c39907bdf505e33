#include "unwind/arch/machines.h"

enum { FP = 29, LR = 30, SP = 31, INSTRUCTION_BYTES = 4 };

static const struct register_name NAMES[] = {
    {"fp", FP}, {"lr", LR}, {"sp", SP}, {"pc", UNWIND_PC}, {0},
};

static struct call_site call_before(const struct unwind_source *code, uint64_t return_elf_addr)
{
    uint64_t elf_addr = return_elf_addr - INSTRUCTION_BYTES;
    struct code_buffer buffer;
    struct cursor in = code_at(code, elf_addr, &buffer);
    uint32_t word = cursor_u32(&in);
    if (word >> 26 == 0x25) /* bl */
        return (struct call_site){true, true, elf_addr + sign_extend(word, 26) * INSTRUCTION_BYTES};
    /* blr, with or without authentication. Without the code, believe the stack. */
    return (struct call_site){.is_call = in.failed || (word & 0xfefff000) == 0xd63f0000};
}

/* The stack pointer is at the kernel's `struct rt_sigframe`: x0 to x30, sp and pc follow each other
 * there, after the siginfo, the start of the ucontext and the fault address. */
static void signal_row(struct unwind_row *row)
{
    enum { REGISTERS_OFFSET = 128 + 176 + 8 };
    row_begin(row, ROW_SIGNAL);
    row->cfa = value_of_register(SP, REGISTERS_OFFSET);
    row->return_register = UNWIND_PC;
    for (unsigned number = 0; number <= UNWIND_PC; number++)
        row_set(row, number, value_at(number * 8));
}

/* The vDSO's trampoline has no rules. */
static bool recognise(const struct unwind_source *code, uint64_t elf_addr, struct unwind_row *row)
{
    /* mov x8, #139; svc #0 */
    static const char SIGRETURN[] = "\x68\x11\x80\xd2\x01\x00\x00\xd4";
    for (uint64_t offset = 0; offset < sizeof SIGRETURN; offset += INSTRUCTION_BYTES) {
        if (CODE_IS(code, elf_addr - offset, SIGRETURN)) {
            signal_row(row);
            return true;
        }
    }
    return false;
}

/* The first stub, which calls the loader, begins by pushing x16 and the link register. */
static void adjust_for_stub(struct unwind_bytes stubs, uint64_t elf_addr, struct unwind_row *row)
{
    enum { FIRST_STUB_BYTES = 32 };
    uint64_t offset = elf_addr - stubs.elf_addr;
    struct cursor in = cursor_over(stubs.bytes, stubs.size);
    while (offset < FIRST_STUB_BYTES && !in.failed && cursor_offset(&in) < offset)
        if (cursor_u32(&in) == 0xa9bf7bf0)
            row->cfa.offset = 16;
}

const struct machine MACHINE_ARM64 = {
    .word_size = 8,
    .sp = SP,
    .fp = FP,
    .link = LR,
    .dwarf_pc = UNWIND_PC,
    .signs_addresses = true,
    .frame_record = {.exists = true, .return_address = 8, .end = 16},
    .instructions = &INSTRUCTIONS_ARM64,
    .register_prefix = 'x',
    .names = NAMES,
    .perf_mask = (UINT64_C(1) << (UNWIND_PC + 1)) - 1,
    .call_before = call_before,
    .recognise = recognise,
    .adjust_for_stub = adjust_for_stub,
};

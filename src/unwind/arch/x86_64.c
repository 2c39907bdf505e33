#include "base/numbers.h"
#include "unwind/arch/machines.h"

enum { RAX, RDX, RCX, RBX, RSI, RDI, RBP, RSP, R8, R9, R10, R11, R12, R13, R14, R15, RETURN };

#define ENDBR64 "\xf3\x0f\x1e\xfa"

static const struct register_name NAMES[] = {
    {"rax", RAX}, {"rdx", RDX}, {"rcx", RCX}, {"rbx", RBX}, {"rsi", RSI},       {"rdi", RDI},
    {"rbp", RBP}, {"rsp", RSP}, {"r8", R8},   {"r9", R9},   {"r10", R10},       {"r11", R11},
    {"r12", R12}, {"r13", R13}, {"r14", R14}, {"r15", R15}, {"rip", UNWIND_PC}, {0},
};

/* The flags and the segment registers lie between. */
static const uint8_t FROM_PERF[] = {
    RAX, RBX, RCX, RDX, RSI, RDI, RBP, RSP, UNWIND_PC, [16] = R8, R9, R10, R11, R12, R13, R14, R15,
};

/* The length of `call *operand`; 0 for another instruction. */
static unsigned indirect_call_size(struct cursor in)
{
    if (cursor_u8(&in) != 0xff)
        return 0;
    uint8_t operand = cursor_u8(&in);
    unsigned mode = bits_of(operand, 6, 2), base = bits_of(operand, 0, 3);
    if (bits_of(operand, 3, 3) != 2)
        return 0;
    bool has_index = mode != 3 && base == 4;
    if (has_index)
        base = bits_of(cursor_u8(&in), 0, 3);
    return 2 + has_index + (mode == 1 ? 1 : mode == 2 || (mode == 0 && base == 5) ? 4 : 0);
}

static struct call_site call_before(const struct unwind_source *code, uint64_t return_elf_addr)
{
    enum { DIRECT_CALL_BYTES = 5, LONGEST_CALL_BYTES = 7 };
    struct code_buffer buffer;
    struct cursor in = code_at(code, return_elf_addr - DIRECT_CALL_BYTES, &buffer);
    if (cursor_u8(&in) == 0xe8)
        return (struct call_site){true, true, return_elf_addr + (int32_t)cursor_u32(&in)};
    bool is_call = in.failed; /* without the code, believe the stack */
    for (unsigned size = 2; size <= LONGEST_CALL_BYTES && !is_call; size++)
        is_call = indirect_call_size(code_at(code, return_elf_addr - size, &buffer)) == size;
    return (struct call_site){.is_call = is_call};
}

/* The stack pointer is at the kernel's `struct ucontext`. */
static void signal_row(struct unwind_row *row)
{
    enum { REGISTERS_OFFSET = 40 };
    static const uint8_t ORDER[] = {R8,  R9,  R10, R11, R12, R13, R14, R15,   RDI,
                                    RSI, RBP, RBX, RDX, RAX, RCX, RSP, RETURN};
    row_begin(row, ROW_SIGNAL);
    row->cfa = value_of_register(RSP, REGISTERS_OFFSET);
    row->return_register = RETURN;
    for (unsigned i = 0; i < COUNT_OF(ORDER); i++)
        row_set(row, ORDER[i], value_at(i * 8));
}

static bool recognise(const struct unwind_source *code, uint64_t elf_addr, struct unwind_row *row)
{
    /* mov $15,%rax; syscall */
    static const char SIGRETURN[] = "\x48\xc7\xc0\x0f\x00\x00\x00\x0f\x05";
    /* mov %rbx,%rsp; mov (%rsp),%rdi; test %rdi,%rdi: where makecontext()'s function returns */
    static const char START_CONTEXT[] = "\x48\x89\xdc\x48\x8b\x3c\x24\x48\x85\xff";
    if (CODE_IS(code, elf_addr, SIGRETURN) || CODE_IS(code, elf_addr - 7, SIGRETURN) ||
        CODE_IS(code, elf_addr - 9, SIGRETURN)) {
        signal_row(row);
        return true;
    }
    row_begin(row, ROW_OUTERMOST);
    return CODE_IS(code, elf_addr + (CODE_IS(code, elf_addr, ENDBR64) ? 4 : 0), START_CONTEXT);
}

/* Passes one instruction of a PLT, and gives the number of words that it pushes. */
static unsigned pass_stub_instruction(struct cursor *in)
{
    switch (cursor_u8(in)) {
    case 0x68: /* push $index */
        cursor_skip(in, 4);
        return 1;
    case 0x53: /* push %r11, after its prefix */
        return 1;
    case 0xff: { /* push or jmp, through the GOT */
        bool pushes = bits_of(cursor_u8(in), 3, 3) == 6;
        cursor_skip(in, 4);
        return pushes;
    }
    case 0xf3: /* endbr64 */
        cursor_skip(in, 3);
        return 0;
    case 0xe9: /* jmp */
    case 0xbb: /* mov $index,%r11d */
        cursor_skip(in, 4);
        return 0;
    default: /* a prefix, or padding */
        return 0;
    }
}

/* Stubs that bind lazily push an index and jump to the first stub, which pushes once more. */
unsigned x86_words_pushed_in_stub(struct unwind_bytes stubs, uint64_t elf_addr)
{
    enum { STUB_BYTES = 16 };
    size_t offset = elf_addr - stubs.elf_addr;
    struct cursor in = cursor_over(stubs.bytes, stubs.size);
    cursor_seek(&in, offset - offset % STUB_BYTES);
    struct cursor first = in;
    unsigned pushed = cursor_u8(&first) == 0xff && bits_of(cursor_u8(&first), 3, 3) == 6;
    while (!in.failed && cursor_offset(&in) < offset)
        pushed += pass_stub_instruction(&in);
    return pushed;
}

static void adjust_for_stub(struct unwind_bytes stubs, uint64_t elf_addr, struct unwind_row *row)
{
    row->cfa.offset += x86_words_pushed_in_stub(stubs, elf_addr) * 8;
}

/* glibc ends the rules of clone() and clone3() before the system call, since two threads return
 * from it: syscall; test %rax,%rax; jl error; jz child; ret */
static bool is_end_of_clone(const struct unwind_source *code, uint64_t elf_addr)
{
    static const uint8_t OFFSETS[] = {0, 2, 5, 7, 9};
    for (size_t i = 0; i < COUNT_OF(OFFSETS); i++) {
        uint64_t start = elf_addr - OFFSETS[i];
        if (CODE_IS(code, start, "\x0f\x05\x48\x85\xc0\x7c") &&
            CODE_IS(code, start + 7, "\x74\x01\xc3"))
            return true;
    }
    return false;
}

static bool infer(const struct unwind_source *code, uint64_t elf_addr, bool is_return,
                  struct unwind_row *row)
{
    machine_entry_row(&MACHINE_X86_64, row);
    row->kind = ROW_CLONE;
    return !is_return && is_end_of_clone(code, elf_addr);
}

const struct machine MACHINE_X86_64 = {
    .word_size = 8,
    .sp = RSP,
    .fp = RBP,
    .link = RETURN,
    .dwarf_pc = RETURN,
    .call_pushes = true,
    .frame_record = {.exists = true, .ends_frame = true, .return_address = 8, .end = 16},
    .instructions = &INSTRUCTIONS_X86_64,
    .names = NAMES,
    .perf_mask = 0xff01ff,
    .from_perf = FROM_PERF,
    .call_before = call_before,
    .recognise = recognise,
    .adjust_for_stub = adjust_for_stub,
    .infer = infer,
};

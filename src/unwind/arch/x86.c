/* 32-bit x86. Its calls and PLT stubs are encoded as x86-64's are. */
#include "base/numbers.h"
#include "unwind/arch/machines.h"

enum { EAX, ECX, EDX, EBX, ESP, EBP, ESI, EDI, RETURN };

static const struct register_name NAMES[] = {
    {"eax", EAX}, {"ecx", ECX}, {"edx", EDX}, {"ebx", EBX},       {"esp", ESP},
    {"ebp", EBP}, {"esi", ESI}, {"edi", EDI}, {"eip", UNWIND_PC}, {0},
};

static const uint8_t FROM_PERF[] = {EAX, EBX, ECX, EDX, ESI, EDI, EBP, ESP, UNWIND_PC};

static struct call_site call_before(const struct unwind_source *code, uint64_t return_elf_addr)
{
    struct call_site site = MACHINE_X86_64.call_before(code, return_elf_addr);
    site.target_elf_addr = (uint32_t)site.target_elf_addr;
    return site;
}

static void adjust_for_stub(struct unwind_bytes stubs, uint64_t elf_addr, struct unwind_row *row)
{
    row->cfa.offset += x86_words_pushed_in_stub(stubs, elf_addr) * 4;
}

/* The kernel's `struct sigcontext` lies so far above the stack pointer. */
static bool signal_row(struct unwind_row *row, int context_offset)
{
    enum { SEGMENT_REGISTER_BYTES = 16, EIP_OFFSET = 56 };
    static const uint8_t ORDER[] = {EDI, ESI, EBP, ESP, EBX, EDX, ECX, EAX};
    row_begin(row, ROW_SIGNAL);
    row->cfa = value_of_register(ESP, context_offset);
    row->return_register = RETURN;
    row_set(row, RETURN, value_at(EIP_OFFSET));
    for (unsigned i = 0; i < COUNT_OF(ORDER); i++)
        row_set(row, ORDER[i], value_at(SEGMENT_REGISTER_BYTES + i * 4));
    return true;
}

static bool recognise(const struct unwind_source *code, uint64_t elf_addr, struct unwind_row *row)
{
    /* Three arguments and a siginfo_t, then the start of a `struct ucontext`. */
    enum { RT_CONTEXT_OFFSET = 12 + 128 + 20 };
    /* pop %eax; mov $119,%eax; int $0x80 */
    static const char SIGRETURN[] = "\x58\xb8\x77\x00\x00\x00\xcd\x80";
    /* mov $173,%eax; int $0x80 */
    static const char RT_SIGRETURN[] = "\xb8\xad\x00\x00\x00\xcd\x80";
    /* lea (%esp,%ebx,4),%esp; cmpl $0,(%esp): where makecontext()'s function returns */
    static const char START_CONTEXT[] = "\x8d\x24\x9c\x83\x3c\x24\x00";
    if (CODE_IS(code, elf_addr, SIGRETURN))
        return signal_row(row, 4);
    if (CODE_IS(code, elf_addr - 1, SIGRETURN) || CODE_IS(code, elf_addr - 6, SIGRETURN))
        return signal_row(row, 0);
    if (CODE_IS(code, elf_addr, RT_SIGRETURN) || CODE_IS(code, elf_addr - 5, RT_SIGRETURN) ||
        CODE_IS(code, elf_addr - 7, RT_SIGRETURN))
        return signal_row(row, RT_CONTEXT_OFFSET);
    row_begin(row, ROW_OUTERMOST);
    return CODE_IS(code, elf_addr, START_CONTEXT);
}

const struct machine MACHINE_X86 = {
    .word_size = 4,
    .sp = ESP,
    .fp = EBP,
    .link = RETURN,
    .dwarf_pc = RETURN,
    .call_pushes = true,
    .frame_record = {.exists = true, .ends_frame = true, .return_address = 4, .end = 8},
    .instructions = &INSTRUCTIONS_X86,
    .names = NAMES,
    .perf_mask = 0x1ff,
    .from_perf = FROM_PERF,
    .call_before = call_before,
    .recognise = recognise,
    .adjust_for_stub = adjust_for_stub,
};

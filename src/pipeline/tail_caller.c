#include "pipeline/tail_caller.h"

#include "decode/direct_call.h"

uint64_t tail_caller_between(const struct process_view *view, const struct unwind_frame *callee,
                             const struct unwind_frame *caller)
{
    struct mapped_code inner, outer;
    if (callee->runtime || caller->runtime || !caller->is_return ||
        !process_find_code(view, callee->runtime_addr - callee->is_return, &inner) ||
        !process_find_code(view, caller->runtime_addr - 1, &outer) || inner.file == outer.file ||
        !outer.file || !outer.file->image)
        return 0;
    struct binary *binary = outer.file->image->binary;
    uint64_t return_elf_addr = caller->runtime_addr - outer.region.load_bias;
    uint8_t before[DIRECT_CALL_MOST_BYTES] = {0};
    binary_read(binary, return_elf_addr - sizeof before, before, sizeof before);
    uint64_t target = direct_call_target(binary_facts(binary)->arch, before, return_elf_addr);
    const struct symbol *called = target ? symbols_at(binary_symbols(binary), target) : NULL;
    return called && called->address == target && !called->is_stub ? target + outer.region.load_bias
                                                                   : 0;
}

#include "runtime/jit/jit_rules.h"

#include "base/numbers.h"
#include "process/proc_access.h"
#include "unwind/cfi/cfi_program.h"
#include "unwind/infer/frame_search.h"

void jit_rules_fini(struct jit_rules *rules)
{
    code_graph_free(TAKE(rules->graph));
}

/* Writers differ in where they suppose the section to lie, but its first function is the code. */
const struct unwind_row *jit_recorded_row(struct jit_rules *rules, const struct jit_code *code,
                                          const struct frame_state *frame)
{
    SCOPED(cfi_section)
    section = {frame->machine, {code->eh_frame, code->eh_frame_size, code->start + code->size}};
    SCOPED(cfi_bookmarks) bookmarks = {0};
    struct cfi_function function;
    uint64_t offset = frame->regs.values[UNWIND_PC] - frame->is_return - code->start;
    uint64_t address = cfi_start_after(&section, 0) + offset;
    return cfi_function_before(&section, address, &function) &&
                   range_contains(function.range, address) &&
                   cfi_row_at(&section, &function, &bookmarks, address, &rules->row)
               ? &rules->row
               : NULL;
}

/* It stops at a page's end, since the next may not be mapped. */
static size_t read_memory(void *context, uint64_t runtime_addr, void *to, size_t size)
{
    enum { PAGE_BYTES = 4096 };
    const struct jit_rules *rules = context;
    if (proc_read_memory(rules->pid, runtime_addr, to, size))
        return size;
    size = MIN(size, PAGE_BYTES - runtime_addr % PAGE_BYTES);
    return proc_read_memory(rules->pid, runtime_addr, to, size) ? size : 0;
}

const struct unwind_row *jit_inferred_row(struct jit_rules *rules, int32_t pid,
                                          const struct frame_state *frame)
{
    rules->pid = pid;
    rules->memory = (struct unwind_source){.context = rules, .read = read_memory};
    if (!rules->graph && frame->machine->instructions)
        rules->graph = code_graph_new(frame->machine, &rules->memory, NULL);
    if (!rules->graph || frame_by_return(rules->graph, frame->regs.values[UNWIND_PC],
                                         frame->is_return, &rules->row) != FRAME_SURE)
        return NULL;
    rules->row.guessed = true;
    return &rules->row;
}

#include "runtime/cpython/running_code.h"

#include "base/bsearch.h"
#include "base/text.h"

/* Candidates for the instruction pointer of one call of the eval loop: its callee-saved registers,
 * then the words of its frame. */
struct candidates {
    size_t register_count, count;
    uint64_t words[UNWIND_GENERAL_COUNT + MOST_SPILL_SLOTS];
};

code_key running_code_note(struct running_code *running, struct python_codes *codes,
                           const struct live_frame *live)
{
    const struct known_bytecode new = {
        live->bytecode.start, live->bytecode.start + live->bytecode.size,
        python_codes_require(codes, &live->frame, (struct runtime_data){0})};
    size_t count = running->bytecodes.count;
    if (!new.code || new.end <= new.start || !vector_reserve(&running->bytecodes, count + 1))
        return new.code;
    struct known_bytecode *rows = running->bytecodes.items;
    size_t first = COUNT_LEADING(i, count, rows[i].end <= new.start), end = first;
    for (; end < count && rows[end].start < new.end; end++)
        if (rows[end].code != new.code)
            python_codes_get(codes, new.code)->origin = ORIGIN_TRANSIENT;
    if (end != first + 1)
        memmove(rows + first + 1, rows + end, (count - end) * sizeof *rows);
    running->bytecodes.count += first + 1 - end;
    rows[first] = new;
    return new.code;
}

/* The code is 0 unless this may be the address of a next instruction. */
static struct python_frame find_instruction(const struct running_code *running, uint64_t pointer)
{
    enum { INSTRUCTION_BYTES = 2 };
    const struct known_bytecode *rows = running->bytecodes.items;
    size_t below = COUNT_LEADING(i, running->bytecodes.count, rows[i].start <= pointer);
    if (!below || pointer > rows[below - 1].end || pointer % INSTRUCTION_BYTES)
        return (struct python_frame){0};
    uint32_t offset = (uint32_t)(pointer - rows[below - 1].start);
    return (struct python_frame){rows[below - 1].code,
                                 offset ? offset - INSTRUCTION_BYTES : NO_OFFSET};
}

static bool is_reliable(const struct running_code *running, const struct candidates *candidates,
                        size_t i)
{
    enum { SELDOM = 16 };
    size_t slot = i - candidates->register_count;
    return i < candidates->register_count ||
           running->slots[slot].other <= running->slots[slot].same / SELDOM;
}

static void score_slots(struct running_code *running, const struct candidates *candidates,
                        code_key truth)
{
    for (size_t slot = 0; slot < candidates->count - candidates->register_count; slot++) {
        code_key code =
            find_instruction(running, candidates->words[candidates->register_count + slot]).code;
        running->slots[slot].same += code == truth;
        running->slots[slot].other += code && code != truth;
    }
}

/* By the first of the words before `end` that leads to live code. */
static bool find_known(struct running_code *running, const struct python_codes *codes,
                       const struct candidates *candidates, size_t end, struct python_frame *found)
{
    for (size_t i = 0; i < end; i++) {
        *found = find_instruction(running, candidates->words[i]);
        const struct python_code *code = python_codes_get(codes, found->code);
        /* In 3.12 the entry frame lies in the loop's own, and has code. */
        if (!code || text_equal(code->name, "<interpreter trampoline>") ||
            !is_reliable(running, candidates, i) || !python_codes_is_alive(codes, code))
            continue;
        if (i < candidates->register_count)
            score_slots(running, candidates, found->code);
        return true;
    }
    return false;
}

static void list_candidates(struct candidates *candidates, const struct unwind_regs *regs,
                            const struct stack_memory *stack, uint64_t cfa)
{
    /* rbx, rbp and r12 to r15; or x19 to x29 */
    uint64_t callee_saved = regs->arch == ARCH_X86_64 ? 0xf048 : 0x3ff80000;
    candidates->count = 0;
    for (unsigned number = 0; number < UNWIND_GENERAL_COUNT; number++)
        if ((regs->valid & callee_saved) >> number & 1)
            candidates->words[candidates->count++] = regs->values[number];
    candidates->register_count = candidates->count;
    for (uint64_t at = unwind_regs_sp(regs);
         at < cfa && candidates->count - candidates->register_count < MOST_SPILL_SLOTS &&
         stack_memory_read(stack, at, sizeof at, &candidates->words[candidates->count]);
         at += sizeof at)
        candidates->count++;
}

static bool may_be_pointer(uint64_t word)
{
    return word >> 16 && !(word >> 48) && word % 2 == 0;
}

/* Among the words before `end`. Those from `first` on may lead to code that no snapshot has had. */
static bool find_among(struct running_code *running, struct python_codes *codes,
                       const struct candidates *candidates, size_t first, size_t end,
                       struct python_frame *found)
{
    struct live_frame live;
    for (size_t i = first; !find_known(running, codes, candidates, end, found); i++) {
        while (i < end && !(may_be_pointer(candidates->words[i]) &&
                            live_code_find(codes, candidates->words[i], &live)))
            i++;
        if (i >= end)
            return false;
        running_code_note(running, codes, &live);
    }
    return true;
}

bool running_code_find(struct running_code *running, struct python_codes *codes,
                       const struct unwind_regs *regs, const struct stack_memory *stack,
                       uint64_t cfa, struct python_frame *found)
{
    struct candidates candidates;
    list_candidates(&candidates, regs, stack, cfa);
    if (!find_among(running, codes, &candidates, 0, candidates.register_count, found) &&
        !find_among(running, codes, &candidates, candidates.register_count, candidates.count,
                    found))
        return false;
    for (size_t i = 0; found->offset == NO_OFFSET && i < candidates.count; i++) {
        struct python_frame frame = find_instruction(running, candidates.words[i]);
        if (frame.code == found->code) /* before 3.12 the first may be where the bytecode starts */
            *found = frame;
    }
    return true;
}

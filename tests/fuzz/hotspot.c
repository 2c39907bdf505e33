/* A JVM's memory, and stacks in its generated code. */
#include "runtime/hotspot/hotspot.h"
#include "base/limits.h"
#include "fuzz/targets.h"
#include "support/c/named_registers.h"
#include "support/c/unit.h"

enum { MEMORY_START = 0x10000, STACK_START = 0x200000, MOST_WALKS = 32 };

struct fuzzed_jvm {
    void *state;
    struct raw_sample sample;
};

static bool find_region(void *context, uint64_t runtime_addr, struct code_region *region)
{
    (void)context;
    *region = (struct code_region){MEMORY_START, STACK_START};
    return runtime_addr >= region->start && runtime_addr < region->end;
}

static enum runtime_step step(void *context, struct walk_position *position)
{
    struct fuzzed_jvm *jvm = context;
    position->runtime = 1;
    return runtime_hotspot.step(jvm->state, &jvm->sample, position);
}

/* Each sample is a program counter, the height of its stack pointer, and a word for all others. */
static void walk(struct fuzzed_jvm *jvm, struct cursor samples, const struct stack_memory *stack)
{
    AUTO(profile) *profile = profile_new(NULL);
    AUTO(unwinder) *unwinder = unwinder_new(NULL);
    const struct unwind_space space = {find_region, .step = step, .step_context = jvm};
    for (int i = 0; i < MOST_WALKS && cursor_left(&samples); i++) {
        struct unwind_regs regs = {.arch = ARCH_X86_64};
        unwind_regs_set(&regs, UNWIND_PC, cursor_u32(&samples));
        uint64_t sp = STACK_START + cursor_u8(&samples), word = cursor_u32(&samples);
        for (unsigned number = 0; number < UNWIND_GENERAL_COUNT; number++)
            unwind_regs_set(&regs, number, word);
        unwind_regs_set_named(&regs, "rsp", sp);
        const struct unwind_frames *frames = unwind_stack(unwinder, &regs, stack, &space);
        require(frames->count <= LIMIT_FRAMES);
        for (size_t k = 0; k < frames->count; k++)
            require(!frames->items[k].runtime ||
                    runtime_hotspot.locate(jvm->state, profile, &frames->items[k]));
    }
    runtime_hotspot.rotate(jvm->state);
}

/* Samples, a stack, and then the memory as it is at one time after another. That begins with a word
 * for each symbol. */
void fuzz_hotspot(struct cursor in)
{
    struct cursor samples = fuzz_next_part(&in), words = fuzz_next_part(&in);
    const struct stack_memory stack = {STACK_START, words.next, cursor_left(&words)};
    struct vm vm = {FUZZ_PID};
    for (size_t i = 0; i < VM_SYMBOL_COUNT; i++)
        vm.symbols[i] = MEMORY_START + i * sizeof(uint64_t);
    struct fuzzed_jvm jvm = {hotspot_new(&vm, (struct unwind_range){0}, NULL)};
    for (int i = 0; i < 3; i++) {
        fuzz_put_memory(MEMORY_START, fuzz_next_part(&in));
        walk(&jvm, samples, &stack);
    }
    runtime_hotspot.detach(jvm.state);
}

#include "record/linux/heap/sent_stack.h"

#include <string.h>

#include "base/numbers.h"

static const uint8_t X86_64_NUMBERS[] = {UNWIND_PC, 7, 6, 3, 12, 13, 14, 15};
static const uint8_t ARM64_NUMBERS[HEAP_REGISTERS] = {UNWIND_PC, 31, 19, 20, 21, 22, 23,
                                                      24,        25, 26, 27, 28, 29, 30};

void sent_stacks_fini(struct sent_stacks *stacks)
{
    for (size_t i = 0; i < HEAP_SLOTS; i++)
        free(stacks->slots[i].bytes);
    *stacks = (struct sent_stacks){0};
}

static void read_registers(struct unwind_regs *regs, const struct heap_copy *copy)
{
    bool is_arm64 = regs->arch == ARCH_ARM64;
    const uint8_t *numbers = is_arm64 ? ARM64_NUMBERS : X86_64_NUMBERS;
    for (size_t i = 0; i < (is_arm64 ? sizeof ARM64_NUMBERS : sizeof X86_64_NUMBERS); i++)
        unwind_regs_set(regs, numbers[i], copy->registers[i]);
}

static bool grow_slot(struct sent_stacks *stacks, struct stack_slot *slot, size_t needed)
{
    size_t size = MIN(2 * needed, HEAP_STACK_BYTES);
    uint8_t *bytes = calloc(1, size);
    if (!bytes) {
        stacks->is_out_of_memory = true;
        return false;
    }
    if (slot->size)
        memcpy(bytes + size - slot->size, slot->bytes, slot->size);
    free(slot->bytes);
    *slot = (struct stack_slot){bytes, size};
    return true;
}

/* Gives the whole stack, or NULL. */
static const uint8_t *apply_changes(struct sent_stacks *stacks, struct stack_slot *slot,
                                    struct cursor in, size_t size)
{
    size_t count = size / HEAP_LINE_BYTES, words = (count + 63) / 64;
    struct cursor changed = cursor_slice(&in, words * sizeof(uint64_t));
    if (!count || size > HEAP_STACK_BYTES || in.failed ||
        (slot->size < size && !grow_slot(stacks, slot, size)))
        return NULL;
    for (size_t word = 0; word < words; word++) {
        for (uint64_t bits = cursor_u64(&changed); bits; bits &= bits - 1) {
            size_t index = word * 64 + (size_t)__builtin_ctzll(bits);
            if (index >= count)
                return NULL;
            cursor_copy(&in, slot->bytes + slot->size - (index + 1) * HEAP_LINE_BYTES,
                        HEAP_LINE_BYTES);
        }
    }
    return in.failed ? NULL : slot->bytes + slot->size - size;
}

/* False if it is damaged. */
static bool read_copy(struct sent_stacks *stacks, const struct heap_sample *sample,
                      struct cursor in, struct unwind_regs *regs, struct stack_memory *memory)
{
    struct heap_copy copy;
    cursor_copy(&in, &copy, sizeof copy);
    if (in.failed)
        return false;
    read_registers(regs, &copy);
    *memory = (struct stack_memory){copy.start, .size = sample->stack_bytes};
    if (sample->form < HEAP_SLOTS)
        memory->bytes = apply_changes(stacks, &stacks->slots[sample->form], in, memory->size);
    else if (memory->size <= cursor_left(&in))
        memory->bytes = in.next;
    return memory->bytes;
}

static bool is_in_library(const struct sent_stacks *stacks, uint64_t runtime_addr)
{
    return runtime_addr - stacks->library_start < stacks->library_size;
}

/* The stack ends where the program called the allocator. A probe's registers are those on the
 * return from there. */
static const struct unwind_frames *drop_own_frames(const struct sent_stacks *stacks,
                                                   struct unwind_frames all, struct walker *walker)
{
    size_t own = 0;
    while (own + 1 < all.count && is_in_library(stacks, all.items[own].runtime_addr))
        own++;
    struct unwind_frame *items = walker->spare.items;
    all.count -= own;
    all.items = memmove(items, all.items + own, all.count * sizeof *items);
    items->is_return = true;
    walker->spare = all;
    return &walker->spare;
}

static const struct unwind_frames *walk_copy(const struct raw_sample *sample, struct walker *walker)
{
    const struct sent_stacks *stacks = sample->walk_context;
    const struct unwind_frames *frames =
        unwind_stack(walker->unwinder, sample->regs, sample->stack, &walker->space);
    published_rules_learn(stacks->rules, walker, frames);
    return drop_own_frames(stacks, *frames, walker);
}

/* The library's own rules never go stale, so its caller is sure. */
static const struct unwind_frames *check_walk(const struct raw_sample *sample,
                                              struct walker *walker)
{
    const struct sent_stacks *stacks = sample->walk_context;
    const struct cursor *in = sample->walk_item;
    const struct frames_chunk *walk = (const void *)in->next;
    size_t count = cursor_left(in) / sizeof(uint64_t) - 1, sure = 1;
    while (sure < count && is_in_library(stacks, walk->addresses[sure - 1]))
        sure++;
    return drop_own_frames(stacks, *published_rules_check(stacks->rules, walker, walk, count, sure),
                           walker);
}

static bool describe_anew(struct sent_stacks *stacks, struct pipeline *pipeline,
                          const struct heap_sample *sample, struct task task, struct sample *row)
{
    struct cursor in = cursor_over(sample + 1, sample->record.size - sizeof *sample);
    struct unwind_regs regs = {arch_of_host()};
    struct stack_memory memory;
    struct raw_sample raw = {task,
                             .regs = &regs,
                             .walk = check_walk,
                             .walk_context = stacks,
                             .walk_item = &in,
                             .runtime_data = {in.next, sample->runtime_bytes}};
    cursor_skip(&in, align_up(sample->runtime_bytes, sizeof(uint64_t)));
    if (sample->form != HEAP_WALKED) {
        if (!read_copy(stacks, sample, in, &regs, &memory))
            return false;
        raw.stack = &memory;
        raw.walk = walk_copy;
    } else if (cursor_left(&in) <= sizeof(uint64_t) ||
               cursor_left(&in) > sizeof(struct frames_chunk)) {
        return false;
    }
    return pipeline_describe_sample(pipeline, &raw, row);
}

bool sent_stacks_describe(struct sent_stacks *stacks, struct stack_memo *memo,
                          struct pipeline *pipeline, const struct heap_sample *sample,
                          struct task task, struct sample *row)
{
    if (sample->form != HEAP_WALKED)
        return describe_anew(stacks, pipeline, sample, task, row);
    const struct live_process *process = pipeline_process(pipeline, task.pid);
    uint64_t code_version = process ? address_space_version(process->space) : 0;
    uint64_t key =
        hash_mix(hash_mix(0, sample->signature), code_version << 32 | (uint32_t)task.pid);
    struct known_stack *known = &memo->entries[key >> (64 - STACK_MEMO_BITS)];
    if (known->key == key && known->stack) {
        *row = (struct sample){.stack = known->stack,
                               .thread = pipeline_thread_row(pipeline, task),
                               .end = WALK_COMPLETE};
        return true;
    }
    if (!describe_anew(stacks, pipeline, sample, task, row))
        return false;
    if (row->end == WALK_COMPLETE && !row->guessed)
        *known = (struct known_stack){key, row->stack};
    return true;
}

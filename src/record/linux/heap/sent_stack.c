#include "record/linux/heap/sent_stack.h"

#include <string.h>

#include "base/numbers.h"

static const uint8_t X86_64_NUMBERS[] = {UNWIND_PC, 7, 6, 3, 12, 13, 14, 15};
static const uint8_t ARM64_NUMBERS[HEAP_REGISTERS] = {UNWIND_PC, 31, 19, 20, 21, 22, 23,
                                                      24,        25, 26, 27, 28, 29, 30};

void stack_slots_fini(struct stack_slots *slots)
{
    for (size_t i = 0; i < HEAP_SLOTS; i++)
        free(slots->slots[i].bytes);
    *slots = (struct stack_slots){0};
}

static void read_registers(struct unwind_regs *regs, const struct heap_sample *sample)
{
    regs->arch = arch_of_host();
    regs->valid = 0;
    bool is_arm64 = regs->arch == ARCH_ARM64;
    const uint8_t *numbers = is_arm64 ? ARM64_NUMBERS : X86_64_NUMBERS;
    for (size_t i = 0; i < (is_arm64 ? sizeof ARM64_NUMBERS : sizeof X86_64_NUMBERS); i++)
        unwind_regs_set(regs, numbers[i], sample->registers[i]);
}

static bool grow_slot(struct stack_slot *slot, size_t needed)
{
    size_t size = MIN(2 * needed, HEAP_STACK_BYTES);
    uint8_t *bytes = calloc(1, size);
    if (!bytes)
        return false;
    if (slot->size)
        memcpy(bytes + size - slot->size, slot->bytes, slot->size);
    free(slot->bytes);
    *slot = (struct stack_slot){bytes, size};
    return true;
}

/* Gives the whole stack, or NULL. */
static const uint8_t *apply_changes(struct stack_slot *slot, const struct heap_sample *sample)
{
    size_t count = sample->stack_bytes / HEAP_LINE_BYTES, words = (count + 63) / 64;
    size_t left = sample->record.size - sizeof *sample;
    if (!count || sample->stack_bytes > HEAP_STACK_BYTES || left < words * sizeof(uint64_t) ||
        (slot->size < sample->stack_bytes && !grow_slot(slot, sample->stack_bytes)))
        return NULL;
    const uint64_t *changed = (const void *)(sample + 1);
    const uint8_t *line = (const void *)(changed + words);
    left -= words * sizeof(uint64_t);
    for (size_t word = 0; word < words; word++) {
        for (uint64_t bits = changed[word]; bits; bits &= bits - 1) {
            size_t index = word * 64 + (size_t)__builtin_ctzll(bits);
            if (index >= count || left < HEAP_LINE_BYTES)
                return NULL;
            memcpy(slot->bytes + slot->size - (index + 1) * HEAP_LINE_BYTES, line, HEAP_LINE_BYTES);
            line += HEAP_LINE_BYTES;
            left -= HEAP_LINE_BYTES;
        }
    }
    return slot->bytes + slot->size - sample->stack_bytes;
}

/* The stack ends where the program called the allocator. A probe's registers are those on the
 * return from there. */
static const struct unwind_frames *walk_from_caller(const struct raw_sample *sample,
                                                    struct walker *walker)
{
    const struct stack_slots *slots = sample->walk_context;
    const struct unwind_frames *all =
        unwind_stack(walker->unwinder, sample->regs, sample->stack, &walker->space);
    size_t own = 0;
    while (own + 1 < all->count &&
           all->items[own].runtime_addr - slots->library_start < slots->library_size)
        own++;
    struct unwind_frames *frames = &walker->spare;
    *frames = (struct unwind_frames){frames->items, all->count - own, all->end, all->guessed,
                                     all->missing_addr};
    memcpy(frames->items, all->items + own, frames->count * sizeof *frames->items);
    frames->items[0].is_return = true;
    return frames;
}

bool sent_stack_read(struct sent_stack *stack, struct stack_slots *slots,
                     const struct heap_sample *sample, struct raw_sample *raw)
{
    const uint8_t *bytes = NULL;
    if (sample->slot < HEAP_SLOTS)
        bytes = apply_changes(&slots->slots[sample->slot], sample);
    else if (sample->stack_bytes <= sample->record.size - sizeof *sample)
        bytes = (const void *)(sample + 1);
    read_registers(&stack->regs, sample);
    stack->memory = (struct stack_memory){sample->stack_start, bytes, sample->stack_bytes};
    raw->regs = &stack->regs;
    raw->stack = &stack->memory;
    raw->walk = walk_from_caller;
    raw->walk_context = slots;
    return bytes;
}

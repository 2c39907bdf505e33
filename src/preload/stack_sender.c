#include "preload/stack_sender.h"

#include "base/numbers.h"
#include "preload/machine_code.h"
#include "preload/own_stack.h"
#include "preload/python_capture.h"

enum {
    MOST_LINES = HEAP_STACK_BYTES / HEAP_LINE_BYTES,
    FOREIGN_STACK_BYTES = 64 << 10, /* of a fiber's or a signal stack, whose end is not known */
};

typedef uint64_t quarter_line __attribute__((vector_size(HEAP_LINE_BYTES / 4), aligned(8)));

struct line {
    quarter_line parts[4];
};

/* What a thread needs while it sends a sample. Its own stack may have little room. */
struct slot {
    _Alignas(HEAP_LINE_BYTES) bool is_taken;
    struct own_walk walk;
    struct python_capture python;
    uint64_t changed[MOST_LINES / 64];
    _Alignas(HEAP_LINE_BYTES) struct line lines[MOST_LINES]; /* from the upper end down */
};

static struct slot *slots; /* zeroed in a child, as the recorder's are for it */

void stack_sender_init(void)
{
    own_stack_init();
    python_capture_init();
    struct slot *fresh = map_zeros(HEAP_SLOTS * sizeof *slots);
    if (SYSTEM_CALL(madvise, (long)fresh, HEAP_SLOTS * sizeof *slots, MADV_WIPEONFORK) == 0)
        slots = fresh;
}

/* NULL if all are taken. */
static struct slot *take_slot(struct heap_sample *sample)
{
    for (uint32_t i = 0; slots && i < HEAP_SLOTS; i++) {
        sample->form = (uint16_t)(((uint32_t)sample->tid + i) % HEAP_SLOTS);
        if (!__atomic_exchange_n(&slots[sample->form].is_taken, true, __ATOMIC_ACQUIRE))
            return &slots[sample->form];
    }
    return NULL;
}

static bool differ(const struct line *a, const struct line *b)
{
    quarter_line bits = (a->parts[0] ^ b->parts[0]) | (a->parts[1] ^ b->parts[1]) |
                        (a->parts[2] ^ b->parts[2]) | (a->parts[3] ^ b->parts[3]);
    return bits[0] | bits[1];
}

/* Sets `slot->changed`, and gives the number of its bits. */
static size_t compare_lines(struct slot *slot, const struct line *top, size_t count)
{
    size_t changed = 0;
    for (size_t first = 0; first < count; first += 64) {
        uint64_t bits = 0;
        for (size_t i = MIN(first + 64, count); i-- > first;) {
            bool differs = differ(top - i, &slot->lines[i]);
            bits = bits * 2 + differs;
            changed += differs;
        }
        slot->changed[first / 64] = bits;
    }
    return changed;
}

static void write_changes(struct slot *slot, const struct line *top, size_t words, uint64_t *to)
{
    struct line *next = (struct line *)(to + words);
    for (size_t word = 0; word < words; word++) {
        for (uint64_t bits = to[word] = slot->changed[word]; bits; bits &= bits - 1) {
            size_t i = word * 64 + (size_t)__builtin_ctzll(bits);
            slot->lines[i] = *(top - i);
            __asm__ volatile("" ::: "memory"); /* both sides must get the same reading */
            *next++ = slot->lines[i];
        }
    }
}

/* Gives the end of the copy. */
static void *copy_words(void *to, const void *from, size_t size)
{
    for (size_t i = 0; i < size / sizeof(quarter_line); i++)
        ((quarter_line *)to)[i] = ((const quarter_line *)from)[i];
    if (size % sizeof(quarter_line))
        ((uint64_t *)to)[size / sizeof(uint64_t) - 1] =
            ((const uint64_t *)from)[size / sizeof(uint64_t) - 1];
    return (char *)to + size;
}

/* A sample in the ring, with all but its stack. */
struct draft {
    struct heap_sample *sample; /* NULL if there was no room */
    void *stack;
};

static struct draft begin_sample(const struct heap_sample *sample, const struct slot *slot,
                                 size_t stack_bytes)
{
    uint32_t runtime_bytes = slot ? slot->python.size : 0;
    struct heap_record *record =
        channel_reserve(sample->record.kind, sizeof *sample + runtime_bytes + stack_bytes);
    if (!record)
        return (struct draft){0};
    struct heap_sample *sent = (struct heap_sample *)record;
    record->address = sample->record.address;
    record->bytes = sample->record.bytes;
    copy_words(record + 1, &sample->record + 1, sizeof *sample - sizeof *record);
    sent->runtime_bytes = runtime_bytes;
    return (struct draft){sent, slot ? copy_words(sent + 1, slot->python.chunks, runtime_bytes)
                                     : sent + 1};
}

static struct heap_sample *write_frames(struct heap_sample *sample, const struct slot *slot,
                                        uint32_t count)
{
    sample->form = HEAP_WALKED;
    sample->signature = slot->python.signature + slot->walk.signature;
    sample->stack_bytes = (1 + count) * sizeof(uint64_t);
    struct draft draft = begin_sample(sample, slot, sample->stack_bytes);
    if (draft.sample)
        copy_words(draft.stack, &slot->walk.frames, sample->stack_bytes);
    return draft.sample;
}

static struct heap_sample *write_through_slot(struct heap_sample *sample, struct slot *slot,
                                              const struct heap_copy *copy, uintptr_t end)
{
    sample->stack_bytes = (uint32_t)MIN(end - copy->start, HEAP_STACK_BYTES);
    size_t count = sample->stack_bytes / HEAP_LINE_BYTES, words = (count + 63) / 64;
    const struct line *top = (const struct line *)copy->start + count - 1;
    size_t changed = compare_lines(slot, top, count);
    struct draft draft =
        begin_sample(sample, slot, sizeof *copy + words * sizeof(uint64_t) + changed * sizeof *top);
    if (draft.sample)
        write_changes(slot, top, words, copy_words(draft.stack, copy, sizeof *copy));
    return draft.sample;
}

static struct heap_sample *write_foreign_stack(struct heap_sample *sample, const struct slot *slot,
                                               const struct heap_copy *copy)
{
    sample->form = HEAP_WHOLE;
    sample->stack_bytes = FOREIGN_STACK_BYTES;
    struct draft draft = begin_sample(sample, slot, sizeof *copy + FOREIGN_STACK_BYTES);
    if (draft.sample)
        draft.sample->stack_bytes = (uint32_t)read_own_memory(
            copy_words(draft.stack, copy, sizeof *copy), FOREIGN_STACK_BYTES, copy->start);
    return draft.sample;
}

/* Threads wait for room before they take a slot, or a full ring would leave none for the rest. */
bool stack_sender_send(struct heap_sample *sample, const void *caller)
{
    if (!channel_await_room())
        return false;
    struct heap_copy copy;
    save_registers(&copy);
    copy.start = copy.registers[1] & ~(uint64_t)(HEAP_LINE_BYTES - 1);
    struct slot *slot = take_slot(sample);
    if (slot)
        python_capture(&slot->python, caller);
    uintptr_t end = slot ? own_stack_end(copy.start) : 0;
    uint32_t count = end ? own_stack_walk(&slot->walk, &copy, end, sample->period == 1) : 0;
    struct heap_sample *sent = count ? write_frames(sample, slot, count)
                               : end ? write_through_slot(sample, slot, &copy, end)
                                     : write_foreign_stack(sample, slot, &copy);
    if (slot)
        __atomic_store_n(&slot->is_taken, false, __ATOMIC_RELEASE);
    if (sent)
        channel_commit(&sent->record);
    return sent;
}

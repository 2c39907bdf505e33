#include "preload/stack_sender.h"

#include <errno.h>
#include <sys/uio.h>
#include <unistd.h>

#include "base/numbers.h"
#include "preload/machine_code.h"

enum {
    MOST_LINES = HEAP_STACK_BYTES / HEAP_LINE_BYTES,
    SMALLEST_PAGE_BYTES = 4096,
    LONGEST_STEP_BYTES = 16 << 20,  /* from the part of a stack that is known to be there */
    FOREIGN_STACK_BYTES = 64 << 10, /* of a fiber's or a signal stack, whose end is not known */
};

typedef uint64_t quarter_line __attribute__((vector_size(HEAP_LINE_BYTES / 4), aligned(8)));

struct __attribute__((may_alias)) line {
    quarter_line parts[4];
};

struct slot {
    _Alignas(HEAP_LINE_BYTES) bool is_taken;
    uint64_t changed[MOST_LINES / 64];
    _Alignas(HEAP_LINE_BYTES) struct line lines[MOST_LINES]; /* from the upper end down */
};

/* Where glibc's main stack ends. musl has no such name, but its environment lies just above. */
extern void *libc_stack_end __asm__("__libc_stack_end") __attribute__((weak));

static struct {
    void *main_thread;
    uintptr_t main_stack_end;
    struct slot *slots; /* zeroed in a child, as the recorder's are for it */
} process;

static __thread struct {
    uintptr_t start, end;    /* of the part of its stack that is known to be there */
    uintptr_t foreign_below; /* a stack below this is not its own */
} thread;

void stack_sender_init(void)
{
    process.main_thread = __builtin_thread_pointer();
    process.main_stack_end = (uintptr_t)(&libc_stack_end ? libc_stack_end : environ);
    struct slot *slots = map_zeros(HEAP_SLOTS * sizeof *slots);
    if (SYSTEM_CALL(madvise, (long)slots, HEAP_SLOTS * sizeof *slots, MADV_WIPEONFORK) == 0)
        process.slots = slots;
}

/* The kernel reads the set of signals before it refuses the request, which changes nothing. */
static bool is_readable(uintptr_t address)
{
    return SYSTEM_CALL(rt_sigprocmask, -1, (long)address, 0, sizeof(uint64_t)) == -EINVAL;
}

/* A thread's control block lies at the end of its stack, and a guard page at the start. */
static bool is_on_own_stack(uintptr_t start)
{
    if (!thread.end) {
        void *self = __builtin_thread_pointer();
        uintptr_t end = self == process.main_thread ? process.main_stack_end : (uintptr_t)self;
        thread.start = thread.end = align_up(end, HEAP_LINE_BYTES);
    }
    if (start >= thread.start)
        return start < thread.end;
    if (start < thread.foreign_below || thread.start - start > LONGEST_STEP_BYTES)
        return false;
    for (uintptr_t page = align_up(start, SMALLEST_PAGE_BYTES); page < thread.start;
         page += SMALLEST_PAGE_BYTES) {
        if (!is_readable(page)) {
            thread.foreign_below = page;
            return false;
        }
    }
    thread.start = start;
    return true;
}

/* NULL if all are taken. */
static struct slot *take_slot(struct heap_sample *sample)
{
    for (uint32_t i = 0; process.slots && i < HEAP_SLOTS; i++) {
        sample->slot = ((uint32_t)sample->tid + i) % HEAP_SLOTS;
        if (!__atomic_exchange_n(&process.slots[sample->slot].is_taken, true, __ATOMIC_ACQUIRE))
            return &process.slots[sample->slot];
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

static struct heap_sample *reserve(const struct heap_sample *sample, size_t more_bytes)
{
    struct heap_record *record = channel_reserve(sample->record.kind, sizeof *sample + more_bytes);
    if (!record)
        return NULL;
    struct heap_record header = *record;
    header.address = sample->record.address;
    header.bytes = sample->record.bytes;
    *(struct heap_sample *)record = *sample;
    *record = header;
    return (struct heap_sample *)record;
}

static struct heap_sample *write_through_slot(struct heap_sample *sample, struct slot *slot)
{
    sample->stack_bytes = (uint32_t)MIN(thread.end - sample->stack_start, HEAP_STACK_BYTES);
    size_t count = sample->stack_bytes / HEAP_LINE_BYTES, words = (count + 63) / 64;
    const struct line *top = (const struct line *)sample->stack_start + count - 1;
    size_t changed = compare_lines(slot, top, count);
    struct heap_sample *sent = reserve(sample, words * sizeof(uint64_t) + changed * sizeof *top);
    if (sent)
        write_changes(slot, top, words, (uint64_t *)(sent + 1));
    __atomic_store_n(&slot->is_taken, false, __ATOMIC_RELEASE);
    return sent;
}

/* The kernel copies, since it stops where the memory ends. */
static struct heap_sample *write_foreign_stack(struct heap_sample *sample)
{
    sample->slot = HEAP_NO_SLOT;
    sample->stack_bytes = FOREIGN_STACK_BYTES;
    struct heap_sample *sent = reserve(sample, FOREIGN_STACK_BYTES);
    if (!sent)
        return NULL;
    const struct iovec to = {sent + 1, FOREIGN_STACK_BYTES};
    const struct iovec from = {(void *)sample->stack_start, FOREIGN_STACK_BYTES};
    long size = SYSTEM_CALL(process_vm_readv, SYSTEM_CALL(gettid, 0), (long)&to, 1, (long)&from, 1);
    sent->stack_bytes = (uint32_t)MAX(size, 0);
    return sent;
}

bool stack_sender_send(struct heap_sample *sample)
{
    save_registers(sample);
    sample->stack_start = sample->registers[1] & ~(uint64_t)(HEAP_LINE_BYTES - 1);
    struct slot *slot = is_on_own_stack(sample->stack_start) ? take_slot(sample) : NULL;
    struct heap_sample *sent =
        slot ? write_through_slot(sample, slot) : write_foreign_stack(sample);
    if (sent)
        channel_commit(&sent->record);
    return sent;
}

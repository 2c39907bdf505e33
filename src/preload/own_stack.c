#include "preload/own_stack.h"

#include <errno.h>
#include <unistd.h>

#include "base/numbers.h"
#include "preload/channel.h"
#include "preload/machine_code.h"

enum { LONGEST_STEP_BYTES = 16 << 20 }; /* from the part of a stack that is known to be there */

enum { WALKS_AN_AGE = 256 };

/* Where glibc's main stack ends. musl has no such name, but its environment lies just above. */
extern void *libc_stack_end __asm__("__libc_stack_end") __attribute__((weak));

static struct {
    void *main_thread;
    uintptr_t main_stack_end;
} process;

static __thread struct {
    uintptr_t start, end;    /* of the part of its stack that is known to be there */
    uintptr_t foreign_below; /* a stack below this is not its own */
} thread;

void own_stack_init(void)
{
    process.main_thread = __builtin_thread_pointer();
    process.main_stack_end = (uintptr_t)(&libc_stack_end ? libc_stack_end : environ);
}

/* The kernel reads the set of signals before it refuses the request, which changes nothing. */
static bool is_readable(uintptr_t address)
{
    return SYSTEM_CALL(rt_sigprocmask, -1, (long)address, 0, sizeof(uint64_t)) == -EINVAL;
}

/* A thread's control block lies at the end of its stack, and a guard page at the start. */
uintptr_t own_stack_end(uintptr_t start)
{
    if (!thread.end) {
        void *self = __builtin_thread_pointer();
        uintptr_t end = self == process.main_thread ? process.main_stack_end : (uintptr_t)self;
        thread.start = thread.end = align_up(end, HEAP_LINE_BYTES);
    }
    if (start >= thread.start)
        return start < thread.end ? thread.end : 0;
    if (start < thread.foreign_below || thread.start - start > LONGEST_STEP_BYTES)
        return 0;
    for (uintptr_t page = align_up(start, SMALLEST_PAGE_BYTES); page < thread.start;
         page += SMALLEST_PAGE_BYTES) {
        if (!is_readable(page)) {
            thread.foreign_below = page;
            return 0;
        }
    }
    thread.start = start;
    return thread.end;
}

static __attribute__((noinline)) uint64_t find_rule(uint64_t pc, bool is_return)
{
    const struct heap_rules rules = channel_rules();
    uint64_t key = published_key(rules.space, pc, is_return);
    return rules.table ? bucket_find(&rules.table[bucket_of(key)], key) : 0;
}

/* A frame pointer may hold any number, so the address need not be aligned. */
static uint64_t load_word(uint64_t address)
{
    uint64_t word;
    __builtin_memcpy(&word, (const void *)address, sizeof word);
    return word;
}

/* A rule may be stale, so no address is trusted to lie within the stack. */
uint32_t own_stack_walk(struct own_walk *walk, const struct heap_copy *from, uintptr_t end,
                        bool are_dense)
{
    walk->walks += are_dense ? 1 : WALKS_AN_AGE;
    uint64_t age = walk->walks / WALKS_AN_AGE << 48;
    uint64_t pc = from->registers[0], sp = from->registers[1], fp = from->registers[SAVED_FP];
    uint64_t rules_hash = 0, signature = 0;
    for (uint32_t depth = 0; depth < MOST_WALKED_FRAMES; depth++) {
        struct recent_rule *recent = &walk->recent[sp / 16 % RECENT_RULES];
        if (__builtin_expect(recent->address_and_age != (pc ^ age), false))
            *recent = (struct recent_rule){pc ^ age, find_rule(pc, depth != 0)};
        struct short_rule rule = (union rule_word){.bits = recent->rule}.rule;
        walk->frames.addresses[depth] = pc;
        rules_hash = mix_word(rules_hash, recent->rule);
        signature = mix_word(signature, pc);
        if (rule.kind < SHORT_FROM_SP) {
            walk->frames.rules_hash = rules_hash;
            walk->signature = signature + rules_hash;
            return rule.kind == SHORT_OUTERMOST ? depth + 1 : 0;
        }
        uint64_t cfa = (rule.kind == SHORT_FROM_FP ? fp : sp) + rule.frame_offset;
        if (cfa <= sp || cfa > end || rule.return_depth < sizeof pc ||
            MAX(rule.return_depth, rule.fp_depth) > cfa - sp)
            return 0;
        pc = load_word(cfa - rule.return_depth) & CODE_ADDRESS_BITS;
        fp = rule.fp_depth >= sizeof fp ? load_word(cfa - rule.fp_depth) : fp;
        sp = cfa;
    }
    return 0;
}

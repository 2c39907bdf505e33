#include "fuzz/preloaded.h"

#include "base/cleanup.h"
#include "base/vector.h"
#include "preload/channel.h"
#include "preload/machine_code.h"
#include "preload/own_stack.h"
#include "support/c/unit.h"

static const struct fuzz_python *fuzzed;

/* The library makes its own system calls, so it is compiled here with others in their place. */
#define read_own_memory(to, size, address) fuzzed->read(fuzzed->memory, address, to, size)
#define __builtin_thread_pointer() fuzzed->anchor /* NOLINT */
#include "preload/python_capture.c"               /* NOLINT(bugprone-suspicious-include) */

static uint64_t no_state(void)
{
    return 0;
}

static uint64_t fuzzed_state(void)
{
    return fuzzed->state;
}

struct runtime_data fuzz_capture_python(const struct fuzz_python *process)
{
    static struct python_capture capture;
    fuzzed = process;
    python.plan = capture.walk.plan = *process->plan;
    python.running_state = no_state;
    python.own_state = fuzzed_state;
    memset(capture.described, 0, sizeof capture.described);
    python_capture(&capture, NULL);
    require(capture.size <= sizeof capture.chunks);
    return (struct runtime_data){capture.chunks, capture.size};
}

static struct rule_bucket rules[1 << RULE_BUCKET_BITS];

struct heap_rules channel_rules(void)
{
    return (struct heap_rules){rules};
}

/* Without `are_valid` it takes them back. */
static void publish(struct cursor in, bool are_valid)
{
    while (cursor_left(&in)) {
        uint16_t place = cursor_u16(&in);
        uint64_t key = published_key(0, place / 2, place % 2), rule = cursor_u64(&in) * are_valid;
        rules[bucket_of(key)].slots[0].key_xor_rule = key ^ rule;
        rules[bucket_of(key)].slots[0].rule = rule;
    }
}

void fuzz_walk_own_stack(struct cursor in)
{
    enum { RULE_BYTES = 10, FARTHEST_POINTER = 1024 };
    struct cursor listed = cursor_slice(&in, (size_t)cursor_u8(&in) * RULE_BYTES);
    size_t count = cursor_left(&in) / sizeof(uint64_t);
    AUTO_FREE uint64_t *stack = array_new(count, sizeof *stack);
    AUTO_FREE struct own_walk *walk = calloc(1, sizeof *walk);
    require(stack && walk);
    for (size_t i = 0; i < count; i++) { /* some words are made to point into the stack */
        stack[i] = cursor_u64(&in);
        stack[i] += stack[i] % 8 == 0 && stack[i] < FARTHEST_POINTER ? (uintptr_t)stack : 0;
    }
    struct heap_copy from = {.registers = {1, (uintptr_t)stack}};
    from.registers[SAVED_FP] = (uintptr_t)stack;
    publish(listed, true);
    require(own_stack_walk(walk, &from, (uintptr_t)(stack + count), true) <= MOST_WALKED_FRAMES);
    publish(listed, false);
}

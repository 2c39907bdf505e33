#include "runtime/cpython/eval_loop.h"

#include "base/cursor.h"
#include "base/numbers.h"
#include "elf/binary.h"

#define LARGEST_LOOP_BYTES MIB

/* A stripped file has no name for the cold part. It is the function, by the unwind table, that most
 * conditional jumps lead out to: a majority vote, since some bytes only look like such a jump. */
static struct unwind_range find_cold_part(const struct runtime_target *target,
                                          struct unwind_range hot)
{
    enum { JUMP_BYTES = 6, LEAST_LEAD = 8 };
    size_t size = MIN(hot.end - hot.start, LARGEST_LOOP_BYTES), lead = 0;
    AUTO_FREE uint8_t *code = array_new(size, 1);
    size = code ? binary_read(target->binary, hot.start, code, size) : 0;
    struct unwind_range leader = {0}, other;
    for (size_t at = 0; at + JUMP_BYTES <= size; at++) {
        if (code[at] != 0x0f || code[at + 1] >> 4 != 8)
            continue;
        struct cursor in = cursor_over(code + at + 2, sizeof(int32_t));
        uint64_t goal = hot.start + at + JUMP_BYTES + (uint64_t)(int32_t)cursor_u32(&in);
        if (range_contains(leader, goal)) {
            lead++;
        } else if (!range_contains(hot, goal) &&
                   unwind_table_function(target->table, goal, &other)) {
            leader = lead ? leader : other;
            lead = lead ? lead - 1 : 1;
        }
    }
    return lead >= LEAST_LEAD ? leader : (struct unwind_range){0};
}

static struct unwind_range at_run_time(struct unwind_range range, uint64_t load_bias)
{
    return (struct unwind_range){range.start + load_bias, range.end + load_bias};
}

void eval_loop_init(struct eval_loop *loop, const struct runtime_target *target,
                    struct unwind_range function)
{
    *loop = (struct eval_loop){at_run_time(function, target->load_bias)};
    if (binary_facts(target->binary)->arch == ARCH_X86_64 && target->table)
        loop->cold = at_run_time(find_cold_part(target, function), target->load_bias);
}

size_t eval_loop_next(const struct eval_loop *loop, const struct unwind_frames *native, size_t from)
{
    for (; from < native->count; from++) {
        const struct unwind_frame *frame = &native->items[from];
        uint64_t address = frame->runtime_addr - frame->is_return;
        if (!frame->runtime &&
            (range_contains(loop->hot, address) || range_contains(loop->cold, address)))
            return from;
    }
    return native->count;
}

uint32_t eval_loop_count(const struct eval_loop *loop, const struct unwind_frames *native)
{
    uint32_t count = 0;
    for (size_t at = 0; (at = eval_loop_next(loop, native, at)) < native->count; at++)
        count++;
    return count;
}

/*
 * How many of the innermost calls of the eval loop run no Python frame; if negative, how many calls
 * the native stack lacks. A call has no frame in its prologue and epilogue. But a greenlet's frames
 * begin in the middle of the native stack, so in a process that usually has surplus calls, those
 * are the outer ones.
 */
static int64_t idle_calls(struct eval_loop *loop, const struct unwind_frames *native,
                          const struct python_stack *stack)
{
    enum { SELDOM = 8 };
    if (native->end != WALK_COMPLETE || !stack->calls)
        return 0;
    int64_t spare = (int64_t)eval_loop_count(loop, native) - stack->calls;
    size_t innermost = eval_loop_next(loop, native, 0);
    if (innermost > 0) {
        loop->in_callees++;
        loop->spare_in_callees += spare > 0;
    }
    bool is_idle =
        spare == 1 && innermost <= 1 && loop->spare_in_callees <= loop->in_callees / SELDOM;
    return spare < 0 || is_idle ? spare : 0;
}

bool eval_loop_host(struct eval_loop *loop, const struct unwind_frames *native,
                    const struct python_stack *stack, struct hosted_frames *hosted)
{
    size_t host = eval_loop_next(loop, native, 0);
    if (host == native->count && native->end == WALK_COMPLETE)
        return true;
    if (!vector_reserve(&hosted->list, stack->frames.count))
        return false;
    int64_t call = -idle_calls(loop, native, stack);
    for (size_t i = 0; i < stack->frames.count; i++) {
        const struct python_frame *frame = &stack->frames.items[i];
        for (; call < frame->call; call++) {
            size_t next = eval_loop_next(loop, native, host + 1);
            host = next == native->count && native->end == WALK_COMPLETE ? host : next;
        }
        hosted->list.items[hosted->list.count++] = (struct hosted_frame){
            {frame->code, .guessed = stack->guessed, .position = frame->offset}, host};
    }
    return true;
}

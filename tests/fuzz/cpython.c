/* A Python process's memory, its captured frames, and its source files. The first part is a
 * version, three addresses and a call's registers; the second is runtime data, and the third is
 * source. */
#include "base/numbers.h"
#include "fuzz/targets.h"
#include "runtime/cpython/known_layouts.h"
#include "runtime/cpython/python_scopes.h"
#include "runtime/cpython/running_code.h"
#include "runtime/cpython/thread_name.h"
#include "support/c/unit.h"

static void read_thread(struct python_codes *codes, struct running_code *running, uint64_t anchor,
                        struct python_stack *stack)
{
    struct live_frames frames = {0};
    SCOPED(buffer) name = {0};
    live_frames_read(&frames, codes, anchor, &(uint64_t){0});
    for (size_t i = 0; i < MIN(frames.list.count, 64); i++) {
        const struct live_frame *live = &frames.list.items[i];
        running_code_note(running, codes, live);
        require(python_codes_push(codes, &live->frame, (struct runtime_data){0}, stack));
        if (i + 1 == frames.list.count)
            python_read_thread_name(codes->live, &codes->plan->layout, live->address, &name);
    }
    vector_fini(&frames.list);
}

static void find_running(struct python_codes *codes, struct running_code *running, struct cursor in,
                         struct python_stack *stack)
{
    enum { RBX = 3, RSP = 7, STACK_START = 0x7000 };
    struct unwind_regs regs = {ARCH_X86_64};
    unwind_regs_set(&regs, RBX, cursor_u64(&in));
    unwind_regs_set(&regs, RSP, STACK_START);
    const struct stack_memory copy = {STACK_START, in.next, cursor_left(&in)};
    struct python_frame frame;
    if (running_code_find(running, codes, &regs, &copy, STACK_START + copy.size, &frame))
        require(vector_push(&stack->frames, frame));
}

static void locate_all(struct python_codes *codes, const struct python_stack *stack)
{
    AUTO(profile) *profile = profile_new(NULL);
    for (size_t i = 0; i < stack->frames.count; i++) {
        const struct python_frame *frame = &stack->frames.items[i];
        require(python_codes_locate(
            codes, profile, &(struct unwind_frame){frame->code, .position = frame->offset}));
    }
    python_codes_rotate(codes);
}

static void qualify_names(struct cursor in)
{
    SCOPED(buffer) source = {0};
    SCOPED(buffer) name = {0};
    SCOPED(python_scopes) scopes;
    python_scopes_init(&scopes, fuzz_text(&source, in));
    for (uint32_t line = 0; line < 16; line++)
        python_scopes_qualify(&scopes, line % 2 ? "f" : "<lambda>", line, &name);
}

void fuzz_cpython(struct cursor in)
{
    struct cursor head = fuzz_next_part(&in), data = fuzz_next_part(&in);
    struct cpython_plan plan = {.layout =
                                    KNOWN_LAYOUTS[cursor_u8(&head) % COUNT_OF(KNOWN_LAYOUTS)]};
    plan.runtime = cursor_u64(&head);
    plan.code_type = cursor_u64(&head);
    SCOPED(python_memory) memory = {.captured = {data.next, cursor_left(&data)}};
    SCOPED(python_codes) codes = {&plan, &memory, -1};
    struct running_code running = {0};
    struct python_stack stack = {0};
    require(python_codes_push_captured(&codes, memory.captured, &stack));
    read_thread(&codes, &running, cursor_u64(&head), &stack);
    find_running(&codes, &running, head, &stack);
    locate_all(&codes, &stack);
    qualify_names(in);
    vector_fini(&running.bytecodes);
    vector_fini(&stack.frames);
}

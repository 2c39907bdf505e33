/* A Python process's memory, its captured frames, and its source files. The first part is a
 * version, three addresses and a native stack; the second is runtime data, and the third is
 * source. */
#include <linux/futex.h>
#include <sys/syscall.h>

#include "base/numbers.h"
#include "fuzz/preloaded.h"
#include "fuzz/targets.h"
#include "runtime/cpython/guess.h"
#include "runtime/cpython/known_layouts.h"
#include "runtime/cpython/python_scopes.h"
#include "runtime/cpython/thread_name.h"
#include "support/c/named_registers.h"
#include "support/c/unit.h"

enum { LOOP_START = 0x1000, LOOP_END = 0x1800, CODE_END = 0x2000, STACK_START = 0x7000 };
enum { GUESSES = 3 };

/* Gives the thread's state. */
static uint64_t read_thread(struct python_codes *codes, uint64_t anchor, struct python_stack *stack)
{
    struct live_frames frames = {0};
    SCOPED(buffer) name = {0};
    uint64_t state = 0;
    live_frames_read(&frames, codes, anchor, &state);
    for (size_t i = 0; i < MIN(frames.list.count, 64); i++) {
        const struct live_frame *live = &frames.list.items[i];
        require(python_codes_push(codes, &live->frame, (struct runtime_data){0}, stack));
        if (i + 1 == frames.list.count)
            python_read_thread_name(codes->live, &codes->plan->layout, live->address, &name);
    }
    vector_fini(&frames.list);
    return state;
}

static size_t read_memory(void *memory, uint64_t address, void *to, size_t size)
{
    return python_memory_read(memory, address, to, size);
}

/* As the recorder gets it: the process may be gone. */
static void take_preloaded_capture(const struct python_codes *live, uint64_t anchor, uint64_t state)
{
    const struct fuzz_python python = {live->plan, anchor, state, read_memory, live->live};
    struct python_memory nothing = {0};
    SCOPED(python_codes) codes = {live->plan, &nothing, -1};
    struct python_stack stack = {0};
    require(python_codes_push_captured(&codes, fuzz_capture_python(&python), &stack));
    vector_fini(&stack.frames);
}

static bool find_region(void *context, uint64_t runtime_addr, struct code_region *region)
{
    (void)context;
    *region = (struct code_region){LOOP_START, CODE_END};
    return runtime_addr >= region->start && runtime_addr < region->end;
}

/* thread_anchor() asks the kernel for it, which takes any address. Gives the one before. */
static uint64_t swap_own_anchor(uint64_t anchor)
{
    uint64_t before = thread_anchor(&(struct python_memory){0}, gettid());
    require(syscall(SYS_set_robust_list, anchor, sizeof(struct robust_list_head)) == 0);
    return before;
}

/* Of chunks that overlap the first counts, so the process moves on as they are dropped. */
static void move_on(struct python_memory *memory)
{
    struct cursor in = cursor_over(memory->captured.bytes, memory->captured.size), chunk;
    if (runtime_data_next(&in, CPYTHON_MEMORY, &chunk))
        memory->captured = (struct runtime_data){in.next, cursor_left(&in)};
}

/* How the native walk ends, rbx, and a stack with frame pointers. */
static void guess(struct python_codes *codes, struct cursor in, struct python_stack *stack)
{
    static struct walker walker = {.space = {find_region}};
    walker.unwinder = walker.unwinder ? walker.unwinder : unwinder_new(NULL);
    enum walk_end end = cursor_u8(&in) % 2 ? WALK_TRUNCATED : WALK_COMPLETE;
    struct unwind_regs regs = {ARCH_X86_64};
    unwind_regs_set(&regs, UNWIND_PC, LOOP_START);
    unwind_regs_set_named(&regs, "rbx", cursor_u64(&in));
    unwind_regs_set_named(&regs, "rsp", STACK_START);
    unwind_regs_set_named(&regs, "rbp", STACK_START);
    const struct stack_memory copy = {STACK_START, in.next, cursor_left(&in)};
    struct unwind_frames native = *unwind_stack(walker.unwinder, &regs, &copy, &walker.space);
    native.end = end;
    const struct raw_sample sample = {
        {INT64_MAX, getpid(), gettid()}, .regs = &regs, .stack = &copy, .walker = &walker};
    struct eval_loop loop = {{LOOP_START, LOOP_END}};
    SCOPED(guesser) guesser = {0};
    for (int i = 0; i < GUESSES; i++, move_on(codes->live)) {
        struct hosted_frames hosted = {0};
        require(eval_loop_host(&loop, &native, stack, &hosted));
        vector_fini(&hosted.list);
        python_stack_clear(stack);
        require(guess_stack(&guesser, codes, &loop, &sample, &native, stack));
    }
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
    struct python_memory memory = {.captured = {data.next, cursor_left(&data)}};
    SCOPED(python_codes) codes = {&plan, &memory, -1};
    struct python_stack stack = {0};
    require(python_codes_push_captured(&codes, memory.captured, &stack));
    uint64_t anchor = cursor_u64(&head);
    take_preloaded_capture(&codes, anchor, read_thread(&codes, anchor, &stack));
    locate_all(&codes, &stack);
    anchor = swap_own_anchor(anchor);
    guess(&codes, head, &stack);
    swap_own_anchor(anchor);
    qualify_names(in);
    vector_fini(&stack.frames);
}

/* The heap of a Node process, and a stack in it. v8_seeds.py follows the layout here. */
#include "base/limits.h"
#include "fuzz/targets.h"
#include "os/clock.h"
#include "runtime/v8/v8_frames.h"
#include "support/c/named_registers.h"
#include "support/c/unit.h"

enum { HEAP_START = 0x40000000, HEAP_BYTES = 0x10000, STACK_START = 0x20000000 };
enum { PAGE_BYTES = 4096, MAJOR_GCS = 24, WALKS = 4 };

static const struct v8_layout LAYOUT = {
    .version = {.page_heap = 16,
                .heap_gc_state = 8,
                .heap_major_gcs = MAJOR_GCS,
                .frame_feedback = -48,
                .bytecode_positions = 24,
                .code_data = 8,
                .code_positions = 16,
                .code_stream = 32,
                .safepoint_count = 4,
                .script_url = 112,
                .scope_flags = 12},
    .frame = {-8, -16, -32, -40, 12, 9, 31},
    .type = {200, 201, 202, 203, 204, 205, 206, 207, 208, 128},
    .map_type = 12,
    .array_length = 8,
    .array_items = 16,
    .bytecode_start = 32,
    .function_shared = 8,
    .shared_name = 16,
    .shared_script = 24,
    .script_source = 8,
    .script_name = 16,
    .scope_local_count_index = 1,
    .scope_locals_index = 2,
    .code = {40, 44, 15, 10, 32, 0, 2},
    .string = {12, 16, 16, 24, 16, 24, 16, 16},
    .bytecode_sizes = {1, 1, 1, 1, 1, 2, 1, 1, 1, 1, 1, 3, 1, 1, 1, 1, 1, 5},
    .bytecode_count = 6,
    .text = {0, 64},
};

struct node_process {
    uint8_t memory[HEAP_BYTES];
    struct v8_heap heap;
    struct v8_builtins builtins;
    struct sites sites;
    struct v8_isolate isolate;
    struct raw_sample sample;
};

static bool read_memory(void *context, uint64_t runtime_addr, void *to, size_t size)
{
    const struct node_process *process = context;
    struct cursor in = cursor_over(process->memory, sizeof process->memory);
    cursor_seek(&in, runtime_addr - HEAP_START);
    cursor_copy(&in, to, size);
    return !in.failed;
}

/* Each page after the first starts a region that is large enough for a copy of the builtins. */
static bool find_region(void *context, uint64_t runtime_addr, struct code_region *region)
{
    (void)context;
    uint64_t page = runtime_addr - runtime_addr % PAGE_BYTES;
    *region = (struct code_region){page, page + (page == HEAP_START ? PAGE_BYTES : MIB)};
    return runtime_addr - HEAP_START < HEAP_BYTES;
}

static enum runtime_step step(void *context, struct walk_position *position)
{
    struct node_process *process = context;
    position->runtime = 1;
    return v8_step(&process->builtins, &process->isolate, &process->sample, position);
}

static void walk(struct node_process *process, struct cursor in, struct profile *profile)
{
    struct unwind_regs regs = {.arch = ARCH_X86_64};
    unwind_regs_set(&regs, UNWIND_PC, cursor_u64(&in));
    unwind_regs_set_named(&regs, "rbp", cursor_u64(&in));
    unwind_regs_set_named(&regs, "rsp", STACK_START);
    const struct stack_memory stack = {STACK_START, in.next, cursor_left(&in)};
    const struct unwind_space space = {find_region, .step = step, .step_context = process};
    AUTO(unwinder) *unwinder = unwinder_new(NULL);
    process->sample.task.time_ns = clock_monotonic_ns();
    const struct unwind_frames *frames = unwind_stack(unwinder, &regs, &stack, &space);
    require(frames->count <= LIMIT_FRAMES);
    for (const struct unwind_frame *at = frames->items; at < frames->items + frames->count; at++)
        require(!at->runtime || sites_locate(&process->sites, profile, LANGUAGE_JAVASCRIPT,
                                             at->position, at->guessed));
}

/* The program counter, the frame pointer and the stack; then the heap. */
void fuzz_v8(struct cursor in)
{
    AUTO_FREE struct node_process *process = calloc(1, sizeof *process);
    AUTO(profile) *profile = profile_new(NULL);
    struct cursor sample = fuzz_next_part(&in);
    cursor_copy(&in, process->memory, MIN(cursor_left(&in), HEAP_BYTES));
    process->heap = (struct v8_heap){&LAYOUT, read_memory, process};
    process->builtins = (struct v8_builtins){&process->heap, HEAP_START};
    process->isolate = (struct v8_isolate){&process->heap, &process->sites};
    for (int i = 0; i < WALKS; i++) {
        walk(process, sample, profile);
        process->memory[(process->isolate.owner + MAJOR_GCS) % HEAP_BYTES] += i % 2;
    }
    sites_rotate(&process->sites);
    v8_isolate_fini(&process->isolate);
    sites_fini(&process->sites);
    v8_builtins_fini(&process->builtins);
    v8_heap_fini(&process->heap);
}

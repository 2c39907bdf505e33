/* A made-up runtime takes the registry's place, and is met at each point of the interface. */
#include "base/buffer.h"
#include "pipeline/pipeline.h"
#include "profile/managed.h"
#include "query/stacks.h"
#include "runtime/registry.h"
#include "support/c/hosted_frames.h"
#include "support/c/unit.h"
#include "unwind/frame/frame_state.h"

#pragma GCC diagnostic ignored "-Wunused-parameter"
/* NOLINTBEGIN(misc-unused-parameters) */

#define CODE_START UINT64_C(0x7000000000)
enum { PID = 10, STACK_START = 0x9000 };

static const char *const FUNCTIONS[] = {"compiled", "inner", "outer"};

/* An interpreted frame, as if BPF had captured it. */
struct captured {
    uint64_t stack_addr, function;
};

static bool recognize(struct binary *binary)
{
    return true;
}

static void *attach(const struct runtime_target *target)
{
    return malloc(1);
}

/* Its compiled code has frames of 32 bytes, and returns to the next address. */
static enum runtime_step step(void *state, const struct raw_sample *sample,
                              struct walk_position *position)
{
    struct frame_state *frame = position->state;
    if (position->depth == 2) {
        frame_stop(frame, WALK_COMPLETE);
        return STEP_ENDED;
    }
    if (position->depth == 0) {
        position->frame->runtime = position->runtime;
        position->frame->position = 0;
    }
    frame_set(frame, UNWIND_PC, frame->regs.values[UNWIND_PC] + 1);
    frame_set(frame, frame->machine->sp, frame_sp(frame) + 32);
    return STEP_TAKEN;
}

static bool find_frames(void *state, const struct raw_sample *sample,
                        const struct unwind_frames *native, struct hosted_frames *found)
{
    const struct captured *captured = sample->runtime_data.bytes;
    for (size_t i = 0; i < sample->runtime_data.size / sizeof *captured; i++) {
        const struct hosted_frame frame = {
            {captured[i].function, .position = (uint32_t)captured[i].function},
            native_frame_holding(native, captured[i].stack_addr)};
        require(vector_push(&found->list, frame));
    }
    return true;
}

static location_id locate(void *state, struct profile *profile, const struct unwind_frame *frame)
{
    const struct managed_frame managed = {FUNCTIONS[frame->position]};
    return profile_managed_location(profile, LANGUAGE_PYTHON, &managed, 1, false);
}

const struct runtime *const RUNTIMES[] = {
    &(const struct runtime){.recognize = recognize,
                            .attach = attach,
                            .detach = free,
                            .step = step,
                            .find_frames = find_frames,
                            .locate = locate},
    NULL,
};

struct unwind_extension *runtimes_extend(struct binary *binary)
{
    return NULL;
}

/* NOLINTEND(misc-unused-parameters) */

TEST(its_frames_stand_among_the_native_ones_by_their_cfa)
{
    AUTO(profile) *profile = profile_new(NULL);
    require(profile);
    profile_intern_event(profile, (struct event){0});
    AUTO(pipeline) *pipeline = pipeline_new(profile, &(struct pipeline_options){0}, NULL);
    const struct task task = {1, PID, PID};
    require(pipeline && pipeline_map_image(pipeline, task, "/proc/self/exe", NULL));
    pipeline_map(pipeline, task, &(struct mmap_event){CODE_START, 0x1000, 0, "//anon"});

    struct unwind_regs regs = {.arch = ARCH_X86_64};
    unwind_regs_set(&regs, UNWIND_PC, CODE_START + 16);
    unwind_regs_set(&regs, 7, STACK_START);
    const struct captured captured[] = {{STACK_START + 40, 1}, {STACK_START + 48, 2}};
    const struct raw_sample sample = {task, .regs = &regs,
                                      .runtime_data = {captured, sizeof captured}};
    assert_int_equal(pipeline_add_sample(pipeline, &sample), WALK_COMPLETE);
    require(pipeline_symbolize(pipeline, SYMBOLIZE_LINES, NULL) && profile_finalize(profile, NULL));

    SCOPED(stack_steps) steps = {0};
    SCOPED(buffer) text = {0};
    require(stack_steps_read(&steps, profile, samples_get(&profile->samples, 0).stack));
    for (size_t i = 0; i < steps.rows.count; i++) {
        function_id function = profile->frames.items[steps.rows.items[i].frame].function;
        buffer_printf(&text, " %s", profile_function_name(profile, function));
    }
    assert_string_equal(buffer_text(&text), " compiled inner outer [jit] [jit]");
}

RUN_TESTS(cmocka_unit_test(its_frames_stand_among_the_native_ones_by_their_cfa));

/* From a sample's registers or chain to a stack of the profile. */
#include <linux/perf_event.h>

#include "base/limits.h"
#include "pipeline/exec_exit_filter.h"
#include "pipeline/state.h"
#include "profile/pseudo_frames.h"
#include "symbolize/frames/location_batch.h"

/* The address space of the kernel's frames, which no process's version equals. */
#define KERNEL_SPACE (UINT64_MAX >> LOCATION_FLAG_BITS)
enum { LOCATION_FLAG_BITS = 3 };

/* What is being built. */
struct walk {
    struct pipeline *pipeline;
    struct live_process *process;
    struct unwind_frames user;
    struct unwind_frames kernel;
};

static bool find_region(void *context, uint64_t runtime_addr, struct code_region *region)
{
    struct walk *walk = context;
    const struct mapping *mapping = trace_mapping_at(walk->pipeline, walk->process, runtime_addr);
    if (!mapping)
        return false;
    const struct dso_image *code = mapping->file ? mapping->file->code : NULL;
    *region = (struct code_region){mapping->start, mapping->end, mapping->load_bias,
                                   code ? code->table : NULL};
    return true;
}

static uint64_t space_version(const struct live_process *process)
{
    return process->space ? process->space->version : 0;
}

static const struct unwind_frames *unwind(struct walk *walk, const struct raw_sample *sample)
{
    struct unwind_space space = {find_region, walk, space_version(walk->process)};
    return unwind_stack(walk->pipeline->unwinder, sample->regs, sample->stack, &space);
}

const struct unwind_frames *pipeline_unwind(struct pipeline *pipeline,
                                            const struct raw_sample *sample)
{
    static const struct unwind_frames NONE = {0};
    struct walk walk = {pipeline, trace_process(pipeline, sample->task)};
    return walk.process ? unwind(&walk, sample) : &NONE;
}

bool pipeline_short_rules(struct pipeline *pipeline, struct task task,
                          const struct unwind_frames *frames, struct short_rule *rules)
{
    struct walk walk = {pipeline, trace_process(pipeline, task)};
    if (!walk.process)
        return false;
    struct unwind_space space = {find_region, &walk, space_version(walk.process)};
    unwinder_short_rules(pipeline->unwinder, &space, pipeline->profile->arch, frames, rules);
    return true;
}

static void add_to_chain(struct pipeline *pipeline, bool in_kernel, uint64_t runtime_addr)
{
    struct chain *chain = in_kernel ? &pipeline->kernel_chain : &pipeline->user_chain;
    struct unwind_frame frame = {runtime_addr, .is_return = chain->frames.count > 0};
    if (!vector_push(&chain->frames, frame))
        trace_out_of_memory(pipeline);
}

/* A guest's and a hypervisor's addresses belong to neither the process nor this kernel. */
static void split_chain(struct walk *walk, const struct raw_sample *sample)
{
    struct pipeline *pipeline = walk->pipeline;
    pipeline->user_chain.frames.count = pipeline->kernel_chain.frames.count = 0;
    uint64_t context = PERF_CONTEXT_USER;
    for (size_t i = 0; i < sample->callchain_length; i++) {
        uint64_t entry = sample->callchain[i];
        if (entry >= (uint64_t)PERF_CONTEXT_MAX)
            context = entry;
        else if (context == (uint64_t)PERF_CONTEXT_KERNEL ||
                 (context == (uint64_t)PERF_CONTEXT_USER && !sample->regs))
            add_to_chain(pipeline, context == (uint64_t)PERF_CONTEXT_KERNEL, entry);
    }
    bool lacks_innermost = sample->in_kernel ? !pipeline->kernel_chain.frames.count
                                             : !pipeline->kernel_chain.frames.count &&
                                                   !pipeline->user_chain.frames.count;
    if (sample->has_address && lacks_innermost)
        add_to_chain(pipeline, sample->in_kernel, sample->address);
    walk->kernel = (struct unwind_frames){pipeline->kernel_chain.frames.items,
                                          pipeline->kernel_chain.frames.count};
    walk->user = (struct unwind_frames){pipeline->user_chain.frames.items,
                                        pipeline->user_chain.frames.count};
}

/* The kernel follows whatever the frame pointer holds, which in most code is data. */
static bool cut_where_no_code_is(struct walk *walk)
{
    for (size_t i = 1; i < walk->user.count; i++) {
        if (!address_space_find(walk->process->space, walk->user.items[i].runtime_addr - 1)) {
            walk->user.count = i;
            return true;
        }
    }
    return false;
}

static enum walk_end judge_chain(struct walk *walk, const struct raw_sample *sample)
{
    if (!walk->user.count) {
        bool whole_chain = sample->callchain_length && walk->kernel.count;
        return sample->no_user_context || whole_chain ? WALK_KERNEL_ONLY : WALK_UNKNOWN;
    }
    bool went_astray = walk->pipeline->options.live && cut_where_no_code_is(walk);
    const struct unwind_frame *outermost = &walk->user.items[walk->user.count - 1];
    struct code_region region;
    bool complete =
        outermost->is_return && find_region(walk, outermost->runtime_addr - 1, &region) &&
        region.table &&
        unwind_table_is_outermost(region.table, outermost->runtime_addr - region.load_bias);
    if (complete || (sample->callchain_is_full && !went_astray))
        return complete ? WALK_COMPLETE : WALK_TRUNCATED;
    /* Only a live chain is known to come from frame pointers, and from files that are at hand. */
    return walk->pipeline->options.live && sample->callchain_length ? WALK_BROKEN : WALK_UNKNOWN;
}

static bool is_replacing_its_memory(struct walk *walk)
{
    const struct symbols *symbols = trace_kernel_symbols(walk->pipeline);
    for (size_t i = 0; symbols && i < walk->kernel.count; i++) {
        const struct unwind_frame *frame = &walk->kernel.items[i];
        const struct symbol *symbol = symbols_at(symbols, frame->runtime_addr - frame->is_return);
        if (symbol && kernel_function_replaces_memory(symbol_name(symbols, symbol)))
            return true;
    }
    return false;
}

static bool has_stale_registers(struct walk *walk, const struct live_thread *thread)
{
    if (walk->user.end == WALK_COMPLETE || !walk->kernel.count)
        return false;
    return thread->exited || walk->process->starting ||
           (walk->user.count <= MOST_STALE_FRAMES && is_replacing_its_memory(walk));
}

static void find_frames(struct walk *walk, const struct raw_sample *sample,
                        const struct live_thread *thread)
{
    split_chain(walk, sample);
    if (!sample->regs && !sample->walked) {
        walk->user.end = judge_chain(walk, sample);
        return;
    }
    walk->user = sample->walked ? *sample->walked : *unwind(walk, sample);
    if (!walk->kernel.count || walk->user.count > MOST_STALE_FRAMES)
        walk->process->starting = false;
    if (has_stale_registers(walk, thread))
        walk->user = (struct unwind_frames){.end = WALK_KERNEL_ONLY};
}

static location_id intern_unnamed(struct pipeline *pipeline, struct location location,
                                  struct unnamed *unnamed)
{
    size_t count_before = pipeline->profile->locations.count;
    location_id id = profile_intern_location(pipeline->profile, location);
    if (id == count_before && !vector_push(&unnamed->ids, id))
        trace_out_of_memory(pipeline);
    return id;
}

static location_id locate_in_kernel(struct pipeline *pipeline, struct location location)
{
    struct profile *profile = pipeline->profile;
    if (!pipeline->kernel.module) {
        struct module module = {.path = profile_intern_string(profile, "[kernel]"),
                                .kind = CODE_KERNEL,
                                .arch = profile->arch};
        pipeline->kernel.module = profile_intern_module(profile, module);
    }
    location.kind = CODE_KERNEL;
    location.module = pipeline->kernel.module;
    location.variant =
        live_kernel_variant(&pipeline->kernel.live, location_lookup_address(&location));
    return intern_unnamed(pipeline, location, &pipeline->kernel.unnamed);
}

static location_id locate_given(struct profile *profile, struct location location,
                                const struct embedded_symbol *given)
{
    location.kind = given->kind;
    location.frame = symbolize_linkage_name(profile, location.module, given->name);
    if (location.module)
        profile->modules.items[location.module].flags |= MODULE_HAS_SYMBOLS;
    return profile_intern_named_location(profile, location);
}

/* Sets `lasting` if the same address in the same address space will always give this location. */
static location_id locate_in_process(struct walk *walk, struct location location, bool *lasting)
{
    struct pipeline *pipeline = walk->pipeline;
    uint64_t lookup_addr = location_lookup_address(&location);
    const struct mapping *mapping = trace_mapping_at(pipeline, walk->process, lookup_addr);
    struct dso *file = mapping ? mapping->file : NULL;
    if (file) {
        location.address -= mapping->load_bias;
        location.module = file->module;
    }
    *lasting = file;
    if (file && file->code) {
        /* Without a build ID, two builds at one path are one module. */
        location.variant =
            pipeline->profile->modules.items[file->module].build_id ? 0 : file->code->serial;
        return intern_unnamed(pipeline, location, &file->unnamed);
    }
    const struct embedded_symbol *given =
        embedded_symbols_find(&pipeline->given, walk->process->pid, lookup_addr);
    if (given)
        return locate_given(pipeline->profile, location, given);
    struct jit_process *generated =
        mapping && !file ? trace_generated_code(pipeline, walk->process) : NULL;
    return generated ? jit_process_locate(generated, &pipeline->generated, location)
                     : profile_intern_location(pipeline->profile, location);
}

static bool is_same_step(const struct step_slot *a, const struct step_slot *b)
{
    return a->runtime_addr == b->runtime_addr && a->space == b->space && a->caller == b->caller;
}

/* Sets the step's stack. False if it may not be remembered. */
static bool take_step(struct walk *walk, struct step_slot *step)
{
    uint64_t hash = (step->runtime_addr + ((uint64_t)step->caller << 32) + (step->space << 20)) *
                    UINT64_C(0x9e3779b97f4a7c15);
    struct step_slot *slot = &walk->pipeline->steps->by_hash[hash >> (64 - STEP_SLOT_BITS)];
    if (is_same_step(slot, step)) {
        step->stack = slot->stack;
        return true;
    }
    struct location location = {.address = step->runtime_addr,
                                .flags = step->space & ((1 << LOCATION_FLAG_BITS) - 1)};
    bool lasting = true;
    location_id id = step->space >> LOCATION_FLAG_BITS == KERNEL_SPACE
                         ? locate_in_kernel(walk->pipeline, location)
                         : locate_in_process(walk, location, &lasting);
    step->stack = profile_intern_stack(walk->pipeline->profile, step->caller, id);
    if (lasting)
        *slot = *step;
    return lasting;
}

/* `depth` is that of `stack`. */
static stack_id push_frames(struct walk *walk, stack_id stack, size_t depth,
                            const struct unwind_frames *frames, uint64_t space)
{
    struct step_slot *by_depth = walk->pipeline->steps->by_depth;
    for (size_t i = frames->count; i; i--) {
        const struct unwind_frame *frame = &frames->items[i - 1];
        uint8_t flags = LOCATION_HAS_ADDRESS | (frame->is_return ? LOCATION_RETURN_ADDRESS : 0) |
                        (frame->guessed ? LOCATION_GUESSED : 0);
        struct step_slot step = {frame->runtime_addr, space << LOCATION_FLAG_BITS | flags, stack};
        struct step_slot *last = &by_depth[depth++ % STEP_DEPTHS];
        if (is_same_step(last, &step))
            step.stack = last->stack;
        else if (take_step(walk, &step))
            *last = step;
        stack = step.stack;
    }
    return stack;
}

static stack_id build_stack(struct walk *walk, enum thread_state state)
{
    walk->kernel.count = MIN(walk->kernel.count, LIMIT_FRAMES);
    if (walk->user.count > LIMIT_FRAMES - walk->kernel.count) {
        walk->user.count = LIMIT_FRAMES - walk->kernel.count;
        walk->user.end = WALK_TRUNCATED;
    }
    stack_id stack = profile_stack_root(walk->pipeline->profile, walk->user.end);
    stack = push_frames(walk, stack, 0, &walk->user, space_version(walk->process));
    stack = push_frames(walk, stack, walk->user.count, &walk->kernel, KERNEL_SPACE);
    return profile_stack_leaf(walk->pipeline->profile, stack, state);
}

enum walk_end pipeline_add_sample(struct pipeline *pipeline, const struct raw_sample *sample)
{
    if (!pipeline->has_origin)
        pipeline_set_origin(pipeline, sample->task.time_ns);
    struct walk walk = {pipeline, trace_process(pipeline, sample->task)};
    struct live_thread *thread = trace_thread(pipeline, walk.process, sample->task);
    if (!thread)
        return WALK_UNKNOWN;
    if (thread->exited)
        trace_linger(pipeline, thread, sample->task);
    find_frames(&walk, sample, thread);

    struct sample row = {
        .time_ns = trace_relative_ns(pipeline, sample->task.time_ns),
        .weight = sample->weight,
        .duration_ns = sample->duration_ns,
        .stack = build_stack(&walk, sample->state),
        .count = sample->count ? sample->count : 1,
        .event = sample->event,
        .cpu = sample->cpu,
        .state = sample->state,
        .guessed = walk.user.guessed,
    };
    row.end = walk.user.end;
    row.thread = trace_thread_row(pipeline, walk.process, thread, sample->task.tid);
    pipeline->profile->has_times |= sample->task.time_ns != 0;
    profile_add_sample(pipeline->profile, &row);
    return row.end;
}

void pipeline_add_not_sampled(struct pipeline *pipeline, struct task task, event_id event,
                              int64_t weight)
{
    struct profile *profile = pipeline->profile;
    struct live_process *process = map_pointer(&pipeline->processes, (uint32_t)task.pid);
    const struct sample row = {
        .time_ns = trace_relative_ns(pipeline, task.time_ns),
        .weight = weight,
        .stack = profile_intern_stack(profile, 0, profile_marker(profile, MARKER_NOT_SAMPLED)),
        .thread = trace_some_thread_row(pipeline, process, task.tid),
        .event = event,
        .cpu = CPU_UNKNOWN,
    };
    profile_add_sample(profile, &row);
}

#include "format/html/page_profile.h"

#include "base/map.h"
#include "profile/folding.h"
#include "profile/latency.h"
#include "profile/merge.h"
#include "profile/pseudo_frames.h"

/* Each array takes an id of `from` to its id in `into`, and holds 0 until that row is needed. */
struct copier {
    struct profile *into;
    const struct profile *from;
    const bool *addressed; /* by function, or NULL */
    function_id *functions;
    location_id *frames;
    stack_id *stacks;
    process_id *processes;
    thread_id *threads;
    label_id *labels;
    VECTOR(stack_id) pending;
    VECTOR(frame_id) chain;
    VECTOR(label_id) pending_labels;
    struct buffer value;

    /* Only if the profile's sums mix like-named threads. The maps are by the names in `from`. */
    bool joins_threads;
    struct map joined_processes, joined_threads;

    /* Only for a difference. */
    const struct function_match *match;
    size_t run;
    function_id *matched; /* by the match's row; borrowed */
};

static void copier_fini(struct copier *copier)
{
    free(copier->functions);
    free(copier->frames);
    free(copier->stacks);
    free(copier->processes);
    free(copier->threads);
    free(copier->labels);
    vector_fini(&copier->pending);
    vector_fini(&copier->chain);
    vector_fini(&copier->pending_labels);
    buffer_fini(&copier->value);
    map_fini(&copier->joined_processes);
    map_fini(&copier->joined_threads);
}

static bool copier_prepare(struct copier *copier)
{
    const struct profile *from = copier->from;
    copier->joins_threads = profile_property(from, PROPERTY_NOTE, NOTE_JOINED_THREADS) != NULL;
    return (copier->functions = array_new(from->functions.count, sizeof(function_id))) &&
           (copier->frames = array_new(from->frames.count, sizeof(location_id))) &&
           (copier->stacks = array_new(from->stacks.count, sizeof(stack_id))) &&
           (copier->processes = array_new(from->processes.count, sizeof(process_id))) &&
           (copier->labels = array_new(from->labels.count, sizeof(label_id))) &&
           (copier->threads = array_new(from->threads.count, sizeof(thread_id)));
}

static string_id copy_text(const struct copier *copier, string_id id)
{
    return id ? profile_intern_string(copier->into, profile_text(copier->from, id)) : 0;
}

static module_id copy_module(const struct copier *copier, module_id id)
{
    struct module module = copier->from->modules.items[id];
    module.path = copy_text(copier, module.path);
    module.build_id = copy_text(copier, module.build_id);
    module.problem = copy_text(copier, module.problem);
    return id ? profile_intern_module(copier->into, module) : 0;
}

static function_id add_function(const struct copier *copier, function_id id, const char *name)
{
    struct function function = copier->from->functions.items[id];
    function.name = profile_intern_string(copier->into, name);
    function.linkage_name = copy_text(copier, function.linkage_name);
    function.full_name = copy_text(copier, function.full_name);
    function.file = copy_text(copier, function.file);
    function.module = copy_module(copier, function.module);
    return profile_intern_function(copier->into, function);
}

static function_id copy_function(const struct copier *copier, function_id id)
{
    const struct function_match *match = copier->match;
    uint32_t row = match ? match->row_of.items[copier->run][id] : 0;
    function_id *copy = match ? &copier->matched[row] : &copier->functions[id];
    if (!*copy)
        *copy = add_function(copier, id,
                             match ? string_pool_text(&match->names, match->rows.items[row].name)
                                   : profile_function_name(copier->from, id));
    return *copy;
}

static location_id add_frame(const struct copier *copier, frame_id id, struct location location)
{
    const struct frame *frame = &copier->from->frames.items[id];
    struct frame copy = {.function = copy_function(copier, frame->function),
                         .file = copy_text(copier, frame->file),
                         .line = frame->line,
                         .inlined = frame->inlined};
    location.frame = profile_intern_frame(copier->into, copy);
    return profile_intern_named_location(copier->into, location);
}

static location_id copy_frame(const struct copier *copier, frame_id id, const struct location *at)
{
    if (copier->addressed && copier->addressed[copier->from->frames.items[id].function] &&
        at->flags & LOCATION_HAS_ADDRESS)
        return add_frame(copier, id,
                         (struct location){location_lookup_address(at), .kind = at->kind,
                                           .flags = LOCATION_HAS_ADDRESS});
    location_id *copy = &copier->frames[id];
    if (!*copy || copier->into->locations.items[*copy].kind != at->kind)
        *copy = add_frame(copier, id, (struct location){.kind = at->kind});
    return *copy;
}

/* Its caller has been copied. */
static bool copy_node(struct copier *copier, stack_id id)
{
    const struct profile *from = copier->from;
    struct stack_node node = from->stacks.items[id];
    const struct location *location = &from->locations.items[node.location];
    for (frame_id frame = location->frame; frame; frame = from->frames.items[frame].outer)
        if (!vector_push(&copier->chain, frame))
            return false;

    stack_id stack = copier->stacks[node.caller];
    while (copier->chain.count) {
        frame_id frame = copier->chain.items[--copier->chain.count];
        stack = profile_intern_stack(copier->into, stack, copy_frame(copier, frame, location));
    }
    copier->stacks[id] = stack;
    return true;
}

/* A stack's new nodes get consecutive ids, which makes the column of callers compress well. */
static bool copy_stack(struct copier *copier, stack_id id)
{
    for (; id && !copier->stacks[id]; id = copier->from->stacks.items[id].caller)
        if (!vector_push(&copier->pending, id))
            return false;
    while (copier->pending.count)
        if (!copy_node(copier, copier->pending.items[--copier->pending.count]))
            return false;
    return true;
}

static process_id copy_process(const struct copier *copier, process_id id)
{
    const struct process *process = &copier->from->processes.items[id];
    if (id && !copier->processes[id])
        copier->processes[id] = profile_add_process(
            copier->into,
            (struct process){.pid = process->pid,
                             .end_ns = process->end_ns,
                             .name = copy_text(copier, process->name),
                             .command_line = copy_text(copier, process->command_line)});
    return copier->processes[id];
}

static thread_id add_thread(const struct copier *copier, thread_id id)
{
    const struct thread *thread = &copier->from->threads.items[id];
    return profile_add_thread(copier->into,
                              (struct thread){.tid = thread->tid,
                                              .process = copy_process(copier, thread->process),
                                              .name = copy_text(copier, thread->name),
                                              .stack = thread->stack});
}

/* One thread, without ids, stands for all that agree in their own name and their process's. */
static thread_id join_thread(struct copier *copier, thread_id id)
{
    const struct profile *from = copier->from;
    string_id process_name = from->processes.items[from->threads.items[id].process].name;
    string_id name = profile_thread_name(from, id);
    struct map_entry *process = map_put(&copier->joined_processes, process_name);
    struct map_entry *thread = map_put(&copier->joined_threads, id_pair(process_name, name));
    if (!process || !thread) {
        copier->into->failure = PROFILE_NO_MEMORY;
        return 0;
    }
    if (!process->number)
        process->number = profile_add_process(
            copier->into, (struct process){.name = copy_text(copier, process_name)});
    if (!thread->number)
        thread->number =
            profile_add_thread(copier->into, (struct thread){.process = (process_id)process->number,
                                                             .name = copy_text(copier, name)});
    return (thread_id)thread->number;
}

static thread_id copy_thread(struct copier *copier, thread_id id)
{
    if (id && !copier->threads[id])
        copier->threads[id] =
            copier->joins_threads ? join_thread(copier, id) : add_thread(copier, id);
    return copier->threads[id];
}

/* The rest of its set has been copied. Every value becomes text, as --where spells it. */
static void copy_label(struct copier *copier, label_id id)
{
    const struct sample_label *label = &copier->from->labels.items[id];
    buffer_clear(&copier->value);
    label_put_value(copier->from, label, &copier->value);
    const struct sample_label copy = {
        .key = copy_text(copier, label->key),
        .text = profile_intern_string(copier->into, buffer_text(&copier->value)),
        .next = copier->labels[label->next]};
    copier->labels[id] = profile_intern_label(copier->into, copy);
}

static bool copy_labels(struct copier *copier, label_id id)
{
    for (; id && !copier->labels[id]; id = copier->from->labels.items[id].next)
        if (!vector_push(&copier->pending_labels, id))
            return false;
    while (copier->pending_labels.count && !copier->value.failed)
        copy_label(copier, copier->pending_labels.items[--copier->pending_labels.count]);
    return !copier->value.failed;
}

static bool add_sample(struct copier *copier, struct sample sample, struct error *err)
{
    if (!copy_stack(copier, sample.stack) || !copy_labels(copier, sample.labels))
        return fail_memory(err);
    sample.stack = copier->stacks[sample.stack];
    sample.thread = copy_thread(copier, sample.thread);
    sample.labels = copier->labels[sample.labels];
    if (!copier->into->has_times)
        sample.time_ns = sample.duration_ns = 0;
    profile_add_sample(copier->into, &sample);
    return profile_check(copier->into, err);
}

static void copy_event(const struct copier *copier, struct event event, const char *name)
{
    event.name = profile_intern_string(copier->into, name);
    event.unit = copy_text(copier, event.unit);
    profile_intern_event(copier->into, event);
}

static void copy_losses(const struct copier *copier)
{
    for (size_t i = 0; i < copier->from->losses.count; i++)
        profile_add_loss(copier->into, copier->from->losses.items[i]);
}

/* In a difference, the side's name comes before each key. */
static bool copy_properties(const struct copier *copier, const char *prefix, struct error *err)
{
    const struct profile *from = copier->from;
    SCOPED(buffer) key = {0};
    for (size_t i = 0; i < from->properties.count; i++) {
        const struct property *property = &from->properties.items[i];
        if (!property_is_shown(property))
            continue;
        buffer_clear(&key);
        buffer_printf(&key, "%s%s", prefix, profile_text(from, property->key));
        profile_set_property(copier->into, property->kind, buffer_text(&key),
                             profile_text(from, property->value));
    }
    return !key.failed || fail_memory(err);
}

static struct profile *start_page_profile(struct error *err)
{
    struct profile *page = profile_new(err);
    if (page)
        profile_marker(page, MARKER_NO_STACK);
    return page;
}

void page_profile_ids_fini(struct page_profile_ids *ids)
{
    free(ids->functions);
    free(ids->threads);
}

struct profile *page_profile_new(const struct profile *profile, const bool *addressed,
                                 struct page_profile_ids *ids, struct error *err)
{
    AUTO(profile) *page = start_page_profile(err);
    SCOPED(copier) copier = {page, profile, addressed};
    if (!page || !copier_prepare(&copier))
        return as_null(fail_memory(err));
    page->wall_start_ns = profile->wall_start_ns;
    page->duration_ns = profile->duration_ns;
    page->has_times = profile->has_times;
    page->is_narrowed = profile->is_narrowed;
    for (size_t id = 0; id < profile->events.count; id++) {
        struct event event = profile->events.items[id];
        copy_event(&copier, event, profile_text(profile, event.name));
    }
    copy_losses(&copier);
    profile_copy_heap_sizes(page, profile);
    for (size_t row = 0; row < profile->samples.rows; row++)
        if (!add_sample(&copier, samples_get(&profile->samples, row), err))
            return NULL;
    for (thread_id id = 1; id < profile->threads.count; id++)
        if (thread_is_reported_unsampled(profile, id))
            copy_thread(&copier, id);
    *ids = (struct page_profile_ids){TAKE(copier.functions), TAKE(copier.threads)};
    return copy_properties(&copier, "", err) && profile_finalize(page, err) ? TAKE(page) : NULL;
}

static bool add_run(struct copier *copier, const struct diff_runs *runs, struct error *err)
{
    const struct profile *from = copier->from;
    enum side side = runs->all.items[copier->run].side;
    int64_t factor = (int64_t)(diff_runs_scale(runs, side) / profile_shown_event(from)->scale);
    if (!copier_prepare(copier))
        return fail_memory(err);
    copy_losses(copier);
    for (size_t row = 0; row < from->samples.rows; row++) {
        struct sample sample = samples_get(&from->samples, row);
        sample.event = (event_id)side;
        sample.weight = multiply_saturating(sample.weight, factor);
        if (profile_shows_sample(from, row) && !add_sample(copier, sample, err))
            return false;
    }
    return copy_properties(copier, side == BEFORE ? "old " : "new ", err);
}

static void add_side_event(struct profile *page, const struct diff_runs *runs, enum side side)
{
    const struct profile *first = diff_runs_first(runs, side)->profile;
    struct event event = *profile_shown_event(first);
    event.scale = diff_runs_scale(runs, side);
    copy_event(&(struct copier){page, first}, event, side == BEFORE ? "old" : "new");
}

struct profile *page_profile_of_diff(const struct diff_runs *runs,
                                     const struct function_match *match, function_id *matched,
                                     struct error *err)
{
    AUTO(profile) *page = start_page_profile(err);
    if (!page)
        return NULL;
    add_side_event(page, runs, BEFORE);
    add_side_event(page, runs, AFTER);
    /* The new side goes first, so that a function is described as it is now. */
    for (size_t run = runs->all.count; run--;) {
        SCOPED(copier) copier = {page, runs->all.items[run].profile, .match = match, run, matched};
        if (!add_run(&copier, runs, err))
            return NULL;
    }
    return profile_finalize(page, err) ? TAKE(page) : NULL;
}

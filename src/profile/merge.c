#include "profile/merge.h"

#include "base/numbers.h"
#include "base/text.h"
#include "profile/heap_events.h"
#include "profile/process_containers.h"

/* Each array takes an id of `from` to its id in `into`, and holds 0 until that row is needed. */
struct merger {
    struct profile *into;
    const struct profile *from;
    int64_t shift_ns;
    string_id *strings;
    module_id *modules;
    function_id *functions;
    frame_id *frames;
    location_id *locations;
    stack_id *stacks;
    process_id *processes;
    thread_id *threads;
    label_id *labels;
    event_id *events;
    bool *dropped; /* by sample; NULL if none is */
    struct merged *merged;
};

enum { NEEDED = 1 };

static void merger_fini(struct merger *merger)
{
    free(merger->strings);
    free(merger->modules);
    free(merger->functions);
    free(merger->frames);
    free(merger->locations);
    free(merger->stacks);
    free(merger->processes);
    free(merger->threads);
    free(merger->labels);
    free(merger->events);
    free(merger->dropped);
}

/* Moves a time for which 0 means "not known". */
static void shift_known(int64_t *time_ns, int64_t shift_ns)
{
    if (*time_ns)
        *time_ns = add_saturating(*time_ns, shift_ns);
}

static void shift_times(struct profile *profile, int64_t delay_ns)
{
    for (size_t i = 0; i < profile->samples.rows; i++)
        profile->samples.time_ns[i] = add_saturating(profile->samples.time_ns[i], delay_ns);
    for (size_t i = 0; i < profile->losses.count; i++)
        profile->losses.items[i].time_ns =
            add_saturating(profile->losses.items[i].time_ns, delay_ns);
    for (size_t i = 0; i < profile->processes.count; i++) {
        shift_known(&profile->processes.items[i].start_ns, delay_ns);
        shift_known(&profile->processes.items[i].end_ns, delay_ns);
    }
    for (size_t i = 0; i < profile->threads.count; i++) {
        shift_known(&profile->threads.items[i].start_ns, delay_ns);
        shift_known(&profile->threads.items[i].end_ns, delay_ns);
    }
    profile->duration_ns = add_saturating(profile->duration_ns, delay_ns);
    profile->wall_start_ns -= delay_ns;
}

/* The time covered at least doubles, so inputs in reverse order cause few shifts. */
static void add_headroom(struct profile *profile, int64_t *headroom_ns, int64_t wall_start_ns)
{
    int64_t needed_ns = profile->wall_start_ns - wall_start_ns;
    *headroom_ns = MIN(add_saturating(MAX(profile->duration_ns, 0), needed_ns), wall_start_ns - 1);
    shift_times(profile, needed_ns + *headroom_ns);
}

/*
 * Widens `into` to cover `from` by the wall clock, and gives what to add to the times of `from`.
 *
 * Moving the start of `into` rewrites all its times. So the start moves further back than it must,
 * by `*headroom_ns`, and merged_profile() undoes that once: profiles in any order cost linear time.
 */
static int64_t align_times(struct profile *into, int64_t *headroom_ns, const struct profile *from)
{
    if (!into->samples.rows)
        into->has_times = from->has_times;
    else if (from->samples.rows)
        into->has_times = into->has_times && from->has_times;
    if (!into->wall_start_ns)
        into->wall_start_ns = from->wall_start_ns;

    int64_t shift_ns = *headroom_ns;
    if (from->wall_start_ns > 0 && into->wall_start_ns > 0) {
        if (from->wall_start_ns < into->wall_start_ns)
            add_headroom(into, headroom_ns, from->wall_start_ns);
        shift_ns = from->wall_start_ns - into->wall_start_ns;
        *headroom_ns = MIN(*headroom_ns, shift_ns);
    }
    into->duration_ns = MAX(into->duration_ns, add_saturating(from->duration_ns, shift_ns));
    return shift_ns;
}

static uint64_t hash_process(const struct process *process)
{
    return hash_mix(hash_mix(0, (uint64_t)process->start_ns),
                    id_pair((uint32_t)process->pid, process->name));
}

static uint64_t hash_thread(const struct thread *thread)
{
    return hash_mix(hash_mix(0, thread->name), id_pair((uint32_t)thread->tid, thread->process));
}

static void forget_tasks(struct merged *merged)
{
    hash_index_fini(&merged->processes);
    hash_index_fini(&merged->threads);
}

static bool index_new_tasks(struct merged *merged)
{
    const struct profile *into = merged->profile;
    for (uint32_t id = (uint32_t)merged->processes.count + 1; id < into->processes.count; id++)
        if (!hash_index_add(&merged->processes, hash_process(&into->processes.items[id]), id))
            return false;
    for (uint32_t id = (uint32_t)merged->threads.count + 1; id < into->threads.count; id++)
        if (!hash_index_add(&merged->threads, hash_thread(&into->threads.items[id]), id))
            return false;
    return true;
}

static bool merger_prepare(struct merger *merger)
{
    const struct profile *from = merger->from;
    return (merger->strings = array_new(string_pool_count(&from->strings), sizeof(string_id))) &&
           (merger->modules = array_new(from->modules.count, sizeof(module_id))) &&
           (merger->functions = array_new(from->functions.count, sizeof(function_id))) &&
           (merger->frames = array_new(from->frames.count, sizeof(frame_id))) &&
           (merger->locations = array_new(from->locations.count, sizeof(location_id))) &&
           (merger->stacks = array_new(from->stacks.count, sizeof(stack_id))) &&
           (merger->processes = array_new(from->processes.count, sizeof(process_id))) &&
           (merger->threads = array_new(from->threads.count, sizeof(thread_id))) &&
           (merger->labels = array_new(from->labels.count, sizeof(label_id))) &&
           (merger->events = events_pair(merger->into, from));
}

static string_id merge_string(struct merger *merger, string_id id)
{
    const struct copy_filter *filter = merger->merged->filter;
    if (id && !merger->strings[id])
        merger->strings[id] =
            profile_intern_string(merger->into, filter ? filter->text(filter->context, id)
                                                       : profile_text(merger->from, id));
    return merger->strings[id];
}

static module_id merge_module(struct merger *merger, module_id id)
{
    if (id && !merger->modules[id]) {
        struct module module = merger->from->modules.items[id];
        module.path = merge_string(merger, module.path);
        module.build_id =
            profile_intern_string(merger->into, profile_text(merger->from, module.build_id));
        module.problem = merge_string(merger, module.problem);
        merger->modules[id] = profile_intern_module(merger->into, module);
    }
    return merger->modules[id];
}

static function_id merge_function(struct merger *merger, function_id id)
{
    if (id && !merger->functions[id]) {
        struct function function = merger->from->functions.items[id];
        function.linkage_name = merge_string(merger, function.linkage_name);
        function.full_name = merge_string(merger, function.full_name);
        function.name = merge_string(merger, function.name);
        function.file = merge_string(merger, function.file);
        function.module = merge_module(merger, function.module);
        merger->functions[id] = profile_intern_function(merger->into, function);
    }
    return merger->functions[id];
}

static bool is_dropped(const struct merger *merger, size_t row)
{
    return merger->dropped && merger->dropped[row];
}

static void mark_sampled(struct merger *merger)
{
    const struct samples *samples = &merger->from->samples;
    for (size_t i = 0; i < samples->rows; i++) {
        if (is_dropped(merger, i))
            continue;
        merger->stacks[samples->stack[i]] = NEEDED;
        merger->labels[samples_labels(samples, i)] = NEEDED;
    }
}

/* Stacks, frames and labels point at smaller ids, so one pass downwards finds all that the marked
 * ones reach. */
static void mark_needed(struct merger *merger)
{
    const struct profile *from = merger->from;
    for (size_t id = from->labels.count - 1; id; id--)
        if (merger->labels[id])
            merger->labels[from->labels.items[id].next] = NEEDED;
    for (size_t id = from->stacks.count - 1; id; id--) {
        const struct stack_node *node = &from->stacks.items[id];
        if (!merger->stacks[id])
            continue;
        merger->stacks[node->caller] = NEEDED;
        merger->locations[node->location] = NEEDED;
        merger->frames[from->locations.items[node->location].frame] = NEEDED;
    }
    for (size_t id = from->frames.count - 1; id; id--)
        if (merger->frames[id])
            merger->frames[from->frames.items[id].outer] = NEEDED;
    merger->stacks[0] = merger->locations[0] = merger->frames[0] = merger->labels[0] = 0;
}

static void merge_frames(struct merger *merger)
{
    for (size_t id = 1; id < merger->from->frames.count; id++) {
        if (!merger->frames[id])
            continue;
        struct frame frame = merger->from->frames.items[id];
        frame.function = merge_function(merger, frame.function);
        frame.file = merge_string(merger, frame.file);
        frame.outer = merger->frames[frame.outer];
        merger->frames[id] = profile_intern_frame(merger->into, frame);
    }
}

static void merge_locations(struct merger *merger)
{
    for (size_t id = 1; id < merger->from->locations.count; id++) {
        if (!merger->locations[id])
            continue;
        struct location location = merger->from->locations.items[id];
        if (merger->merged->filter)
            merger->merged->filter->location(&location);
        location.module = merge_module(merger, location.module);
        location.frame = merger->frames[location.frame];
        merger->locations[id] = profile_intern_named_location(merger->into, location);
    }
}

/* Those that are marked, with all that they reach. */
static void merge_stacks(struct merger *merger)
{
    mark_needed(merger);
    merge_frames(merger);
    merge_locations(merger);
    for (size_t id = 1; id < merger->from->stacks.count; id++) {
        const struct stack_node *node = &merger->from->stacks.items[id];
        if (merger->stacks[id])
            merger->stacks[id] = profile_intern_stack(merger->into, merger->stacks[node->caller],
                                                      merger->locations[node->location]);
    }
}

static void merge_labels(struct merger *merger)
{
    const struct copy_filter *filter = merger->merged->filter;
    for (size_t id = 1; id < merger->from->labels.count; id++) {
        if (!merger->labels[id])
            continue;
        struct sample_label label = merger->from->labels.items[id];
        label.next = merger->labels[id] = merger->labels[label.next];
        if (filter && !filter->keeps_label(filter->context, &label))
            continue;
        label.key = merge_string(merger, label.key);
        label.text = merge_string(merger, label.text);
        merger->labels[id] = profile_intern_label(merger->into, label);
    }
}

static process_id find_or_add_process(struct merger *merger, struct process process)
{
    struct hash_probe probe = hash_probe(&merger->merged->processes, hash_process(&process));
    while (hash_probe_next(&probe)) {
        struct process *known = &merger->into->processes.items[probe.id];
        if (known->pid == process.pid && known->name == process.name &&
            known->start_ns == process.start_ns) {
            known->end_ns = MAX(known->end_ns, process.end_ns);
            return probe.id;
        }
    }
    return profile_add_process(merger->into, process);
}

static process_id merge_process(struct merger *merger, process_id id)
{
    if (id && !merger->processes[id]) {
        struct process process = merger->from->processes.items[id];
        const struct copy_filter *filter = merger->merged->filter;
        process.command_line =
            filter ? profile_intern_string(merger->into,
                                           filter->command_line(filter->context, &process))
                   : merge_string(merger, process.command_line);
        process.name = merge_string(merger, process.name);
        process.program = merge_module(merger, process.program);
        shift_known(&process.start_ns, merger->shift_ns);
        shift_known(&process.end_ns, merger->shift_ns);
        merger->processes[id] = find_or_add_process(merger, process);
    }
    return merger->processes[id];
}

static thread_id find_or_add_thread(struct merger *merger, struct thread thread)
{
    struct hash_probe probe = hash_probe(&merger->merged->threads, hash_thread(&thread));
    while (hash_probe_next(&probe)) {
        struct thread *known = &merger->into->threads.items[probe.id];
        if (known->tid == thread.tid && known->process == thread.process &&
            known->name == thread.name && known->start_ns == thread.start_ns) {
            known->end_ns = MAX(known->end_ns, thread.end_ns);
            stack_use_join(&known->stack, thread.stack);
            return probe.id;
        }
    }
    return profile_add_thread(merger->into, thread);
}

static thread_id merge_thread(struct merger *merger, thread_id id)
{
    if (id && !merger->threads[id]) {
        struct thread thread = merger->from->threads.items[id];
        thread.process = merge_process(merger, thread.process);
        thread.name = merge_string(merger, thread.name);
        shift_known(&thread.start_ns, merger->shift_ns);
        shift_known(&thread.end_ns, merger->shift_ns);
        merger->threads[id] = find_or_add_thread(merger, thread);
    }
    return merger->threads[id];
}

/* A thread is judged by its merged row, which is the one that a selection will see. */
static bool mark_dropped(struct merger *merger)
{
    const struct merged *merged = merger->merged;
    const struct samples *samples = &merger->from->samples;
    const struct heap_events heap = heap_events_find(merger->from);
    AUTO_FREE bool *is_wanted = array_new(merger->from->threads.count, sizeof(bool));
    AUTO_FREE bool *has_sample = array_new(merger->from->events.count, sizeof(bool));
    if (!is_wanted || !has_sample || !(merger->dropped = array_new(samples->rows, sizeof(bool))))
        return false;
    for (size_t i = 0; i < samples->rows; i++) {
        thread_id thread = samples->thread[i];
        if (!merger->threads[thread])
            is_wanted[thread] =
                merged->wants_thread(merger->into, merge_thread(merger, thread), merged->context);
        merger->dropped[i] = !is_wanted[thread] && has_sample[samples->event[i]] &&
                             !heap_row_is_change(&heap, samples, i);
        has_sample[samples->event[i]] = true;
    }
    return true;
}

static void merge_event(struct merger *merger, size_t id)
{
    struct profile *into = merger->into;
    const struct event *event = &merger->from->events.items[id];
    struct event key = {merge_string(merger, event->name), merge_string(merger, event->unit)};
    if (merger->events[id] == NO_EVENT)
        merger->events[id] = profile_intern_event(into, key);
    if (into->failure)
        return;
    profile_rescale_event(into, merger->events[id], event->scale);
    struct event *merged = &into->events.items[merger->events[id]];
    int64_t factor = (int64_t)(merged->scale / event->scale);
    merged->counted = add_saturating(merged->counted, multiply_saturating(event->counted, factor));
    if (!merged->period)
        merged->period = multiply_saturating(event->period, factor);
}

/* The first profile that has samples decides which are shown. */
static void merge_events(struct merger *merger)
{
    struct profile *into = merger->into;
    const struct profile *from = merger->from;
    bool decides = !into->events.count || (!into->samples.rows && from->samples.rows);
    for (size_t id = 0; decides && id < into->events.count; id++)
        into->events.items[id].shown = false;
    for (size_t id = 0; id < from->events.count && !into->failure; id++)
        merge_event(merger, id);
    for (size_t id = 0; id < from->events.count && !into->failure; id++) {
        struct event *merged = &into->events.items[merger->events[id]];
        merged->shown |= decides && from->events.items[id].shown;
        if (merged->name != merge_string(merger, from->events.items[id].name))
            events_generalize_name(into, merger->events[id]);
    }
}

static void merge_samples(struct merger *merger)
{
    struct profile *into = merger->into;
    for (size_t i = 0; i < merger->from->samples.rows && !into->failure; i++) {
        if (is_dropped(merger, i))
            continue;
        struct sample sample = samples_get(&merger->from->samples, i);
        uint64_t scale = merger->from->events.items[sample.event].scale;
        sample.event = merger->events[sample.event];
        if (into->events.items[sample.event].scale != scale)
            sample.weight = multiply_saturating(
                sample.weight, (int64_t)(into->events.items[sample.event].scale / scale));
        sample.time_ns = add_saturating(sample.time_ns, merger->shift_ns);
        sample.thread = merge_thread(merger, sample.thread);
        sample.stack = merger->stacks[sample.stack];
        sample.labels = merger->labels[sample.labels];
        profile_add_sample(into, &sample);
    }
}

static void merge_losses(struct merger *merger)
{
    const struct profile *from = merger->from;
    for (size_t i = 0; i < from->losses.count; i++) {
        struct loss loss = from->losses.items[i];
        loss.time_ns = add_saturating(loss.time_ns, merger->shift_ns);
        profile_add_loss(merger->into, loss);
    }
}

/* The later one wins, but no host may be named for another's processes. */
static void merge_properties(struct profile *into, const struct profile *from, size_t count)
{
    const char *host = profile_property(into, PROPERTY_FACT, FACT_HOST),
               *other = profile_property(from, PROPERTY_FACT, FACT_HOST);
    bool hosts_differ = count && host && other && !text_equal(host, other);
    for (size_t i = 0; i < count; i++) {
        const struct property *property = &from->properties.items[i];
        if (property->kind != PROPERTY_CONTAINER)
            profile_set_property(into, property->kind, profile_text(from, property->key),
                                 profile_text(from, property->value));
    }
    if (hosts_differ)
        profile_set_property(into, PROPERTY_FACT, FACT_HOST, SEVERAL_HOSTS);
}

/* Only those of the processes that have been taken. */
static void merge_containers(struct merger *merger)
{
    const struct profile *from = merger->from;
    for (size_t i = 0; i < from->properties.count; i++) {
        const struct property *property = &from->properties.items[i];
        process_id process = merger->processes[property_process(from, property)];
        if (process)
            profile_set_container(merger->into, process, profile_text(from, property->value));
    }
}

static bool merge(struct merged *merged, const struct profile *from, struct error *err)
{
    struct profile *into = merged->profile;
    int64_t wall_start_ns = into->wall_start_ns;
    SCOPED(merger) merger = {into, from, align_times(into, &merged->headroom_ns, from),
                             .merged = merged};
    if (into->wall_start_ns != wall_start_ns) /* so the tasks' starts have changed */
        forget_tasks(merged);
    if (!index_new_tasks(merged) || !merger_prepare(&merger) ||
        (merged->wants_thread
             ? !mark_dropped(&merger)
             : !samples_reserve(&into->samples, into->samples.rows + from->samples.rows)))
        return fail_memory(err);
    if (into->arch == ARCH_UNKNOWN)
        into->arch = from->arch;
    mark_sampled(&merger);
    merge_stacks(&merger);
    merge_labels(&merger);
    merge_events(&merger);
    merge_samples(&merger);
    for (thread_id id = 1; id < from->threads.count; id++)
        if (thread_is_reported_unsampled(from, id))
            merge_thread(&merger, id);
    merge_losses(&merger);
    merge_containers(&merger);
    merge_properties(into, from, merged->filter ? 0 : from->properties.count);
    into->is_narrowed |= from->is_narrowed;
    return profile_check(into, err);
}

void merged_fini(struct merged *merged)
{
    forget_tasks(merged);
    profile_free(merged->profile);
    buffer_fini(&merged->first_input);
}

bool merged_check_input(struct merged *merged, const struct profile *part, const char *input,
                        struct error *err)
{
    const struct profile *whole = merged->profile;
    if (!part->samples.rows)
        return true;
    if (!merged->first_input.size)
        buffer_put_text(&merged->first_input, input);
    const char *first = buffer_text(&merged->first_input);
    if (merged->first_input.failed)
        return fail_memory(err);
    if (!whole || text_equal(first, input))
        return true;
    AUTO_FREE event_id *pairs = events_pair(whole, part);
    if (!pairs)
        return fail_memory(err);
    for (size_t id = 0; id < part->events.count; id++)
        if (pairs[id] != NO_EVENT && whole->events.items[pairs[id]].shown)
            return true;
    return events_refuse(whole, first, part, input,
                         "which cannot be added; read them one at a time, or choose with --event",
                         err);
}

bool merged_take(struct merged *merged, struct profile *part, struct error *err)
{
    AUTO(profile) *taken = part;
    if (merged->profile)
        return merge(merged, taken, err);
    merged->profile = TAKE(taken);
    return true;
}

struct profile *merged_profile(struct merged *merged)
{
    if (merged->headroom_ns) {
        shift_times(merged->profile, -merged->headroom_ns);
        merged->headroom_ns = 0;
        forget_tasks(merged);
    }
    return merged->profile;
}

struct profile *profile_copy(const struct profile *profile, struct error *err)
{
    return profile_copy_through(profile, NULL, err);
}

struct profile *profile_copy_through(const struct profile *profile,
                                     const struct copy_filter *filter, struct error *err)
{
    SCOPED(merged) copy = {profile_new(err), .filter = filter};
    if (copy.profile)
        profile_copy_heap_sizes(copy.profile, profile);
    return copy.profile && merge(&copy, profile, err) ? TAKE(copy.profile) : NULL;
}

bool profile_copy_stacks(struct profile *into, const struct profile *from, stack_id *stacks,
                         size_t count)
{
    struct merged plain = {0};
    SCOPED(merger) merger = {into, from, .merged = &plain};
    if (!merger_prepare(&merger)) {
        into->failure = PROFILE_NO_MEMORY;
        return false;
    }
    for (size_t i = 0; i < count; i++)
        merger.stacks[stacks[i]] = NEEDED;
    merge_stacks(&merger);
    for (size_t i = 0; i < count; i++)
        stacks[i] = merger.stacks[stacks[i]];
    return !into->failure;
}

void profile_copy_heap_sizes(struct profile *copy, const struct profile *original)
{
    for (size_t i = 0; i < original->heap_sizes.count; i++)
        if (!vector_push(&copy->heap_sizes, original->heap_sizes.items[i]))
            copy->failure = PROFILE_NO_MEMORY;
}

struct profile *profile_new_interval(const struct profile *profile, size_t properties,
                                     struct error *err)
{
    AUTO(profile) *next = profile_new(err);
    if (!next)
        return NULL;
    next->arch = profile->arch;
    next->has_times = profile->has_times;
    for (size_t id = 0; id < profile->events.count; id++) {
        struct event event = profile->events.items[id];
        event.name = profile_intern_string(next, profile_text(profile, event.name));
        event.unit = profile_intern_string(next, profile_text(profile, event.unit));
        event.counted = 0;
        profile_intern_event(next, event);
    }
    merge_properties(next, profile, properties);
    return profile_check(next, err) ? TAKE(next) : NULL;
}

#include "query/filter/select.h"

#include "base/numbers.h"
#include "base/task.h"
#include "base/text.h"
#include "os/kernel_tasks.h"
#include "profile/events.h"
#include "profile/heap_events.h"
#include "profile/latency.h"
#include "query/filter/heap_history.h"
#include "query/filter/hide_frames.h"
#include "query/filter/idle.h"
#include "query/filter/label_filter.h"
#include "query/filter/pattern.h"
#include "query/filter/time_range.h"
#include "query/stacks.h"

/* A selection in terms of one profile's ids. An array that is NULL was not asked for. */
struct filter {
    struct profile *profile;
    const struct monitor *monitor;
    bool *events, *processes, *threads;
    bool *focused, *ignored; /* by stack */
    bool *hidden;            /* by function */
    struct idleness idleness;
    struct label_filter labels;
    event_id spans;
    bool no_idle, wants_spans;
    bool has_range;
    struct time_range range;
    struct heap_events heap;
    bool explained; /* a warning has said why nothing is left */
};

static void filter_fini(struct filter *filter)
{
    free(filter->events);
    free(filter->processes);
    free(filter->threads);
    free(filter->focused);
    free(filter->ignored);
    free(filter->hidden);
    idleness_fini(&filter->idleness);
    label_filter_fini(&filter->labels);
}

typedef bool row_test(const struct profile *profile, size_t id, const char *word,
                      enum pattern_rule rule);

static bool is_id(const char *word, int32_t id)
{
    return id && text_is_number(word) && strtoll(word, NULL, 10) == id;
}

static bool is_event(const struct profile *profile, size_t id, const char *word,
                     enum pattern_rule rule)
{
    return pattern_matches(word, rule, profile_text(profile, profile->events.items[id].name));
}

/* The kernel cuts a process's name short, so that of its program counts too. */
static bool is_process(const struct profile *profile, size_t id, const char *word,
                       enum pattern_rule rule)
{
    const struct process *process = &profile->processes.items[id];
    const char *name = profile_text(profile, process->name);
    const char *program = profile_module_name(profile, process->program);
    const char *line = profile_text(profile, process->command_line);
    return id && (is_id(word, process->pid) || pattern_matches(word, rule, name) ||
                  (command_line_is_title(line, name) && pattern_matches(word, rule, line)) ||
                  (*name && text_starts_with(program, name) && strlen(name) == TASK_NAME_BYTES &&
                   pattern_matches(word, rule, program)));
}

static bool is_thread(const struct profile *profile, size_t id, const char *word,
                      enum pattern_rule rule)
{
    const struct thread *thread = &profile->threads.items[id];
    return id && (is_id(word, thread->tid) ||
                  pattern_matches(word, rule, profile_text(profile, thread->name)));
}

/* False if the word matches no row. */
static bool mark_rows(const struct profile *profile, const char *word, row_test *test, bool *marks,
                      size_t count)
{
    bool any = false;
    for (enum pattern_rule rule = 0; rule < PATTERN_RULE_COUNT && !any; rule++)
        for (size_t id = 0; id < count; id++)
            if (test(profile, id, word, rule))
                any = marks[id] = true;
    return any;
}

static bool may_match(const struct profile *profile, size_t id, struct word_list list,
                      row_test *test)
{
    for (size_t i = 0; i < list.count; i++)
        for (enum pattern_rule rule = 0; rule < PATTERN_RULE_COUNT; rule++)
            if (test(profile, id, list.words[i], rule))
                return true;
    return !list.count;
}

bool tasks_may_match(const struct profile *profile, thread_id thread, struct word_list processes,
                     struct word_list threads)
{
    return may_match(profile, profile->threads.items[thread].process, processes, is_process) &&
           may_match(profile, thread, threads, is_thread);
}

/* "cpu-clock" finds "cpu-clock:u", unless the profile has several spellings of it. */
static bool mark_only_spelling(const struct profile *profile, const char *word, bool *marks)
{
    size_t found = 0, count = 0;
    for (size_t id = 0; id < profile->events.count; id++) {
        SCOPED(buffer) measure = {0};
        event_name_measure(profile_text(profile, profile->events.items[id].name), &measure);
        if (text_equal(buffer_text(&measure), word)) {
            found = id;
            count++;
        }
    }
    marks[found] |= count == 1;
    return count == 1;
}

static bool mark_events(const struct profile *profile, const char *word, bool *marks)
{
    return mark_rows(profile, word, is_event, marks, profile->events.count) ||
           mark_only_spelling(profile, word, marks);
}

bool profile_has_event(const struct profile *profile, const char *pattern)
{
    AUTO_FREE bool *marks = array_new(profile->events.count, sizeof *marks);
    return marks && mark_events(profile, pattern, marks);
}

/* The option of `cairn record` that adds the event, or NULL. */
static const char *option_recording(const char *event)
{
    for (enum heap_event kind = 0; kind < HEAP_EVENT_COUNT; kind++)
        if (text_equal(event, heap_event_name(kind)))
            return "--heap";
    return text_equal(event, EVENT_WAITING) ? "--wall"
           : text_equal(event, EVENT_SPANS) ? "--span FUNCTION"
                                            : NULL;
}

static bool refuse_event(const struct profile *profile, const char *word, struct error *err)
{
    if (option_recording(word))
        return fail(err, "the profile has no event '%s'; record with %s", word,
                    option_recording(word));
    SCOPED(buffer) names = {0};
    for (size_t id = 0; id < profile->events.count; id++)
        buffer_printf(&names, "%s%s", id ? ", " : "",
                      profile_text(profile, profile->events.items[id].name));
    return fail(err, "--event: the profile has no event '%s'; use one of %s", word,
                buffer_text(&names));
}

static bool check_units(const struct profile *profile, const bool *chosen, struct error *err)
{
    const struct event *first = NULL;
    for (size_t id = 0; id < profile->events.count; id++) {
        const struct event *event = &profile->events.items[id];
        if (!chosen[id])
            continue;
        first = first ? first : event;
        if (event->unit != first->unit)
            return fail(err, "--event: %s (%s) and %s (%s) cannot be added; choose one unit",
                        profile_text(profile, first->name), profile_text(profile, first->unit),
                        profile_text(profile, event->name), profile_text(profile, event->unit));
    }
    return true;
}

static bool choose_events(struct filter *filter, struct word_list list, struct error *err)
{
    const struct profile *profile = filter->profile;
    if (!list.count)
        return true;
    if (!(filter->events = array_new(profile->events.count, sizeof(bool))))
        return fail_memory(err);
    for (size_t i = 0; i < list.count; i++)
        if (!mark_events(profile, list.words[i], filter->events))
            return refuse_event(profile, list.words[i], err);
    return check_units(profile, filter->events, err);
}

static bool choose_tasks(struct filter *filter, struct word_list list, bool threads,
                         struct error *err)
{
    const struct profile *profile = filter->profile;
    const char *kind = threads ? "thread" : "process";
    size_t count = threads ? profile->threads.count : profile->processes.count;
    bool **marks = threads ? &filter->threads : &filter->processes;
    if (list.count && !(*marks = array_new(count, sizeof(bool))))
        return fail_memory(err);
    for (size_t i = 0; i < list.count; i++) {
        if (mark_rows(profile, list.words[i], threads ? is_thread : is_process, *marks, count))
            continue;
        monitor_warn(filter->monitor,
                     "--%s: no %s matches '%s'; `cairn report --by %s` lists those there are", kind,
                     kind, list.words[i], kind);
        filter->explained = true;
    }
    return true;
}

static bool warn_of_no_function(const struct filter *filter, const char *option,
                                const char *pattern, struct error *err)
{
    SCOPED(buffer) near = {0};
    if (!pattern_suggest_functions(filter->profile, pattern, &near, err))
        return false;
    if (near.size)
        monitor_warn(filter->monitor, "--%s: no function matches '%s'; did you mean %s?", option,
                     pattern, buffer_text(&near));
    else
        monitor_warn(
            filter->monitor,
            "--%s: no function matches '%s'; give a whole name, or a glob such as '*part*'", option,
            pattern);
    return true;
}

static bool choose_functions(struct filter *filter, const char *option, struct word_list list,
                             bool **marks, struct error *err)
{
    if (list.count && !(*marks = array_new(filter->profile->functions.count, sizeof(bool))))
        return fail_memory(err);
    SCOPED(function_list) matches = {0};
    for (size_t i = 0; i < list.count; i++) {
        if (!pattern_find_functions(filter->profile, list.words[i], &matches, err))
            return false;
        for (size_t j = 0; j < matches.ids.count; j++)
            (*marks)[matches.ids.items[j]] = true;
        if (matches.ids.count)
            continue;
        if (!warn_of_no_function(filter, option, list.words[i], err))
            return false;
        filter->explained |= text_equal(option, "focus");
    }
    return true;
}

static bool choose_stacks(struct filter *filter, const char *option, struct word_list list,
                          bool **marks, struct error *err)
{
    AUTO_FREE bool *functions = NULL;
    if (!choose_functions(filter, option, list, &functions, err))
        return false;
    return !functions || (*marks = stacks_holding(filter->profile, functions)) || fail_memory(err);
}

static bool choose_range(struct filter *filter, const struct selection *selection,
                         struct error *err)
{
    filter->has_range = selection->from || selection->to;
    if (selection->range.is_set)
        filter->range = time_range_from_wall(filter->profile, selection->range);
    else if (!time_range_parse(filter->profile, selection->from, selection->to, &filter->range,
                               err))
        return false;
    if (filter->has_range && !filter->profile->has_times && filter->profile->samples.rows)
        return fail(err, "%s: this profile's samples have no times; leave the option out",
                    selection->from ? "--from" : "--to");
    return !selection->from || !selection->to || filter->range.from_ns < filter->range.to_ns ||
           fail_usage(err, "--from %s is not before --to %s; give the earlier time first",
                      selection->from, selection->to);
}

static bool passes(const struct filter *filter, struct samples *samples, size_t row)
{
    thread_id thread = samples->thread[row];
    return (!filter->events || filter->events[samples->event[row]]) &&
           (!filter->threads || filter->threads[thread]) &&
           label_filter_keeps(&filter->labels, row) &&
           !idleness_covers(&filter->idleness, samples, row) &&
           (!filter->processes ||
            filter->processes[profile_sample_process(filter->profile, row)]) &&
           (!filter->focused || filter->focused[samples->stack[row]]) &&
           (!filter->ignored || !filter->ignored[samples->stack[row]]);
}

static bool in_range(const struct filter *filter, int64_t time_ns)
{
    return time_ns >= filter->range.from_ns && time_ns < filter->range.to_ns;
}

/* Cuts a wait down to its part in the range, and its weight in proportion. False if none is. */
static bool clip(const struct filter *filter, struct samples *samples, size_t row)
{
    int64_t duration_ns = samples_duration_ns(samples, row);
    if (duration_ns <= 0 || samples->event[row] == filter->spans ||
        heap_row_is_change(&filter->heap, samples, row))
        return in_range(filter, samples->time_ns[row]);
    int64_t start_ns = MAX(samples->time_ns[row], filter->range.from_ns);
    int64_t end_ns = MIN(add_saturating(samples->time_ns[row], duration_ns), filter->range.to_ns);
    if (start_ns >= end_ns)
        return false;
    samples->time_ns[row] = start_ns;
    samples->duration_ns[row] = end_ns - start_ns;
    samples->weight[row] = prorate(samples->weight[row], end_ns - start_ns, duration_ns);
    return true;
}

static void keep_rows(const struct filter *filter,
                      bool (*keeps)(const struct filter *, struct samples *, size_t row))
{
    struct samples *samples = &filter->profile->samples;
    size_t kept = 0;
    for (size_t row = 0; row < samples->rows; row++)
        if (keeps(filter, samples, row))
            samples_copy_row(samples, kept++, row);
    samples->rows = kept;
}

static void drop_losses(const struct filter *filter)
{
    struct profile *profile = filter->profile;
    size_t kept = 0;
    for (size_t i = 0; i < profile->losses.count; i++)
        if (in_range(filter, profile->losses.items[i].time_ns))
            profile->losses.items[kept++] = profile->losses.items[i];
    profile->losses.count = kept;
}

static bool shows_any(const struct filter *filter)
{
    const struct profile *profile = filter->profile;
    for (size_t row = 0; row < profile->samples.rows; row++)
        if (filter->wants_spans || profile_shows_sample(profile, row))
            return true;
    return false;
}

static void explain_if_empty(const struct filter *filter)
{
    const struct profile *profile = filter->profile;
    if (shows_any(filter) || filter->explained || filter->labels.matches_nothing)
        return;
    if (filter->has_range)
        monitor_warn(filter->monitor, "no sample matches the selection; the recording lasts %s",
                     time_extent_of(profile).text);
    else
        monitor_warn(filter->monitor, "no sample matches the selection; widen it");
}

/* False when memory runs out. */
static bool narrow(struct filter *filter)
{
    struct profile *profile = filter->profile;
    bool drops_part = filter->processes || filter->threads || filter->focused || filter->ignored ||
                      filter->has_range || filter->no_idle || filter->labels.sets ||
                      filter->labels.slower_than_ns;
    profile->is_narrowed |= drops_part;
    if (!drops_part && !filter->events)
        return true;
    for (size_t id = 0; id < profile->events.count; id++) {
        struct event *event = &profile->events.items[id];
        event->shown = filter->events ? filter->events[id] : event->shown;
        event->counted = drops_part ? 0 : event->counted; /* the kernel counted the whole */
    }
    if (filter->has_range) {
        keep_rows(filter, clip);
        drop_losses(filter);
    }
    if (filter->no_idle && !idleness_init(&filter->idleness, profile))
        return false;
    keep_rows(filter, passes);
    explain_if_empty(filter);
    return true;
}

/* The peak is that of the chosen processes. The rest of the selection picks from what they held. */
static bool resolve_heap(struct filter *filter, const struct selection *selection,
                         struct error *err)
{
    struct profile *profile = filter->profile;
    filter->heap = heap_events_find(profile);
    event_id allocations = filter->heap.ids[ALLOC_SPACE];
    for (size_t id = 0;
         selection->shows_heap && allocations != NO_EVENT && id < profile->events.count; id++)
        profile->events.items[id].shown = id == allocations;
    const struct heap_query query = {filter->range, filter->processes,
                                     selection->keeps_heap_history};
    return heap_history_resolve(profile, &query) || fail_memory(err);
}

enum detail selection_detail(const struct selection *selection, enum detail detail)
{
    if (detail == DETAIL_SAMPLES || selection->slower_than_ns)
        return DETAIL_SAMPLES;
    if (selection->threads.count || selection->no_idle)
        return detail | DETAIL_THREADS;
    if (selection->processes.count)
        return detail | DETAIL_PROCESSES;
    return selection->focus.count || selection->ignore.count ? detail | DETAIL_SUMS : detail;
}

bool profile_select(struct profile *profile, const struct selection *selection,
                    const struct monitor *monitor, struct error *err)
{
    SCOPED(filter) filter = {.profile = profile,
                             .monitor = monitor,
                             .spans = profile_find_event(profile, EVENT_SPANS),
                             .no_idle = selection->no_idle,
                             .wants_spans = selection->wants_spans};
    if (!choose_range(&filter, selection, err) || !choose_events(&filter, selection->events, err) ||
        !choose_tasks(&filter, selection->processes, false, err) ||
        !resolve_heap(&filter, selection, err) ||
        !choose_tasks(&filter, selection->threads, true, err) ||
        !choose_stacks(&filter, "focus", selection->focus, &filter.focused, err) ||
        !choose_stacks(&filter, "ignore", selection->ignore, &filter.ignored, err) ||
        !choose_functions(&filter, "hide", selection->hide, &filter.hidden, err) ||
        !label_filter_init(&filter.labels, profile, selection, monitor, err) ||
        !monitor_step(monitor, "selecting", 0, 0, err))
        return false;
    if (!narrow(&filter))
        return fail_memory(err);
    struct pruning pruning = {filter.hidden, selection->no_inline, selection->no_kernel,
                              selection->no_native, !selection->interpreter_frames};
    return profile_prune(profile, &pruning, err) &&
           (!filter.events || profile_finalize(profile, err));
}

bool profile_select_beside(struct profile *profile, const struct selection *selection,
                           struct samples *all_rows, const struct monitor *monitor,
                           struct error *err)
{
    for (size_t row = 0; row < profile->samples.rows; row++) {
        struct sample sample = samples_get(&profile->samples, row);
        if (!samples_push(all_rows, &sample))
            return fail_memory(err);
    }
    const struct selection of_frames = {.hide = selection->hide,
                                        .no_inline = selection->no_inline,
                                        .no_kernel = selection->no_kernel,
                                        .no_native = selection->no_native,
                                        .interpreter_frames = selection->interpreter_frames};
    if (!profile_select(profile, selection, monitor, err))
        return false;
    struct samples chosen = profile->samples;
    profile->samples = *all_rows;
    bool ok = profile_select(profile, &of_frames, NULL, err);
    *all_rows = profile->samples;
    profile->samples = chosen;
    return ok;
}

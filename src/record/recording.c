#include "record/recording.h"

#include <string.h>

#include "base/map.h"
#include "os/clock.h"
#include "profile/heap_events.h"
#include "profile/latency.h"
#include "profile/merge.h"
#include "record/recording_store.h"
#include "store/interval_dir.h"

/* Samples reach the pipeline a little late, and must still be on disk within a second. */
#define STORE_INTERVAL_NS (700 * NS_PER_MS)
#define OBSERVE_INTERVAL_NS (200 * NS_PER_MS)
/*
 * All intervals share one offset between the wall clock and the monotonic one, so that merging
 * finds a process again by its start. NTP slews both alike, so the offset changes only when the
 * clock is set or the machine sleeps.
 */
#define SMALLEST_CLOCK_STEP_NS (50 * NS_PER_MS)

struct recording {
    struct recording_options options;
    struct stop *own_stop;
    struct profile *profile;
    struct pipeline *pipeline;
    struct recording_store store;

    bool started;
    int64_t start_ns, next_store_ns, next_observe_ns;
    int64_t wall_offset_ns; /* the wall clock less the monotonic one */
    size_t lasting_properties;
    struct map warned; /* by the hash of a note's topic */
    struct recording_totals totals;
    void (*carry_over)(void *context, struct profile *next);
    void *carry_context;

    /* Of the present interval. */
    int64_t origin_ns, rotation_ns;
    struct recording_totals interval;
    size_t counted_rows, counted_losses;
};

struct recording *recording_new(const struct recording_options *options, struct error *err)
{
    AUTO(recording) *recording = calloc(1, sizeof *recording);
    if (!recording)
        return as_null(fail_memory(err));
    recording->options = *options;
    if (!options->stop)
        recording->options.stop = recording->own_stop = stop_new(err);
    if (!recording->options.stop || !(recording->profile = profile_new(err)) ||
        !recording_store_init(&recording->store, &recording->options, recording->profile, err))
        return NULL;
    return TAKE(recording);
}

void recording_free(struct recording *recording)
{
    if (!recording)
        return;
    pipeline_free(recording->pipeline);
    recording_store_fini(&recording->store);
    profile_free(recording->profile);
    stop_free(recording->own_stop);
    map_fini(&recording->warned);
    free(recording);
}

struct pipeline *recording_open_pipeline(struct recording *recording, enum arch arch, bool live,
                                         struct error *err)
{
    const struct pipeline_options options = {.live = live,
                                             .continuous = recording->options.every_ns > 0,
                                             .symbols_only = recording->options.symbols_only,
                                             .stores_checksums = !recording->options.every_ns,
                                             .search = recording->options.search,
                                             .monitor = recording->options.monitor};
    recording->profile->arch = arch;
    recording->profile->has_times = true;
    recording->pipeline = pipeline_new(recording->profile, &options, err);
    return recording->pipeline;
}

static void add_new_to(struct recording_totals *totals, const struct recording *recording)
{
    const struct profile *profile = recording->profile;
    const struct samples *samples = &profile->samples;
    event_id wakeups = profile_find_event(profile, EVENT_WAKEUPS);
    event_id spans = profile_find_event(profile, EVENT_SPANS);
    const struct heap_events heap = heap_events_find(profile);
    for (size_t row = recording->counted_rows; row < samples->rows; row++) {
        if (samples->event[row] == heap.ids[ALLOC_SPACE])
            totals->heap_bytes = add_saturating(totals->heap_bytes, samples->weight[row]);
        if (samples->event[row] == wakeups || samples->event[row] == spans ||
            heap_event_of(&heap, samples->event[row]) != HEAP_EVENT_COUNT)
            continue;
        walk_counts_add(&totals->walks, samples->status[row].end, samples->status[row].guessed,
                        samples->count[row]);
        state_times_add(&totals->times, profile, samples->event[row], samples->status[row].state,
                        samples->weight[row]);
        if (samples->event[row] == 0)
            totals->weight = add_saturating(totals->weight, samples->weight[row]);
        if (samples->event[row] == 0 && !samples->count[row])
            totals->not_sampled_weight += samples->weight[row];
    }
    for (size_t i = recording->counted_losses; i < profile->losses.count; i++) {
        totals->losses.lost += profile->losses.items[i].count;
        totals->losses.throttled_ns += profile->losses.items[i].duration_ns;
    }
}

/* A sample that the kernel was still writing at the end of its interval arrives in the next one,
 * and gets the time 0 there. */
static void clamp_late_samples(struct recording *recording)
{
    struct samples *samples = &recording->profile->samples;
    for (size_t row = recording->counted_rows; row < samples->rows; row++)
        if (samples->time_ns[row] < 0 && samples->status[row].state == STATE_RUNNING)
            samples->time_ns[row] = 0;
}

static void count_new(struct recording *recording)
{
    clamp_late_samples(recording);
    add_new_to(&recording->totals, recording);
    add_new_to(&recording->interval, recording);
    recording->counted_rows = recording->profile->samples.rows;
    recording->counted_losses = recording->profile->losses.count;
}

static void set_duration(struct recording *recording, int64_t now_ns)
{
    int64_t end_ns = MIN(now_ns, recording_deadline_ns(recording));
    recording->totals.duration_ns = end_ns - recording->start_ns;
    recording->profile->duration_ns = end_ns - recording->origin_ns;
}

static void count_files(struct recording *recording)
{
    recording->totals.file_bytes = recording_store_bytes(&recording->store);
    recording->totals.files = recording->store.files;
}

static bool symbolize_and_store(struct recording *recording, struct error *err)
{
    count_new(recording);
    if (!pipeline_symbolize(recording->pipeline, SYMBOLIZE_FUNCTIONS, err) ||
        !recording_store_append(&recording->store, err))
        return false;
    recording->counted_rows = recording->profile->samples.rows;
    count_files(recording);
    return true;
}

/* Being preempted between the readings must not look like a step of the clock. */
static int64_t measure_wall_offset_ns(void)
{
    for (;;) {
        int64_t before_ns = clock_monotonic_ns(), wall_ns = clock_wall_ns();
        if (clock_monotonic_ns() - before_ns < SMALLEST_CLOCK_STEP_NS / 10)
            return wall_ns - before_ns;
    }
}

static void begin_interval(struct recording *recording, int64_t origin_ns)
{
    int64_t every_ns = recording->options.every_ns;
    recording->origin_ns = origin_ns;
    recording->rotation_ns = every_ns ? add_saturating(origin_ns, every_ns) : INT64_MAX;
    recording->next_store_ns = origin_ns + STORE_INTERVAL_NS;
    recording->interval = (struct recording_totals){0};
}

bool recording_start(struct recording *recording, int64_t start_ns, struct error *err)
{
    pipeline_set_origin(recording->pipeline, start_ns);
    recording->wall_offset_ns = measure_wall_offset_ns();
    recording->profile->wall_start_ns = start_ns + recording->wall_offset_ns;
    recording->start_ns = start_ns;
    if (recording->options.delay_ns || recording->options.starts_paused)
        pipeline_set_paused(recording->pipeline, INT64_MIN, true);
    if (recording->options.delay_ns)
        pipeline_set_paused(recording->pipeline,
                            add_saturating(start_ns, recording->options.delay_ns), false);
    recording->next_observe_ns = start_ns + OBSERVE_INTERVAL_NS;
    recording->lasting_properties = recording->profile->properties.count;
    begin_interval(recording, start_ns);
    count_new(recording);
    recording->started = recording_store_start(&recording->store, err);
    if (!recording->started)
        return false;
    recording->counted_rows = recording->profile->samples.rows;
    count_files(recording);
    return true;
}

/* A profile has one start by the wall clock, so what follows a step needs another profile. */
static void follow_wall_clock(struct recording *recording, int64_t now_ns)
{
    int64_t offset_ns = measure_wall_offset_ns();
    if (llabs(offset_ns - recording->wall_offset_ns) < SMALLEST_CLOCK_STEP_NS)
        return;
    recording->wall_offset_ns = offset_ns;
    recording->rotation_ns = MIN(recording->rotation_ns, now_ns + 1);
}

void recording_take_pauses(struct recording *recording)
{
    int64_t time_ns;
    for (bool is_paused; stop_take_pause(recording->options.stop, &time_ns, &is_paused);)
        pipeline_set_paused(recording->pipeline, time_ns, is_paused);
}

bool recording_tick(struct recording *recording, int64_t now_ns, struct error *err)
{
    recording_take_pauses(recording);
    count_new(recording);
    set_duration(recording, now_ns);
    if (recording->options.every_ns)
        follow_wall_clock(recording, now_ns);
    if (now_ns >= recording->next_store_ns) {
        recording->next_store_ns = now_ns + STORE_INTERVAL_NS;
        if (!symbolize_and_store(recording, err))
            return false;
    }
    if (now_ns >= recording->next_observe_ns && recording->options.observe) {
        recording->next_observe_ns = now_ns + OBSERVE_INTERVAL_NS;
        recording->options.observe(recording->options.context, recording);
    }
    return true;
}

void recording_note(struct recording *recording, const char *topic, const char *text)
{
    profile_set_property(recording->profile, PROPERTY_NOTE, topic, text);
    struct map_entry *warned = map_put(&recording->warned, hash_bytes(topic, strlen(topic)));
    if (!warned || !warned->number++)
        monitor_warn(recording->options.monitor, "%s", text);
}

void recording_notef(struct recording *recording, const char *topic, const char *format, ...)
{
    SCOPED(buffer) text = {0};
    va_list arguments;
    va_start(arguments, format);
    buffer_vprintf(&text, format, arguments);
    va_end(arguments);
    recording_note(recording, topic, buffer_text(&text));
}

int64_t recording_rotation_ns(const struct recording *recording)
{
    return recording->rotation_ns < recording_deadline_ns(recording) ? recording->rotation_ns
                                                                     : INT64_MAX;
}

int64_t recording_deadline_ns(const struct recording *recording)
{
    int64_t duration_ns = recording->options.duration_ns;
    return duration_ns ? add_saturating(recording->start_ns,
                                        add_saturating(duration_ns, recording->options.delay_ns))
                       : INT64_MAX;
}

bool recording_is_over(const struct recording *recording, int64_t now_ns)
{
    return now_ns >= recording_deadline_ns(recording) || stop_is_requested(recording->options.stop);
}

/* Cancelling this, during a long download perhaps, is only a warning: the recording is still
 * wanted. */
static bool symbolize_lines(struct recording *recording, struct error *err)
{
    struct error failure = {0};
    if (pipeline_symbolize(recording->pipeline, SYMBOLIZE_LINES, &failure))
        return true;
    if (failure.kind != ERROR_CANCELLED)
        return fail_as(err, &failure);
    monitor_warn(recording->options.monitor,
                 "naming was interrupted, so inlined frames and source lines are missing; add them "
                 "with `cairn export --debug-dir DIR`");
    return true;
}

static bool close_profile(struct recording *recording, struct error *err)
{
    /* Reading debug information can take long, so everything else goes to disk first. */
    bool closed = symbolize_and_store(recording, err) &&
                  (recording->options.symbols_only || symbolize_lines(recording, err)) &&
                  recording_store_close(&recording->store, err);
    if (!closed)
        return false;
    count_files(recording);
    bool has_samples = !recording->options.path || recording->options.take_interval;
    return !has_samples || profile_finalize(recording->profile, err);
}

static void hand_over(const struct recording *recording, struct profile *profile)
{
    if (recording->options.take_interval)
        recording->options.take_interval(recording->options.interval_context, profile);
    else
        profile_free(profile);
}

/* Leaves the closed profile in `next`. */
static void switch_profile(struct recording *recording, struct profile **next)
{
    struct profile *closed = recording->profile;
    begin_interval(recording, recording->rotation_ns);
    recording->profile = *next;
    *next = closed;
    recording->profile->wall_start_ns = recording->origin_ns + recording->wall_offset_ns;
    pipeline_rotate(recording->pipeline, recording->profile, recording->origin_ns);
    recording_store_next(&recording->store, recording->profile);
    recording->counted_rows = 0;
    /* These losses are samples that could not be stored, which the totals have counted. */
    recording->counted_losses = recording->profile->losses.count;
    count_files(recording);
}

bool recording_rotate(struct recording *recording, struct error *err)
{
    set_duration(recording, recording->rotation_ns);
    AUTO(profile) *other =
        profile_new_interval(recording->profile, recording->lasting_properties, err);
    if (!other || !close_profile(recording, err))
        return false;
    switch_profile(recording, &other);
    if (recording->carry_over)
        recording->carry_over(recording->carry_context, recording->profile);
    hand_over(recording, TAKE(other));
    return true;
}

void recording_on_rotation(struct recording *recording,
                           void (*carry_over)(void *context, struct profile *next), void *context)
{
    recording->carry_over = carry_over;
    recording->carry_context = context;
}

/* Keeps the parents of processes without samples too, as the other intervals do: push/services.h
 * needs them. */
static struct profile *copy_last_interval(const struct profile *profile, struct error *err)
{
    AUTO(profile) *copy = profile_copy(profile, err);
    for (size_t id = 1; copy && id < profile->processes.count; id++) {
        const struct process *process = &profile->processes.items[id];
        profile_add_process(copy, (struct process){process->pid, process->parent_pid});
    }
    return copy && profile_check(copy, err) ? TAKE(copy) : NULL;
}

bool recording_finish(struct recording *recording, struct error *err)
{
    if (!recording->started)
        return true;
    if (!close_profile(recording, err))
        return false;
    /* The recording keeps its own, whose facts may be asked for yet. */
    if (recording->options.take_interval) {
        struct profile *copy = copy_last_interval(recording->profile, err);
        if (!copy)
            return false;
        hand_over(recording, copy);
    }
    return recording_store_check(&recording->store, err);
}

int64_t recording_every_ns(const struct recording *recording)
{
    return recording->options.every_ns;
}

bool recording_has_paused(const struct recording *recording)
{
    return recording->pipeline && pipeline_has_paused(recording->pipeline);
}

bool recording_has_warned(const struct recording *recording)
{
    return recording->warned.count;
}

bool recording_has_started(const struct recording *recording)
{
    return recording->started;
}

const struct recording_totals *recording_totals(const struct recording *recording)
{
    return &recording->totals;
}

const struct recording_totals *recording_interval_totals(struct recording *recording)
{
    count_new(recording);
    return &recording->interval;
}

int recording_folder_fd(const struct recording *recording)
{
    return recording->store.folder ? interval_dir_fd(recording->store.folder) : -1;
}

struct stop *recording_stop(const struct recording *recording)
{
    return recording->options.stop;
}

const struct code_search *recording_search(const struct recording *recording)
{
    return &recording->options.search;
}

const struct monitor *recording_monitor(const struct recording *recording)
{
    return recording->options.monitor;
}

struct profile *recording_profile(const struct recording *recording)
{
    return recording->profile;
}

struct profile *recording_take_profile(struct recording *recording)
{
    pipeline_free(TAKE(recording->pipeline));
    return TAKE(recording->profile);
}

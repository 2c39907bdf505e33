#include "record/recording.h"

#include "base/clock.h"

/* Samples reach the trace a little late, and must still be on disk within a second. */
#define STORE_INTERVAL_NS (700 * NS_PER_MS)
#define OBSERVE_INTERVAL_NS (200 * NS_PER_MS)

struct recording {
    struct recording_options options;
    struct stop *own_stop;
    struct profile *profile;
    struct trace *trace;
    struct recording_file *file; /* NULL if the samples stay in memory */

    bool started;
    int64_t start_ns, next_store_ns, next_observe_ns;
    struct recording_totals totals;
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
    if (!recording->options.stop || !(recording->profile = profile_new(err)))
        return NULL;
    if (!options->path)
        return TAKE(recording);
    recording->file = recording_file_create(options->path, options->owner, recording->profile, err);
    /* A full disk shows now, before a command runs for nothing. */
    return recording->file && recording_file_append(recording->file, err) ? TAKE(recording) : NULL;
}

void recording_free(struct recording *recording)
{
    if (!recording)
        return;
    trace_free(recording->trace);
    recording_file_free(recording->file);
    profile_free(recording->profile);
    stop_free(recording->own_stop);
    free(recording);
}

struct trace *recording_open_trace(struct recording *recording, enum arch arch, bool live,
                                   struct error *err)
{
    const struct trace_options options = {
        .live = live, .search = recording->options.search, .monitor = recording->options.monitor};
    recording->profile->arch = arch;
    recording->profile->has_times = true;
    recording->trace = trace_new(recording->profile, &options, err);
    return recording->trace;
}

static void count_samples(struct recording *recording)
{
    const struct samples *samples = &recording->profile->samples;
    struct recording_totals *totals = &recording->totals;
    for (size_t row = recording->counted_rows; row < samples->rows; row++) {
        walk_counts_add(&totals->walks, samples, row);
        if (samples->event[row] == 0)
            totals->weight = add_saturating(totals->weight, samples->weight[row]);
    }
    recording->counted_rows = samples->rows;
}

static void count_losses(struct recording *recording)
{
    const struct profile *profile = recording->profile;
    for (; recording->counted_losses < profile->losses.count; recording->counted_losses++) {
        const struct loss *loss = &profile->losses.items[recording->counted_losses];
        recording->totals.losses.lost += loss->count;
        recording->totals.losses.throttled_ns += loss->duration_ns;
    }
}

static void update_totals(struct recording *recording, int64_t now_ns)
{
    count_samples(recording);
    count_losses(recording);
    recording->totals.duration_ns =
        MIN(now_ns, recording_deadline_ns(recording)) - recording->start_ns;
    recording->profile->duration_ns = recording->totals.duration_ns;
}

/* The samples must have been counted. */
static bool store(struct recording *recording, struct error *err)
{
    if (!recording->file)
        return profile_check(recording->profile, err);
    if (!recording_file_append(recording->file, err))
        return false;
    recording->profile->samples.rows = recording->counted_rows = 0;
    recording->totals.file_bytes = recording_file_size(recording->file);
    return true;
}

bool recording_start(struct recording *recording, int64_t start_ns, struct error *err)
{
    trace_set_origin(recording->trace, start_ns);
    recording->profile->wall_start_ns = clock_wall_ns() - (clock_monotonic_ns() - start_ns);
    recording->start_ns = start_ns;
    recording->next_store_ns = start_ns + STORE_INTERVAL_NS;
    recording->next_observe_ns = start_ns + OBSERVE_INTERVAL_NS;
    update_totals(recording, start_ns);
    recording->started =
        store(recording, err) && (!recording->file || recording_file_publish(recording->file, err));
    return recording->started;
}

bool recording_tick(struct recording *recording, int64_t now_ns, struct error *err)
{
    update_totals(recording, now_ns);
    if (now_ns >= recording->next_store_ns) {
        recording->next_store_ns = now_ns + STORE_INTERVAL_NS;
        if (!trace_name(recording->trace, NAME_BY_SYMBOLS, err) || !store(recording, err))
            return false;
    }
    if (now_ns >= recording->next_observe_ns && recording->options.observe) {
        recording->next_observe_ns = now_ns + OBSERVE_INTERVAL_NS;
        recording->options.observe(recording->options.context, recording);
    }
    return true;
}

int64_t recording_deadline_ns(const struct recording *recording)
{
    int64_t duration_ns = recording->options.duration_ns;
    return duration_ns ? add_saturating(recording->start_ns, duration_ns) : INT64_MAX;
}

bool recording_is_over(const struct recording *recording, int64_t now_ns)
{
    return now_ns >= recording_deadline_ns(recording) || stop_is_requested(recording->options.stop);
}

/* Whoever cancels this, during a long download perhaps, still wants the recording. */
static bool name_with_lines(struct recording *recording, struct error *err)
{
    struct error failure = {0};
    if (trace_name(recording->trace, NAME_WITH_LINES, &failure))
        return true;
    if (failure.kind != ERROR_CANCELLED) {
        if (err)
            *err = failure;
        return false;
    }
    monitor_warn(recording->options.monitor,
                 "naming was interrupted, so inlined frames and source lines are missing; add them "
                 "with `cairn export --debug-dir DIR`");
    return true;
}

bool recording_finish(struct recording *recording, struct error *err)
{
    if (!recording->started)
        return true;
    count_samples(recording);
    count_losses(recording);
    /* Reading debug information can take long, so everything else goes to disk first. */
    if (!trace_name(recording->trace, NAME_BY_SYMBOLS, err) || !store(recording, err) ||
        !name_with_lines(recording, err))
        return false;
    if (!recording->file)
        return profile_settle(recording->profile, err);
    if (!recording_file_finish(recording->file, err))
        return false;
    recording->totals.file_bytes = recording_file_size(recording->file);
    return true;
}

bool recording_has_started(const struct recording *recording)
{
    return recording->started;
}

const struct recording_totals *recording_totals(const struct recording *recording)
{
    return &recording->totals;
}

struct stop *recording_stop(const struct recording *recording)
{
    return recording->options.stop;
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
    trace_free(TAKE(recording->trace));
    return TAKE(recording->profile);
}

#include "record/recording_store.h"

#include <errno.h>

#include "os/atomic_file.h"
#include "store/cairn_file.h"
#include "store/destination.h"
#include "store/interval_dir.h"

static void close_file(struct recording_store *store)
{
    profile_writer_free(TAKE(store->writer));
    output_free(TAKE(store->out));
    if (store->folder)
        fd_close(&store->interval_fd);
}

/* The rest of the interval is given up, and the next tries again. */
static void give_up_file(struct recording_store *store)
{
    close_file(store);
    store->is_failing = true;
    if (!store->has_warned)
        monitor_warn(store->options->monitor,
                     "%s; each interval tries again, and the samples until then count as lost",
                     store->failure.message);
    store->has_warned = true;
}

/* Decides whether `failure` ends the recording. A continuous one survives any failure once it runs,
 * and before that only a full disk, which may pass. */
static bool survive_failure(struct recording_store *store, struct error *err)
{
    int code = store->failure.system_code;
    bool lacks_space = code == ENOSPC || code == EDQUOT || code == EFBIG;
    if (!store->folder || !(store->is_running || lacks_space))
        return fail_as(err, &store->failure);
    give_up_file(store);
    return true;
}

static bool open_output(struct recording_store *store, struct error *err)
{
    if (store->folder)
        return (store->interval_fd = interval_dir_draft(store->folder, err)) >= 0 &&
               (store->out =
                    output_to_fd(store->interval_fd, interval_dir_path(store->folder), err));
    const struct atomic_file_options options = {
        .is_private = true, .owner = store->options->owner, .keeps_earlier = destination_keeps_any};
    if (!(store->out = output_create_with(store->options->path, &options, err)))
        return false;
    if (output_is_terminal(store->out))
        return fail_usage(err, "a recording would garble the terminal; give -o a file");
    const struct safe_path *place = atomic_file_path(output_file(store->out));
    return !place || destination_check_both_kept(place, err);
}

static bool create_file(struct recording_store *store, struct error *err)
{
    if (!open_output(store, err) ||
        !(store->writer = profile_writer_new(store->profile, store->out, err)))
        return false;
    if (store->folder)
        profile_writer_mark_interval(store->writer);
    return profile_writer_append(store->writer, err);
}

bool recording_store_init(struct recording_store *store, const struct recording_options *options,
                          struct profile *profile, struct error *err)
{
    store->options = options;
    store->profile = profile;
    store->interval_fd = -1;
    if (!options->path)
        return true;
    const struct interval_dir_options folder = {options->path, options->owner, options->every_ns,
                                                options->keep, options->monitor};
    return (!options->every_ns || (store->folder = interval_dir_open(&folder, err))) &&
           (create_file(store, &store->failure) || survive_failure(store, err));
}

void recording_store_fini(struct recording_store *store)
{
    close_file(store);
    interval_dir_free(store->folder);
    samples_fini(&store->stored);
}

static bool publish(struct recording_store *store, struct error *err)
{
    if (store->folder ? !interval_dir_publish(store->folder, store->profile->wall_start_ns, err)
                      : !output_commit(store->out, err))
        return false;
    store->awaits_sample = false;
    store->files++;
    return true;
}

bool recording_store_start(struct recording_store *store, struct error *err)
{
    const struct safe_path *place = store->out ? atomic_file_path(output_file(store->out)) : NULL;
    store->awaits_sample = place && destination_displaces_samples(place);
    if (!recording_store_append(store, err))
        return false;
    bool is_due = store->writer && !store->files && !store->awaits_sample;
    store->is_running = !is_due || publish(store, &store->failure) || survive_failure(store, err);
    return store->is_running;
}

static bool write_by(struct recording_store *store,
                     bool (*write)(struct profile_writer *, struct error *), struct error *err)
{
    if (!profile_check(store->profile, err) ||
        (store->writer && !write(store->writer, &store->failure) && !survive_failure(store, err)))
        return false;
    if (store->folder && store->is_running)
        interval_dir_trim(store->folder, store->writer ? profile_writer_size(store->writer) : 0);
    return !store->awaits_sample || !samples_any(&store->profile->samples) || publish(store, err);
}

static bool set_samples_aside(struct recording_store *store, struct error *err)
{
    struct samples *samples = &store->profile->samples;
    for (size_t row = 0; row < samples->rows; row++) {
        struct sample sample = samples_get(samples, row);
        store->dropped += store->writer ? 0 : sample.count;
        if (store->options->take_interval && !samples_push(&store->stored, &sample))
            return fail_memory(err);
    }
    samples->rows = 0;
    return true;
}

bool recording_store_append(struct recording_store *store, struct error *err)
{
    return write_by(store, profile_writer_append, err) &&
           (!store->options->path || set_samples_aside(store, err));
}

bool recording_store_close(struct recording_store *store, struct error *err)
{
    if (!store->options->path)
        return profile_check(store->profile, err);
    if (!write_by(store, profile_writer_finish, err) || !set_samples_aside(store, err))
        return false;
    if (store->writer && store->is_failing) {
        monitor_say(store->options->monitor, "%s can be written again", store->options->path);
        store->is_failing = store->has_warned = false;
    }
    if (store->awaits_sample)
        monitor_warn(store->options->monitor,
                     "this recording has no samples, so %s is still the earlier one; record for "
                     "longer, or raise -F",
                     store->options->path);
    store->earlier_bytes = recording_store_bytes(store);
    close_file(store);
    samples_fini(&store->profile->samples);
    store->profile->samples = store->stored;
    store->stored = (struct samples){0};
    return true;
}

void recording_store_next(struct recording_store *store, struct profile *profile)
{
    store->profile = profile;
    if (!store->folder)
        return;
    if (store->dropped)
        profile_add_loss(profile, (struct loss){.count = store->dropped, .cpu = CPU_UNKNOWN});
    if (create_file(store, &store->failure) && publish(store, &store->failure)) {
        store->dropped = 0;
        return;
    }
    profile->losses.count = 0;
    give_up_file(store);
}

bool recording_store_check(const struct recording_store *store, struct error *err)
{
    return !store->is_failing || fail_as(err, &store->failure);
}

uint64_t recording_store_bytes(const struct recording_store *store)
{
    return store->earlier_bytes +
           (store->writer && !store->awaits_sample ? profile_writer_size(store->writer) : 0);
}

#include "record/recording_store.h"

#include <errno.h>

#include "store/interval_dir.h"

/* The rest of the interval is given up, and the next tries again. */
static void give_up_file(struct recording_store *store)
{
    recording_file_free(TAKE(store->file));
    store->is_failing = true;
    if (!store->has_warned)
        monitor_warn(store->options->monitor,
                     "%s; each interval tries again, and the samples until then count as lost",
                     store->failure.message);
    store->has_warned = true;
}

/* After `failure` was set. A continuous recording outlasts any once it runs. Before that, it
 * outlasts a want of space, which may pass, but not a wrong path or permission. */
static bool carry_on(struct recording_store *store, struct error *err)
{
    int code = store->failure.system_code;
    bool lacks_space = code == ENOSPC || code == EDQUOT || code == EFBIG;
    if (!store->folder || !(store->is_running || lacks_space))
        return fail_as(err, &store->failure);
    give_up_file(store);
    return true;
}

static bool create_file(struct recording_store *store, struct error *err)
{
    const struct recording_options *options = store->options;
    store->file = store->folder
                      ? recording_file_create_in(store->folder, store->profile, err)
                      : recording_file_create(options->path, options->owner, store->profile, err);
    return store->file && recording_file_append(store->file, err);
}

bool recording_store_init(struct recording_store *store, const struct recording_options *options,
                          struct profile *profile, struct error *err)
{
    store->options = options;
    store->profile = profile;
    if (!options->path)
        return true;
    const struct folder_options folder = {options->path, options->owner, options->every_ns,
                                          options->keep, options->monitor};
    return (!options->every_ns || (store->folder = interval_folder_open(&folder, err))) &&
           (create_file(store, &store->failure) || carry_on(store, err));
}

void recording_store_fini(struct recording_store *store)
{
    recording_file_free(store->file);
    interval_folder_free(store->folder);
    samples_fini(&store->stored);
}

static bool publish(struct recording_store *store, struct error *err)
{
    if (!recording_file_publish(store->file, err))
        return false;
    store->awaits_sample = false;
    store->files++;
    return true;
}

bool recording_store_start(struct recording_store *store, struct error *err)
{
    store->awaits_sample = store->file && recording_file_displaces_samples(store->file);
    if (!recording_store_append(store, err))
        return false;
    bool is_due = store->file && !store->files && !store->awaits_sample;
    store->is_running = !is_due || publish(store, &store->failure) || carry_on(store, err);
    return store->is_running;
}

static void let_file_go(struct recording_store *store)
{
    store->earlier_bytes = recording_store_bytes(store);
    recording_file_free(TAKE(store->file));
}

static bool write_by(struct recording_store *store,
                     bool (*write)(struct recording_file *, struct error *), struct error *err)
{
    if (!profile_check(store->profile, err) ||
        (store->file && !write(store->file, &store->failure) && !carry_on(store, err)))
        return false;
    if (store->folder && store->is_running)
        interval_folder_trim(store->folder, store->file ? recording_file_size(store->file) : 0);
    return !store->awaits_sample || !samples_any(&store->profile->samples) || publish(store, err);
}

static bool set_samples_aside(struct recording_store *store, struct error *err)
{
    struct samples *samples = &store->profile->samples;
    for (size_t row = 0; row < samples->rows; row++) {
        struct sample sample = samples_get(samples, row);
        store->dropped += store->file ? 0 : sample.count;
        if (store->options->take_interval && !samples_push(&store->stored, &sample))
            return fail_memory(err);
    }
    samples->rows = 0;
    return true;
}

bool recording_store_append(struct recording_store *store, struct error *err)
{
    return write_by(store, recording_file_append, err) &&
           (!store->options->path || set_samples_aside(store, err));
}

bool recording_store_close(struct recording_store *store, struct error *err)
{
    if (!store->options->path)
        return profile_check(store->profile, err);
    if (!write_by(store, recording_file_finish, err) || !set_samples_aside(store, err))
        return false;
    if (store->file && store->is_failing) {
        monitor_say(store->options->monitor, "%s can be written again", store->options->path);
        store->is_failing = store->has_warned = false;
    }
    if (store->awaits_sample)
        monitor_warn(store->options->monitor,
                     "this recording has no samples, so %s is still the earlier one; record for "
                     "longer, or raise -F",
                     store->options->path);
    let_file_go(store);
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
           (store->file && !store->awaits_sample ? recording_file_size(store->file) : 0);
}

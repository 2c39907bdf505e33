#include "record/recording_file.h"

#include "os/atomic_file.h"
#include "store/cairn_file.h"
#include "store/destination.h"
#include "store/interval_dir.h"

struct recording_file {
    const struct profile *profile;
    struct interval_folder *folder; /* or NULL */
    int fd;                         /* in a folder */
    struct output *out;
    struct profile_writer *writer;
};

static struct recording_file *recording_file_new(const struct profile *profile, struct error *err)
{
    struct recording_file *file = malloc(sizeof *file);
    if (!file)
        return as_null(fail_memory(err));
    *file = (struct recording_file){profile, .fd = -1};
    return file;
}

struct recording_file *recording_file_create(const char *path, const struct file_owner *owner,
                                             const struct profile *profile, struct error *err)
{
    AUTO(recording_file) *file = recording_file_new(profile, err);
    const struct new_file_options options = {
        .is_private = true, .owner = owner, .keeps_earlier = destination_keeps_any};
    if (!file || !(file->out = output_create_with(path, &options, err)))
        return NULL;
    if (output_is_terminal(file->out))
        return as_null(fail_usage(err, "a recording would garble the terminal; give -o a file"));
    file->writer = profile_writer_new(profile, file->out, err);
    return file->writer ? TAKE(file) : NULL;
}

struct recording_file *recording_file_create_in(struct interval_folder *folder,
                                                const struct profile *profile, struct error *err)
{
    AUTO(recording_file) *file = recording_file_new(profile, err);
    if (!file || (file->fd = interval_folder_draft(folder, err)) < 0)
        return NULL;
    file->folder = folder;
    file->out = output_to_fd(file->fd, interval_folder_path(folder), err);
    if (!file->out || !(file->writer = profile_writer_new(profile, file->out, err)))
        return NULL;
    profile_writer_mark_interval(file->writer);
    return TAKE(file);
}

void recording_file_free(struct recording_file *file)
{
    if (!file)
        return;
    profile_writer_free(file->writer);
    output_free(file->out);
    fd_close(&file->fd);
    free(file);
}

bool recording_file_append(struct recording_file *file, struct error *err)
{
    return profile_writer_append(file->writer, err);
}

bool recording_file_finish(struct recording_file *file, struct error *err)
{
    return profile_writer_finish(file->writer, err);
}

bool recording_file_displaces_samples(const struct recording_file *file)
{
    const struct place *place = new_file_place(output_file(file->out));
    return place && destination_displaces_samples(place);
}

bool recording_file_publish(struct recording_file *file, struct error *err)
{
    if (file->folder)
        return interval_folder_publish(file->folder, file->profile->wall_start_ns, err);
    return output_commit(file->out, err);
}

uint64_t recording_file_size(const struct recording_file *file)
{
    return profile_writer_size(file->writer);
}

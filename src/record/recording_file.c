#include "record/recording_file.h"

#include <sys/stat.h>

#include "base/new_file.h"
#include "base/text.h"
#include "profile/file.h"
#include "record/interval_folder.h"

struct recording_file {
    const struct profile *profile;
    struct new_file *draft;         /* NULL for standard output, and in a folder */
    struct interval_folder *folder; /* or NULL */
    int fd;                         /* in a folder */
    struct output *out;
    struct profile_writer *writer;
};

void file_owner_hand_over(const struct file_owner *owner, int fd)
{
    struct stat status;
    if (owner && fstat(fd, &status) == 0 && (S_ISREG(status.st_mode) || S_ISDIR(status.st_mode)))
        (void)!fchown(fd, owner->uid, owner->gid);
}

static struct recording_file *recording_file_new(const struct profile *profile, struct error *err)
{
    struct recording_file *file = malloc(sizeof *file);
    if (!file)
        return as_null(fail_memory(err));
    *file = (struct recording_file){profile, .fd = -1};
    return file;
}

static struct output *open_output(struct recording_file *file, const char *path,
                                  const struct file_owner *owner, struct error *err)
{
    if (text_equal(path, "-"))
        return output_create(path, err);
    file->draft = new_file_create(path, err);
    if (!file->draft)
        return NULL;
    file_owner_hand_over(owner, new_file_fd(file->draft));
    return output_to_fd(new_file_fd(file->draft), path, err);
}

struct recording_file *recording_file_create(const char *path, const struct file_owner *owner,
                                             const struct profile *profile, struct error *err)
{
    AUTO(recording_file) *file = recording_file_new(profile, err);
    if (!file || !(file->out = open_output(file, path, owner, err)))
        return NULL;
    if (output_is_terminal(file->out))
        return as_null(fail_usage(err, "a recording would garble the terminal; give -o a file"));
    file->writer = profile_writer_new(profile, file->out, err);
    return file->writer ? TAKE(file) : NULL;
}

struct recording_file *recording_file_create_in(struct interval_folder *folder,
                                                const struct file_owner *owner,
                                                const struct profile *profile, struct error *err)
{
    AUTO(recording_file) *file = recording_file_new(profile, err);
    if (!file || (file->fd = interval_folder_draft(folder, err)) < 0)
        return NULL;
    file->folder = folder;
    file_owner_hand_over(owner, file->fd);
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
    new_file_free(file->draft);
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

bool recording_file_publish(struct recording_file *file, struct error *err)
{
    if (file->folder)
        return interval_folder_publish(file->folder, file->profile->wall_start_ns, err);
    return !file->draft || new_file_publish_keeping(file->draft, ".old", err);
}

uint64_t recording_file_size(const struct recording_file *file)
{
    return profile_writer_size(file->writer);
}

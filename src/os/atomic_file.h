/* Atomic file replacement: the new file appears under its name only once it is published. */
#pragma once

#include "base/cleanup.h"
#include "os/file_owner.h"
#include "os/safe_path.h"

struct atomic_file;

/* Zero is the default. */
struct atomic_file_options {
    bool is_private; /* closed to other users; else a file that is replaced hands on its mode */
    const struct file_owner *owner;
    /* Asked just before the file takes its name: whether what has that name stays, as NAME.old. */
    bool (*keeps_earlier)(const struct safe_path *place);
};

struct old_name {
    char text[NAME_MAX + sizeof ".old"];
};
struct old_name old_name_of(const struct safe_path *place);

/*
 * A FIFO, a device, or a descriptor such as /dev/stdout is written in place. A symbolic link is
 * followed, as safe_path_init() says. Where the file system has no unnamed files, as on NFS, a kill
 * leaves a draft behind: see drafts_clear().
 */
struct atomic_file *atomic_file_create(const char *path, const struct atomic_file_options *options,
                                       struct error *err);

/* Discards the file unless it has been published. */
void atomic_file_free(struct atomic_file *file);
DEFINE_AUTO(atomic_file);

int atomic_file_fd(const struct atomic_file *file);
/* Where it will be published. NULL once it has been, if it is written in place, and for NULL. */
const struct safe_path *atomic_file_path(const struct atomic_file *file);
bool atomic_file_publish(struct atomic_file *file, struct error *err);

/* A descriptor of a folder to write in; or -1 with errno set. One that is missing is made, for
 * `owner` alone, who may be NULL. Links are followed as for a file. */
int atomic_file_open_folder(const char *path, const struct file_owner *owner, struct error *err);

/* A draft is the hidden temporary name of an atomic file. This deletes the user's own that are not
 * locked, and have not been written for an hour: some file systems keep no locks. */
void drafts_clear(int folder_fd);

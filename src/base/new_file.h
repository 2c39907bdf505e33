/* A file that takes its name only once it is whole. */
#pragma once

#include "base/cleanup.h"
#include "base/error.h"

struct new_file;

/*
 * A FIFO, a device, or a descriptor such as /dev/stdout is written in place. A symbolic link is
 * followed, as place_init() says. A file that gets replaced hands on its permissions. Where the
 * file system has no unnamed files, as on NFS, a kill leaves a draft behind: see draft.h.
 */
struct new_file *new_file_create(const char *path, struct error *err);

/* Discards the file unless it has been published. */
void new_file_free(struct new_file *file);
DEFINE_AUTO(new_file);

int new_file_fd(const struct new_file *file);
bool new_file_publish(struct new_file *file, struct error *err);
/* An earlier file that is not empty stays, with `ending` added to its name. */
bool new_file_publish_keeping(struct new_file *file, const char *ending, struct error *err);

/* A descriptor of a folder to write in, which is made if it is missing; or -1 with errno set. Links
 * are followed as for a file. */
int new_file_open_folder(const char *path, bool *made, struct error *err);

/* A path for writing, resolved once. Its folder is held open, so that another user cannot redirect
 * the write, least of all root's, by changing a link. */
#pragma once

#include <limits.h>
#include <sys/stat.h>

#include "base/error.h"

struct safe_path {
    int folder_fd; /* O_PATH */
    char name[NAME_MAX + 1];
    bool exists;
    struct stat status;   /* if it exists */
    bool is_a_descriptor; /* `name` is a link of /proc to what a process has open */
};

/*
 * Follows symbolic links. Root follows another user's link only to where that user could write, and
 * refuses a FIFO or device of anyone but itself and the caller of sudo. Sets errno. Finish it
 * either way.
 */
bool safe_path_init(struct safe_path *place, const char *path, struct error *err);
void safe_path_fini(struct safe_path *place);

/* Whether there is a regular file by that very name, which another can replace. */
static inline bool safe_path_holds_a_file(const struct safe_path *place)
{
    return place->exists && S_ISREG(place->status.st_mode) && !place->is_a_descriptor;
}

/* Opens what exists there, and nothing that has taken its name since. -1 with errno set. */
int safe_path_open(const struct safe_path *place, int flags);

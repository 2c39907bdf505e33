/* Where a path for writing leads. Its folder is held open, so no later link can move it. */
#pragma once

#include <limits.h>
#include <sys/stat.h>

#include "base/error.h"

struct place {
    int folder_fd; /* O_PATH */
    char name[NAME_MAX + 1];
    bool exists;
    struct stat status;   /* if it exists */
    bool is_a_descriptor; /* `name` is a link of /proc to what a process has open */
};

/*
 * Follows symbolic links, but root only so far as another user's link leads to what is that user's
 * anyway. Root also refuses a FIFO or device of anyone but itself and the caller of sudo. Sets
 * errno. Finish it either way.
 */
bool place_init(struct place *place, const char *path, struct error *err);
void place_fini(struct place *place);

/* Whether there is a regular file by that very name, which another can replace. */
static inline bool place_holds_a_file(const struct place *place)
{
    return place->exists && S_ISREG(place->status.st_mode) && !place->is_a_descriptor;
}

/* Opens what exists there, and nothing that has taken its name since. -1 with errno set. */
int place_open(const struct place *place, int flags);

#include "os/file_set.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "base/numbers.h"
#include "base/text.h"

static bool identify(int folder_fd, const char *name, struct file_id *id)
{
    struct statx status;
    if (statx(folder_fd, name, AT_EMPTY_PATH, STATX_TYPE | STATX_INO | STATX_BTIME, &status) != 0)
        return false;
    *id = (struct file_id){makedev(status.stx_dev_major, status.stx_dev_minor), status.stx_ino};
    if (status.stx_mask & STATX_BTIME)
        id->birth_ns = (uint64_t)status.stx_btime.tv_sec * NS_PER_SECOND + status.stx_btime.tv_nsec;
    return S_ISREG(status.stx_mode);
}

void file_set_fini(struct file_set *set)
{
    vector_fini(&set->ids);
}

void file_set_add(struct file_set *set, const char *path)
{
    struct file_id id;
    if (set && path &&
        (text_equal(path, "-") ? identify(STDIN_FILENO, "", &id) : identify(AT_FDCWD, path, &id)))
        set->failed |= !vector_push(&set->ids, id);
}

void file_set_add_all(struct file_set *set, const struct file_set *others)
{
    set->failed |= others->failed;
    for (size_t i = 0; i < others->ids.count; i++)
        set->failed |= !vector_push(&set->ids, others->ids.items[i]);
}

bool file_set_has(const struct file_set *set, int folder_fd, const char *name)
{
    struct file_id id;
    if (!set->ids.count || !identify(folder_fd, name, &id))
        return false;
    for (size_t i = 0; i < set->ids.count; i++)
        if (memcmp(&set->ids.items[i], &id, sizeof id) == 0)
            return true;
    return false;
}

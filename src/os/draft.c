#include "os/draft.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/stat.h>

#include "base/cleanup.h"
#include "base/text.h"
#include "os/clock.h"
#include "os/dir.h"

#define PREFIX ".cairn-"
#define ENDING ".part"
enum { TIME_DIGITS = 16, STALE_SECONDS = 3600 };

struct draft_name draft_name_new(void)
{
    struct draft_name name;
    snprintf(name.text, sizeof name.text, PREFIX "%d-%0*" PRIx64 ENDING, gettid(), TIME_DIGITS,
             (uint64_t)clock_wall_ns());
    return name;
}

static bool is_draft_name(const char *name)
{
    if (!text_starts_with(name, PREFIX))
        return false;
    const char *thread = name + strlen(PREFIX), *dash = thread + strspn(thread, "0123456789");
    return dash > thread && *dash == '-' && strspn(dash + 1, "0123456789abcdef") == TIME_DIGITS &&
           text_equal(dash + 1 + TIME_DIGITS, ENDING);
}

void draft_lock(int fd)
{
    flock(fd, LOCK_EX | LOCK_NB);
}

void draft_unlock(int fd)
{
    flock(fd, LOCK_UN);
}

/* The lock is a shared one, since NFS gives no other to a reader. */
static bool is_abandoned(int folder_fd, const char *name)
{
    struct stat status;
    if (fstatat(folder_fd, name, &status, AT_SYMLINK_NOFOLLOW) != 0 || !S_ISREG(status.st_mode) ||
        status.st_uid != geteuid() || status.st_mtime > time(NULL) - STALE_SECONDS)
        return false;
    AUTO_FD fd = openat(folder_fd, name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
    return fd >= 0 && (flock(fd, LOCK_SH | LOCK_NB) == 0 || errno != EWOULDBLOCK);
}

void drafts_clear(int folder_fd)
{
    SCOPED(dir_listing) folder;
    if (!dir_listing_init(&folder, folder_fd, "."))
        return;
    for (const struct dirent *entry; (entry = dir_listing_next(&folder));)
        if (is_draft_name(entry->d_name) && is_abandoned(folder_fd, entry->d_name))
            unlinkat(folder_fd, entry->d_name, 0);
}

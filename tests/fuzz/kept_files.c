/* The folder that --keep bounds, with files of any name and contents in it. */
#include <fcntl.h>
#include <sys/stat.h>

#include "fuzz/targets.h"
#include "store/cairn_file.h"
#include "store/retention.h"
#include "support/c/unit.h"

enum { MOST_FILES = 16 };

struct planted_file {
    const char *name;
    bool is_own;
};

/* A name, a NUL and the contents. False if no new file can have that name. */
static bool plant(struct planted_file *file, int folder_fd, struct cursor in)
{
    file->name = cursor_string(&in);
    if (strchr(file->name, '/') || strstr(file->name, ".."))
        return false;
    struct interval_span span;
    file->is_own = summary_name_parse(file->name, &span) ||
                   (interval_name_parse(file->name, &span) && profile_file_is_interval(in));
    AUTO_FD fd = openat(folder_fd, file->name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    require(fd < 0 || write(fd, in.next, cursor_left(&in)) >= 0);
    return fd >= 0;
}

/* A byte each for the years and the bytes to keep; then each part is a file. */
void fuzz_retention(struct cursor in)
{
    mkdir("kept", 0700);
    AUTO_FD folder_fd = open("kept", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    require(folder_fd >= 0);
    SCOPED(retention) retention = {.folder_fd = folder_fd, .folder_path = "kept"};
    retention.keep.age_ns = cursor_u8(&in) * NS_PER_SECOND * 3600 * 24 * 365;
    retention.keep.bytes = cursor_u8(&in);
    struct planted_file files[MOST_FILES];
    size_t count = 0;
    while (count < MOST_FILES && cursor_left(&in))
        count += plant(&files[count], folder_fd, fuzz_next_part(&in));
    retention_trim(&retention, 0);
    require(!retention.keep.bytes ||
            retention.interval_bytes + retention.summary_bytes <= retention.keep.bytes);
    for (size_t i = 0; i < count; i++)
        require(unlinkat(folder_fd, files[i].name, 0) == 0 || files[i].is_own);
}

/* What every source of samples says about tasks and their mappings: the content of side-band
 * records, whatever their encoding. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

/* The "process" that holds the kernel's own mappings, in files that record them. */
#define KERNEL_PID (-1)
#define CPU_UNKNOWN UINT16_MAX

/* In which thread, and when on the source's clock, something happened. */
struct task {
    int64_t time_ns; /* 0 for what was so before the recording began */
    int32_t pid, tid;
};

enum { LONGEST_BUILD_ID = 32 };

/* What tells a file from another at the same path. Zeros are what the source does not know. */
struct file_identity {
    uint32_t major, minor;
    uint64_t inode, generation;
    uint8_t build_id[LONGEST_BUILD_ID];
    uint8_t build_id_size;
};

/* New executable memory. It replaces whatever it overlaps. */
struct mmap_event {
    uint64_t start, size, file_offset;
    /* As the process sees it; or "//anon", "[vdso]", "[kernel.kallsyms]_text"... */
    const char *path;
    struct file_identity identity;
};

/* Servers write titles over their arguments: "postgres: walwriter". An ordinary command line begins
 * with a path, or with the process's name as a whole word. */
static inline bool command_line_is_title(const char *line, const char *name)
{
    size_t length = strcspn(line, " ");
    return length && !memchr(line, '/', length) &&
           (length != strlen(name) || memcmp(line, name, length) != 0);
}

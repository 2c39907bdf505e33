#include "process/vdso32.h"

#include <sys/mman.h>
#include <sys/stat.h>

#include "base/cleanup.h"
#include "base/numbers.h"
#include "base/text.h"
#include "process/proc_access.h"

struct mmap_event vdso32_told_apart(const struct mmap_event *mapping, enum arch kernel)
{
    struct mmap_event named = *mapping;
    if (mapping->start <= UINT32_MAX && kernel == ARCH_X86_64 && text_equal(named.path, "[vdso]"))
        named.path = VDSO32_PATH;
    return named;
}

int vdso32_copy(int32_t pid, const struct mmap_event *mapping)
{
    static const char SONAME[] = "linux-gate.so.1"; /* an exec may have put other code there */
    static const struct timespec UNCHANGED_SINCE[2] = {0};
    size_t size = MIN(mapping->size, MIB);
    AUTO_FREE void *bytes = malloc(size);
    if (!bytes || !proc_read_memory(pid, mapping->start, bytes, size) ||
        !memmem(bytes, size, SONAME, sizeof SONAME))
        return -1;
    AUTO_FD fd = memfd_create(VDSO32_PATH, MFD_CLOEXEC);
    bool is_copied =
        fd >= 0 && write(fd, bytes, size) == (ssize_t)size && futimens(fd, UNCHANGED_SINCE) == 0;
    return is_copied ? fd_take(&fd) : -1;
}

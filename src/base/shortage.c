#include "base/shortage.h"

#include <fcntl.h>
#include <sys/mman.h>

#include "base/cleanup.h"

/* With all that it needs in turn. */
#define LARGEST_LIBRARY_BYTES (32 * MIB)

/* Not by malloc(), which would then keep blocks of up to this size in its heap. */
bool memory_has_room(size_t size)
{
    void *room = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    return room != MAP_FAILED && munmap(room, size) == 0;
}

bool loading_met_shortage(void)
{
    AUTO_FD fd = open("/", O_PATH | O_CLOEXEC);
    return (fd < 0 || !memory_has_room(LARGEST_LIBRARY_BYTES)) && is_shortage(errno);
}

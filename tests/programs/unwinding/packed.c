/*
 * packed ARCHIVE OFFSET
 * Runs a library from inside another file, as Android's loader does. With -DLIBRARY this is that
 * library, which needs no relocation, and whose entry is its outer function.
 */
#ifdef LIBRARY
__attribute__((noipa)) static void packed_inner(volatile long *counter)
{
    while (++*counter % 1000000)
        continue;
}

__attribute__((visibility("hidden"))) long packed_outer(void);

long packed_outer(void)
{
    volatile long counter = 0;
    packed_inner(&counter);
    return counter;
}
#else
#include <elf.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "spin.h"

int main(int count, char **arguments)
{
    int fd = count == 3 ? open(arguments[1], O_RDONLY) : -1;
    off_t base = fd >= 0 ? strtol(arguments[2], NULL, 10) : 0;
    Elf64_Ehdr header;
    if (pread(fd, &header, sizeof header, base) != sizeof header)
        return 1;
    off_t page = (off_t)header.e_entry & -getpagesize();
    char *code = mmap(NULL, getpagesize(), PROT_READ | PROT_EXEC, MAP_PRIVATE, fd, base + page);
    while (code != MAP_FAILED && has_time_left())
        sink += ((long (*)(void))(code + header.e_entry - page))();
    return code == MAP_FAILED;
}
#endif

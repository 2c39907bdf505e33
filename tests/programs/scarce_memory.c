/*
 * A library to preload. The allocation whose number is FAIL_ALLOCATION fails, and with a "+" after
 * the number so do all later ones. ALLOCATION_LOG names a file that gets a line for the first that
 * fails, or with the number 0 for each allocation: its callers, as FILE+ADDRESS.
 */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <execinfo.h>
#include <fcntl.h>
#include <link.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { MOST_CALLERS = 12, OWN_FRAMES = 2 };

void *__libc_malloc(size_t size);
void *__libc_calloc(size_t count, size_t size);
void *__libc_realloc(void *memory, size_t size);
void *__libc_memalign(size_t alignment, size_t size);

static atomic_long allocations;
static long failing;
static bool lasting;
static pid_t subject; /* a child that has yet to exec is spared */
static int log_fd = -1;

__attribute__((constructor)) static void start(void)
{
    void *unused;
    backtrace(&unused, 1); /* its first call allocates */
    const char *number = getenv("FAIL_ALLOCATION");
    failing = atol(number);
    lasting = strchr(number, '+');
    log_fd =
        open(getenv("ALLOCATION_LOG"), O_WRONLY | O_CREAT | O_TRUNC | O_APPEND | O_CLOEXEC, 0666);
    unsetenv("LD_PRELOAD"); /* so is a recorded command */
    subject = getpid();
}

static inline __attribute__((always_inline)) void log_callers(void)
{
    void *callers[OWN_FRAMES + MOST_CALLERS];
    int count = backtrace(callers, OWN_FRAMES + MOST_CALLERS);
    char line[MOST_CALLERS * 64];
    int size = 0;
    struct dl_find_object found;
    for (int i = OWN_FRAMES; i < count && _dl_find_object(callers[i], &found) == 0; i++)
        size += sprintf(line + size, "%.40s+%lx ", basename(found.dlfo_link_map->l_name),
                        (unsigned long)callers[i] - 1 - found.dlfo_link_map->l_addr);
    line[size++] = '\n';
    if (write(log_fd, line, (size_t)size) != size)
        abort();
}

static __attribute__((noinline)) bool fails(void)
{
    if (getpid() != subject)
        return false;
    long number = ++allocations;
    if (!failing || number == failing)
        log_callers();
    if (!failing || number < failing || (number > failing && !lasting))
        return false;
    errno = ENOMEM;
    return true;
}

void *malloc(size_t size)
{
    return fails() ? NULL : __libc_malloc(size);
}

void *calloc(size_t count, size_t size)
{
    return fails() ? NULL : __libc_calloc(count, size);
}

void *realloc(void *memory, size_t size)
{
    return fails() ? NULL : __libc_realloc(memory, size);
}

void *aligned_alloc(size_t alignment, size_t size)
{
    return fails() ? NULL : __libc_memalign(alignment, size);
}

int posix_memalign(void **memory, size_t alignment, size_t size)
{
    *memory = fails() ? NULL : __libc_memalign(alignment, size);
    return *memory ? 0 : ENOMEM;
}

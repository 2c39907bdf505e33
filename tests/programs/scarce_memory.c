/*
 * A library to preload. The allocation whose number is FAIL_ALLOCATION fails, and with a "+" after
 * the number so do all later ones. ALLOCATION_LOG names a file that gets a line for the first that
 * fails, or with the number 0 for each allocation: its callers, as FILE+ADDRESS. With the number 0,
 * FAIL_CALLERS may hold such a line, and the first allocation with those callers fails.
 *
 * Some libraries do not survive their own failures, so what they allocate cannot fail here: test
 * those under RLIMIT_AS.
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
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { MOST_CALLERS = 12, OWN_FRAMES = 2 };

void *__libc_malloc(size_t size);
void *__libc_calloc(size_t count, size_t size);
void *__libc_realloc(void *memory, size_t size);
void *__libc_memalign(size_t alignment, size_t size);

static atomic_long allocations;
static long failing;
static bool lasting;
static const char *failing_callers;
static atomic_bool callers_have_failed;
static pid_t subject; /* a child that has yet to exec is spared */
static int log_fd = -1;

__attribute__((constructor)) static void start(void)
{
    void *unused;
    backtrace(&unused, 1); /* its first call allocates */
    const char *number = getenv("FAIL_ALLOCATION");
    failing = atol(number);
    lasting = strchr(number, '+');
    failing_callers = getenv("FAIL_CALLERS");
    log_fd =
        open(getenv("ALLOCATION_LOG"), O_WRONLY | O_CREAT | O_TRUNC | O_APPEND | O_CLOEXEC, 0666);
    unsetenv("LD_PRELOAD"); /* so is a recorded command */
    subject = getpid();
}

static bool is_unguarded(const char *library)
{
    return strstr(library, "libdw") || strstr(library, "libcapstone") ||
           strstr(library, "ld-linux");
}

/* False for an allocation that is spared. */
static bool spell_callers(char *line, void *const *callers, int count)
{
    struct dl_find_object found;
    for (int i = 0; i < count && _dl_find_object(callers[i], &found) == 0; i++) {
        const struct link_map *object = found.dlfo_link_map;
        if (is_unguarded(object->l_name))
            return false;
        line += sprintf(line, "%.40s+%lx ", basename(object->l_name),
                        (unsigned long)callers[i] - 1 - object->l_addr);
    }
    strcpy(line, "\n");
    return true;
}

static __attribute__((noinline)) bool fails(void)
{
    if (!subject)
        return false;
    long number = ++allocations;
    if (number < failing || (failing && number > failing && !lasting) || getpid() != subject)
        return false;
    void *callers[OWN_FRAMES + MOST_CALLERS];
    int count = backtrace(callers, OWN_FRAMES + MOST_CALLERS);
    char line[MOST_CALLERS * 64];
    bool may_fail = spell_callers(line, callers + OWN_FRAMES, count - OWN_FRAMES);
    const char *entry = may_fail ? line : "\n";
    if (failing_callers &&
        (strcmp(entry, failing_callers) != 0 || atomic_exchange(&callers_have_failed, true)))
        return false;
    if ((!failing || number == failing) && write(log_fd, entry, strlen(entry)) < 0)
        abort();
    if (!(failing || failing_callers) || !may_fail)
        return false;
    errno = ENOMEM;
    return true;
}

void *mmap(void *address, size_t size, int rights, int flags, int fd, off_t offset)
{
    if (flags & MAP_ANONYMOUS && fails())
        return MAP_FAILED;
    return (void *)syscall(SYS_mmap, address, size, rights, flags, fd, offset);
}

void *mmap64(void *, size_t, int, int, int, off64_t) __attribute__((alias("mmap")));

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

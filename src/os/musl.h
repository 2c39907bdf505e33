/* What Cairn uses of glibc that musl lacks, or gives another meaning. A build against musl includes
 * this before every source. */
#pragma once

#include <ctype.h>
#include <elf.h>
#include <errno.h>
#include <getopt.h>
#include <malloc.h>
#include <sched.h>
#include <semaphore.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

/* Before 1.2.5 musl has no statx(), and that release's struct has no mount ID. */
#define statx kernel_statx
#define statx_timestamp kernel_statx_timestamp
#include <linux/stat.h>

static inline int statx(int folder_fd, const char *path, int flags, unsigned mask, struct statx *to)
{
    return (int)syscall(SYS_statx, folder_fd, path, flags, mask, to);
}

#ifndef ACCESSPERMS
#define ACCESSPERMS 0777
#define ALLPERMS 07777
#define DEFFILEMODE 0666
#endif
#ifndef EM_ARCV2
#define EM_ARCV2 195
#endif
#ifndef MADV_POPULATE_WRITE
#define MADV_POPULATE_WRITE 23
#endif

#define TEMP_FAILURE_RETRY(call)                           \
    ({                                                     \
        long result_;                                      \
        while ((result_ = (call)) == -1 && errno == EINTR) \
            continue;                                      \
        result_;                                           \
    })

#define tgkill(pid, tid, signal) syscall(SYS_tgkill, pid, tid, signal)
#define strfromd snprintf

/* musl's own always fail, because Linux applies them to a thread and POSIX to a process. */
#define sched_getscheduler(tid) syscall(SYS_sched_getscheduler, tid)
#define sched_setscheduler(tid, ...) syscall(SYS_sched_setscheduler, tid, __VA_ARGS__)

/* musl's allocator returns free memory without being told to. */
#define malloc_trim(padding) ((void)0)
#define mallopt(parameter, value) ((void)0)

/* The GNU form, which returns the text. */
#define strerror_r(code, text, size) (strerror_r(code, text, size), text)

/* A step of the wall clock during the wait changes its length. */
static inline int sem_wait_by_wall_clock(sem_t *semaphore, clockid_t clock,
                                         const struct timespec *until)
{
    const long second_ns = 1000000000;
    struct timespec now, wall;
    clock_gettime(clock, &now);
    clock_gettime(CLOCK_REALTIME, &wall);
    long ns = second_ns + wall.tv_nsec + until->tv_nsec - now.tv_nsec;
    wall.tv_sec += until->tv_sec - now.tv_sec - 1 + ns / second_ns;
    wall.tv_nsec = ns % second_ns;
    return sem_timedwait(semaphore, &wall);
}
#define sem_clockwait sem_wait_by_wall_clock

/* Where operands are returned in order, a lone "-" is one too, and does not end the options. */
static inline int getopt_long_with_dash(int argc, char *const *argv, const char *letters,
                                        const struct option *longs, int *index)
{
    int next = optind ? optind : 1, found = getopt_long(argc, argv, letters, longs, index);
    if (found != -1 || *letters != '-' || optind != next || next == argc)
        return found;
    optarg = argv[optind++];
    return 1;
}
#define getopt_long getopt_long_with_dash

/* Takes "%z" on its own as glibc does: Z, +hh, +hhmm or +hh:mm. */
static inline char *strptime_with_zone(const char *text, const char *format, struct tm *fields)
{
    if (strcmp(format, "%z") != 0)
        return strptime(text, format, fields);
    text += strspn(text, " ");
    if (*text == 'Z') {
        fields->tm_gmtoff = 0;
        return (char *)text + 1;
    }
    struct tm offset = {0};
    char *rest = *text == '+' || *text == '-' ? strptime(text + 1, "%H", &offset) : NULL;
    if (rest && (*rest == ':' || isdigit((unsigned char)*rest)))
        rest = strptime(rest + (*rest == ':'), "%M", &offset);
    if (rest)
        fields->tm_gmtoff = (*text == '-' ? -60L : 60L) * (offset.tm_hour * 60 + offset.tm_min);
    return rest;
}
#define strptime strptime_with_zone

static inline void closefrom(int first_fd)
{
    for (long fd = first_fd, end = sysconf(_SC_OPEN_MAX); fd < end; fd++)
        close((int)fd);
}

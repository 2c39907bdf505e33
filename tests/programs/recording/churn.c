/*
 * churn SECONDS PROCESSES BINARIES [BUSY]: a machine that is never left in peace.
 *
 * Says "ready" and waits for a line. Then, each second, it starts PROCESSES short processes, and
 * makes, runs and deletes BINARIES copies of itself, each with a build ID of its own. BUSY threads
 * keep to the C library meanwhile. It prints how many processes and binaries there were.
 */
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <spawn.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static atomic_bool over;
static double seconds;

static double read_clock(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static int compare_texts(const void *a, const void *b)
{
    return strcmp(*(char *const *)a, *(char *const *)b);
}

static inline __attribute__((always_inline)) void sort_numbers(void)
{
    char *texts[200];
    for (int i = 0; i < 200; i++)
        if (asprintf(&texts[i], "%g", drand48()) < 0)
            exit(1);
    qsort(texts, 200, sizeof *texts, compare_texts);
    for (int i = 0; i < 200; i++)
        free(texts[i]);
}

static __attribute__((noinline)) void *serve(void *unused)
{
    while (!over)
        sort_numbers();
    return unused;
}

static __attribute__((noinline)) void visit(void)
{
    while (read_clock(CLOCK_PROCESS_CPUTIME_ID) < 0.02)
        sort_numbers();
}

static void run(const char *path, const char *first, const char *second)
{
    const char *arguments[] = {path, first, second, NULL};
    pid_t pid;
    int code; /* the other thread's child may still hold a new binary open for writing */
    while ((code = posix_spawn(&pid, path, NULL, NULL, (char **)arguments, environ)) == ETXTBSY)
        usleep(1000);
    if (code != 0 || waitpid(pid, NULL, 0) != pid)
        exit(1);
}

static void run_tool(long turn)
{
    static const char *const TOOLS[][3] = {
        {"/bin/true"}, {"/bin/sh", "-c", ":"}, {"/bin/cat", "/dev/null"}, {"/bin/sleep", "0"}};
    run(TOOLS[turn % 4][0], TOOLS[turn % 4][1], TOOLS[turn % 4][2]);
}

static void run_new_binary(long turn)
{
    static const char NOTE[] = "\x14\0\0\0\3\0\0\0GNU";
    static char image[1 << 20];
    int self = open("/proc/self/exe", O_RDONLY | O_CLOEXEC);
    ssize_t size = read(self, image, sizeof image);
    char *note = size > 0 ? memmem(image, (size_t)size, NOTE, sizeof NOTE) : NULL;
    if (!note)
        exit(1);
    memcpy(note + sizeof NOTE, &turn, sizeof turn);
    char path[32];
    snprintf(path, sizeof path, "./visitor-%ld", turn);
    int copy = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0755);
    if (write(copy, image, (size_t)size) != size)
        exit(1);
    close(copy);
    close(self);
    run(path, "visit", NULL);
    unlink(path);
}

static long at_pace(double rate, void (*act)(long))
{
    double start = read_clock(CLOCK_MONOTONIC);
    long turn = 0;
    for (double now = 0; now < seconds; now = read_clock(CLOCK_MONOTONIC) - start) {
        double due = rate > 0 ? (double)turn / rate : seconds;
        if (due > now)
            usleep((useconds_t)((due - now < 1 ? due - now : 1) * 1e6));
        else
            act(turn++);
    }
    return turn;
}

static void *make_binaries(void *rate)
{
    *(double *)rate = (double)at_pace(*(double *)rate, run_new_binary);
    return NULL;
}

int main(int count, char **arguments)
{
    if (count < 4) {
        visit();
        return 0;
    }
    seconds = atof(arguments[1]);
    double binaries = atof(arguments[3]);
    puts("ready");
    fflush(stdout);
    getchar();
    pthread_t maker, server;
    for (int busy = count > 4 ? atoi(arguments[4]) : 0; busy > 0; busy--)
        pthread_create(&server, NULL, serve, NULL);
    pthread_create(&maker, NULL, make_binaries, &binaries);
    long processes = at_pace(atof(arguments[2]), run_tool);
    pthread_join(maker, NULL);
    over = true;
    printf("%ld %.0f\n", processes, binaries);
    return 0;
}

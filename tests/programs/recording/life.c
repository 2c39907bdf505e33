/* life STORY ...: the ways in which processes, threads and mappings come and go. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <fcntl.h>
#include <linux/sched.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "spin.h"

enum { WORK_MS = 100 };

static FRAME void in_child(double ms)
{
    spin(ms);
}

static FRAME void at_the_end(void)
{
    spin(WORK_MS);
}

static void say_ready(void)
{
    puts("ready");
    fflush(stdout);
}

static FRAME void fork_then_exec(char **command)
{
    if (fork() == 0) {
        in_child(WORK_MS);
        execv(command[0], command);
    }
    wait(NULL);
}

static pthread_t leader;

static FRAME void *outlive_leader(void *unused)
{
    pthread_join(leader, NULL);
    say_ready();
    getchar();
    at_the_end();
    return unused;
}

static void leave_first(void)
{
    pthread_t thread;
    leader = pthread_self();
    pthread_create(&thread, NULL, outlive_leader, NULL);
    pthread_exit(NULL);
}

static FRAME void use_pid_twice(void)
{
    pid_t pid = 4242;
    struct clone_args with_pid = {
        .exit_signal = SIGCHLD, .set_tid = (unsigned long)&pid, .set_tid_size = 1};
    for (int i = 0; i < 2; i++) {
        if (syscall(SYS_clone3, &with_pid, sizeof with_pid) == 0) {
            in_child(WORK_MS);
            _exit(0);
        }
        wait(NULL);
    }
}

/* Takes pairs of a path and a function, and prints where each function was. */
static FRAME void swap_libraries(char **names)
{
    for (; *names; names += 2) {
        void *library = dlopen(names[0], RTLD_NOW);
        void (*function)(double) = (void (*)(double))dlsym(library, names[1]);
        printf("%p\n", (void *)function);
        function(WORK_MS);
        dlclose(library);
    }
}

static double cpu_seconds(int whose)
{
    struct rusage usage;
    getrusage(whose, &usage);
    return usage.ru_utime.tv_sec + usage.ru_stime.tv_sec +
           (usage.ru_utime.tv_usec + usage.ru_stime.tv_usec) / 1e6;
}

/* Prints the CPU time of it all. Without a command the children exit at once. */
static FRAME void start_many(int count, char **command)
{
    for (int i = 0; i < count; i++) {
        if (vfork() == 0) {
            if (*command)
                execv(command[0], command);
            _exit(0);
        }
        wait(NULL);
    }
    if (!*command && fork() == 0) {
        at_the_end();
        _exit(0);
    }
    wait(NULL);
    printf("%f\n", cpu_seconds(RUSAGE_SELF) + cpu_seconds(RUSAGE_CHILDREN));
}

/* Maps code until no ring could hold the records, and only then loads the library. */
static FRAME void flood_then_load(char **names)
{
    say_ready();
    getchar();
    for (int i = 0; i < 30000; i++)
        munmap(mmap(NULL, 4096, PROT_READ | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), 4096);
    void *library = dlopen(names[0], RTLD_NOW);
    say_ready();
    getchar();
    ((void (*)(double))dlsym(library, names[1]))(WORK_MS);
    say_ready();
    getchar();
}

FRAME int main(int argc, char **argv)
{
    const char *story = argc > 1 ? argv[1] : "";
    if (!strcmp(story, "fork"))
        fork_then_exec(argv + 2);
    else if (!strcmp(story, "leave"))
        leave_first();
    else if (!strcmp(story, "reuse"))
        use_pid_twice();
    else if (!strcmp(story, "swap"))
        swap_libraries(argv + 2);
    else if (!strcmp(story, "many"))
        start_many(atoi(argv[2]), argv + 3);
    else if (!strcmp(story, "flood"))
        flood_then_load(argv + 2);
    else
        return 2;
    return 0;
}

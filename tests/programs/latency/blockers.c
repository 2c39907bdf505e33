/* blockers STORY: waits on things whose names, lengths and wakers are known. */
#define _GNU_SOURCE
#include <arpa/inet.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/file.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "../recording/spin.h"

/* As link-time optimization renames it. */
static pthread_mutex_t index_lock __asm__("index_lock.lto_priv.0") = PTHREAD_MUTEX_INITIALIZER;
static struct {
    char before[40];
    pthread_mutex_t lock;
} journal = {.lock = PTHREAD_MUTEX_INITIALIZER};
static pthread_barrier_t step;

static FRAME void flush_journal(void)
{
    usleep(250000);
    spin(50);
    pthread_mutex_unlock(&journal.lock);
}

/* It leaves by a jump to the unlock. */
static __attribute__((noipa)) void rebuild_index(void)
{
    pthread_mutex_lock(&journal.lock);
    pthread_mutex_unlock(&index_lock);
}

static FRAME void look_up(void)
{
    pthread_mutex_lock(&index_lock);
}

static FRAME void *hold_journal(void *unused)
{
    pthread_setname_np(pthread_self(), "flusher");
    pthread_mutex_lock(&journal.lock);
    pthread_barrier_wait(&step);
    flush_journal();
    return unused;
}

static FRAME void *hold_index(void *unused)
{
    pthread_setname_np(pthread_self(), "indexer");
    pthread_mutex_lock(&index_lock);
    pthread_barrier_wait(&step);
    rebuild_index();
    return unused;
}

static void *sleep_on(void *unused)
{
    pthread_setname_np(pthread_self(), "sleeper");
    pause();
    return unused;
}

static void chain(void)
{
    pthread_t threads[2], sleeper;
    pthread_create(&sleeper, NULL, sleep_on, NULL);
    pthread_barrier_init(&step, NULL, 3);
    pthread_create(&threads[0], NULL, hold_journal, NULL);
    pthread_create(&threads[1], NULL, hold_index, NULL);
    pthread_barrier_wait(&step);
    look_up();
    pthread_join(threads[0], NULL);
    pthread_join(threads[1], NULL);
}

/* The same stack runs before, during and after the other thread's wait. */
static FRAME void *work_in_shifts(void *unused)
{
    pthread_mutex_lock(&index_lock);
    for (volatile int shift = 0; shift < 3; shift++) {
        if (shift == 1)
            pthread_barrier_wait(&step);
        if (shift == 2)
            pthread_mutex_unlock(&index_lock);
        spin(100);
    }
    return unused;
}

static void shifts(void)
{
    pthread_t worker;
    pthread_barrier_init(&step, NULL, 2);
    pthread_create(&worker, NULL, work_in_shifts, NULL);
    pthread_barrier_wait(&step);
    look_up();
    pthread_join(worker, NULL);
}

static FRAME int await_byte(int fd)
{
    return (int)read(fd, &(char){0}, 1);
}

static FRAME void await_request(int fd)
{
    await_byte(fd);
}

static FRAME void await_reply(int fd)
{
    await_byte(fd);
}

static FRAME int send_later(int fd, int ms)
{
    usleep(ms * 1000);
    return (int)write(fd, "x", 1);
}

static void pipes(void)
{
    int slow[2], quick[2], other[2];
    if (pipe(slow) || pipe(quick) || pipe(other))
        return;
    pid_t child = fork();
    for (int i = 0; i < 10; i++) {
        child ? await_request(slow[0]) : (void)send_later(slow[1], 40);
        child ? await_request(quick[0]) : (void)send_later(quick[1], 10);
        child ? await_reply(other[0]) : (void)send_later(other[1], 20);
    }
    child ? waitpid(child, NULL, 0) : usleep(100000);
}

static FRAME void by_poll(int fd)
{
    poll(&(struct pollfd){fd, POLLIN}, 1, -1);
}

static FRAME void by_epoll(int fd)
{
    int set = epoll_create1(0);
    epoll_ctl(set, EPOLL_CTL_ADD, fd, &(struct epoll_event){EPOLLIN});
    epoll_wait(set, &(struct epoll_event){0}, 1, -1);
}

static FRAME void lock_file(void)
{
    flock(open("secret-ledger", O_RDONLY), LOCK_EX);
}

/* Prints the port. */
static void peers(void)
{
    struct sockaddr_in address = {AF_INET, 0, {htonl(INADDR_LOOPBACK)}};
    int listener = socket(AF_INET, SOCK_STREAM, 0), client = socket(AF_INET, SOCK_STREAM, 0);
    int file = open("secret-ledger", O_RDONLY | O_CREAT, 0600);
    if (flock(file, LOCK_EX) || bind(listener, &address, sizeof address) || listen(listener, 1) ||
        getsockname(listener, &address, &(socklen_t){sizeof address}) ||
        connect(client, &address, sizeof address))
        return;
    if (fork() == 0) {
        int server = accept(listener, NULL, NULL);
        for (int i = 0; i < 3; i++)
            send_later(server, 80);
        usleep(80000);
        _exit(flock(file, LOCK_UN));
    }
    await_byte(client);
    by_poll(client);
    await_byte(client);
    by_epoll(client);
    lock_file();
    printf("%d\n", ntohs(address.sin_port));
    fflush(stdout);
    usleep(300000);
}

/* Until another process opens it for writing. */
static FRAME void open_fifo(void)
{
    puts("ready");
    fflush(stdout);
    close(open("secret-fifo", O_RDONLY));
}

static FRAME void launch(void)
{
    if (vfork() == 0) { /* NOLINT(clang-analyzer-security.insecureAPI.vfork) */
        usleep(100000); /* NOLINT(clang-analyzer-unix.Vfork) */
        _exit(0);
    }
}

int main(int argc, char **argv)
{
    /* A thread that a busy machine keeps waiting for a CPU changes the lengths of the waits. */
    setpriority(PRIO_PROCESS, 0, -20);
    const char *story = argc > 1 ? argv[1] : "";
    if (!strcmp(story, "chain"))
        chain();
    else if (!strcmp(story, "shifts"))
        shifts();
    else if (!strcmp(story, "pipes"))
        pipes();
    else if (!strcmp(story, "peers"))
        peers();
    else if (!strcmp(story, "fifo"))
        open_fifo();
    else if (!strcmp(story, "launch"))
        launch();
    else
        await_byte(STDIN_FILENO);
    return 0;
}

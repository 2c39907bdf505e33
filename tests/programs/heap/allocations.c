/*
 * allocations MODE [NUMBER]: allocates in a known way. "ready" is followed by a wait for a line.
 * Nothing here but the modes themselves allocates.
 */
#define _GNU_SOURCE
#include <errno.h>
#include <malloc.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

#define SITE __attribute__((noinline, noclone)) static void
#define MIB (1L << 20)

static void *volatile latest;
static volatile size_t too_much = (size_t)1 << 60;
static char **arguments;

static void *use(void *block)
{
    if (!block || block == MAP_FAILED)
        abort();
    return latest = block;
}

static void pause_for_line(void)
{
    char byte;
    if (write(1, "ready\n", 6) != 6 || read(0, &byte, 1) < 0)
        abort();
}

SITE churn(void)
{
    for (int i = 0; i < 5; i++)
        free(use(malloc(4000)));
}

SITE leak(void)
{
    use(malloc(200));
}

SITE cache(void **block)
{
    *block = use(malloc(40 * MIB));
}

static void leaks(long rounds)
{
    void *block;
    cache(&block);
    for (long i = 0; i < rounds; i++) {
        churn();
        leak();
    }
    free(block);
}

/* Each leaves one block of its own size, and frees another. */
#define TWICE(name, call)     \
    SITE by_##name(void)      \
    {                         \
        void *first = (call); \
        use(first);           \
        use(call);            \
        free(first);          \
    }

static inline __attribute__((always_inline)) void *aligned_by_posix(size_t size)
{
    void *block;
    return posix_memalign(&block, 256, size) ? NULL : block;
}

TWICE(malloc, malloc(101))
TWICE(calloc, calloc(2, 51))
TWICE(realloc, realloc(use(malloc(1)), 103))
TWICE(reallocarray, reallocarray(use(malloc(1)), 4, 26))
TWICE(posix_memalign, aligned_by_posix(105))
TWICE(memalign, memalign(64, 106))
TWICE(aligned_alloc, aligned_alloc(64, 128))
TWICE(valloc, valloc(108))
TWICE(strdup, strdup(arguments[1]))

SITE failing(void)
{
    void *block = use(malloc(109));
    if ((latest = malloc(too_much)) || (latest = calloc(too_much, too_much)) ||
        (latest = realloc(block, too_much)))
        abort();
}

static void family(long unused)
{
    by_malloc();
    by_calloc();
    by_realloc();
    by_reallocarray();
    by_posix_memalign();
    by_memalign();
    by_aligned_alloc();
    by_valloc();
    by_strdup();
    failing();
}

#define MAP(place, size, protection, more) \
    use(mmap(place, size, protection, MAP_PRIVATE | MAP_ANONYMOUS | (more), -1, 0))

SITE trimmed(void)
{
    char *start = MAP(NULL, 8 * MIB, PROT_WRITE, 0);
    munmap(start, MIB);
    munmap(start + 3 * MIB, 2 * MIB);
    MAP(start + 7 * MIB, MIB, PROT_NONE, MAP_FIXED);
}

SITE grown(void)
{
    void *start = use(mremap(MAP(NULL, 65536, PROT_WRITE, 0), 65536, 3 * MIB, MREMAP_MAYMOVE));
    if (mremap(start, 3 * MIB, too_much, MREMAP_MAYMOVE) != MAP_FAILED)
        abort();
}

SITE returned(void)
{
    munmap(MAP(NULL, 2 * MIB, PROT_WRITE, 0), 2 * MIB);
    MAP(NULL, 64 * MIB, PROT_NONE, 0);
}

SITE through_malloc(void)
{
    use(malloc(16 * MIB));
}

static void mappings(long unused)
{
    trimmed();
    grown();
    returned();
    through_malloc();
}

SITE in_thread(void **block)
{
    *block = use(malloc(1000));
}

static void *work(void *blocks)
{
    for (int i = 0; i < 500; i++)
        in_thread((void **)blocks + i);
    return NULL;
}

SITE in_child(void)
{
    use(malloc(777));
}

/* Half of each thread's blocks are freed by another. A child frees its parent's, which stay. */
static void tasks(long unused)
{
    static void *blocks[24][500];
    pthread_t threads[24];
    for (int i = 0; i < 24; i++)
        pthread_create(&threads[i], NULL, work, blocks[i]);
    for (int i = 0; i < 24; i++) {
        pthread_join(threads[i], NULL);
        for (int j = 0; j < 250; j++)
            free(blocks[i][j]);
    }
    for (int way = 0; way < 3; way++) {
        if ((way == 1 ? syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0) : fork()) == 0) {
            free(blocks[0][499]);
            in_child();
            if (way == 2)
                execl(arguments[0], arguments[0], "leaks", "10", NULL);
            _exit(0);
        }
        wait(NULL);
    }
}

SITE descend(long depth)
{
    volatile char room[1000];
    room[0] = 1;
    if (depth)
        descend(depth - 1);
    else
        leak();
    room[1] = room[0];
}

SITE on_fiber(void)
{
    descend(3);
    latest = NULL;
}

static void stacks(long depth)
{
#ifdef __GLIBC__
    static ucontext_t home, fiber;
    char *stack = MAP(NULL, 2 * 16384, PROT_READ | PROT_WRITE, 0);
    mprotect(stack + 16384, 16384, PROT_NONE);
    getcontext(&fiber);
    fiber.uc_stack = (stack_t){.ss_sp = stack, .ss_size = 16384};
    fiber.uc_link = &home;
    makecontext(&fiber, on_fiber, 0);
    swapcontext(&home, &fiber);
#endif
    descend(depth);
    descend(1);
}

/* Fails if what a program can see of itself is not as it left it. */
static void manners(long unused)
{
    if (dup(0) != 3)
        exit(1);
    for (int number = 1; number < SIGRTMIN - 2; number++) {
        struct sigaction action;
        if (sigaction(number, NULL, &action) == 0 && action.sa_handler > SIG_IGN)
            exit(2);
    }
    for (int fd = 0; fd < 1024; fd++)
        close(fd);
    pid_t child = fork();
    errno = EDOM;
    descend(100);
    churn();
    if (errno != EDOM || dup(0) >= 0)
        exit(3);
    int status = 0;
    if (child)
        wait(&status);
    exit(WEXITSTATUS(status));
}

SITE small(void)
{
    free(use(malloc(24)));
}

SITE large(void)
{
    free(use(malloc(100000)));
}

SITE mixed(size_t size)
{
    use(malloc(size));
}

/* Each process draws its own samples. */
static void seeds(long count)
{
    while (count--) {
        if (fork() == 0) {
            for (int i = 0; i < 20000; i++) {
                small();
                if (i % 1000 == 0)
                    large();
                if (i % 100 == 0)
                    mixed((size_t)16 << i / 100 % 14);
            }
            _exit(0);
        }
        wait(NULL);
    }
}

SITE held(void **block)
{
    *block = use(malloc(16));
}

/* Frees all that it holds, while the recorder may be stopped. */
static void stalled(long count)
{
    static void *blocks[200000];
    for (long i = 0; i < count; i++)
        held(&blocks[i]);
    leak();
    pause_for_line();
    for (long i = 0; i < 100000; i++)
        small();
    for (long i = 0; i < count; i++)
        free(blocks[i]);
    pause_for_line();
    if (fork() == 0)
        execlp("true", "true", NULL);
    wait(NULL);
}

SITE early(void **block)
{
    *block = use(malloc(3 * MIB));
}

SITE spike(void)
{
    free(use(malloc(50 * MIB)));
}

SITE drip(void)
{
    use(malloc(10000));
}

/* In steps of 10 ms. `early` is freed a third of the way, and then comes the peak. */
static void phases(long steps)
{
    void *first, *second;
    early(&first);
    cache(&second);
    for (long i = 0; i < steps; i++) {
        if (i == steps / 3) {
            free(first);
            spike();
        }
        drip();
        usleep(10000);
    }
}

static void *serve(void *rounds)
{
    leaks((long)rounds);
    family(0);
    mappings(0);
    return NULL;
}

static void waiting(long rounds)
{
    pthread_t thread;
    void *before = use(malloc(5));
    pause_for_line();
    free(before);
    pthread_create(&thread, NULL, serve, (void *)rounds);
    pthread_join(thread, NULL);
    pause_for_line();
}

int main(int count, char **words)
{
#define MODE(name)  \
    {               \
#name, name \
    }
    static const struct {
        const char *name;
        void (*run)(long number);
    } MODES[] = {MODE(leaks),   MODE(family), MODE(mappings), MODE(tasks),  MODE(stacks),
                 MODE(manners), MODE(seeds),  MODE(stalled),  MODE(phases), MODE(waiting)};
    arguments = words;
    for (size_t i = 0; i < sizeof MODES / sizeof *MODES; i++)
        if (strcmp(words[1], MODES[i].name) == 0)
            MODES[i].run(count > 2 ? atol(words[2]) : 0);
    return 0;
}

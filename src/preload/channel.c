#include "preload/channel.h"

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <time.h>

#include "base/numbers.h"
#include "preload/machine_code.h"

/* How long a full ring holds the program up, once, if the recorder shows no sign of life. */
#define STALL_TIMEOUT_NS (500 * NS_PER_MS)
#define EXACT_STALL_TIMEOUT_NS (2 * NS_PER_SECOND)
#define NAP_NS (100 * NS_PER_US)

/* The records are mapped twice in a row, so one that wraps around still lies together. */
enum {
    FILE_BYTES = HEAP_HEADER_BYTES + HEAP_RING_BYTES,
    MAPPED_BYTES = FILE_BYTES + HEAP_RING_BYTES,
};

enum { PREFETCH_BYTES = 1024 };

enum status { UNCONNECTED, CONNECTING, CONNECTED, NOT_RECORDED };

/* MADV_WIPEONFORK zeroes it in a child, however that was forked. */
struct connection {
    enum status status;
    uint64_t given_up_at; /* the recorder's progress when waiting for it was in vain */
};

static struct {
    struct loaded_module library;
    bool is_bypassed;
    int (*read_clock)(clockid_t clock, struct timespec *now);
    struct heap_settings *settings, own_settings;
    struct connection *connection; /* NULL if there is no recorder */
    struct heap_ring *ring;
    struct heap_rules rules;
    uint64_t generation;
} channel;

static int64_t now_ns(clockid_t clock)
{
    struct timespec now = {0};
    if (channel.read_clock)
        channel.read_clock(clock, &now);
    else
        SYSTEM_CALL(clock_gettime, clock, (long)&now);
    return now.tv_sec * NS_PER_SECOND + now.tv_nsec;
}

/* The path of a file beside the library, whose own name is longer. */
static void find_sibling(struct sockaddr_un *address, const char *name)
{
    char *path = address->sun_path;
    size_t end = 0;
    for (size_t i = 0; i < sizeof address->sun_path - sizeof HEAP_SETTINGS_NAME; i++) {
        if (!(path[i] = channel.library.path[i]))
            break;
        end = path[i] == '/' ? i + 1 : end;
    }
    while ((path[end++] = *name++))
        continue;
    address->sun_family = AF_UNIX;
}

static long open_sibling(const char *name, int mode)
{
    struct sockaddr_un file;
    find_sibling(&file, name);
    return SYSTEM_CALL(openat, AT_FDCWD, (long)file.sun_path, mode | O_CLOEXEC);
}

static const struct rule_bucket *open_rules(void)
{
    long fd = open_sibling(HEAP_RULES_NAME, O_RDONLY);
    long table = SYSTEM_CALL(mmap, 0, HEAP_RULES_BYTES, PROT_READ, MAP_SHARED, fd);
    SYSTEM_CALL(close, fd);
    return table < 0 ? NULL : (const void *)table;
}

/* A process of another user may only read them, and so cannot count its effort. */
static struct heap_settings *open_settings(void)
{
    long fd = open_sibling(HEAP_SETTINGS_NAME, O_RDWR);
    if (fd < 0 && (fd = open_sibling(HEAP_SETTINGS_NAME, O_RDONLY)) < 0)
        return NULL;
    long size = sizeof channel.own_settings;
    bool is_whole = SYSTEM_CALL(read, fd, (long)&channel.own_settings, size) == size;
    long shared = SYSTEM_CALL(mmap, 0, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd);
    SYSTEM_CALL(close, fd);
    return !is_whole ? NULL : shared < 0 ? &channel.own_settings : (void *)shared;
}

void channel_init(struct loaded_module library, bool is_bypassed)
{
    channel.library = library;
    channel.is_bypassed = is_bypassed;
    channel.read_clock = find_definition(VDSO_CLOCK, BEFORE_LIBRARY).address;
    if (!(channel.settings = open_settings()) || !(channel.ring = map_zeros(MAPPED_BYTES)))
        return;
    channel.rules = (struct heap_rules){open_rules(),
                                        mix_word(library.start, (uint64_t)now_ns(CLOCK_MONOTONIC))};
    struct connection *connection = map_zeros(sizeof *connection);
    if (SYSTEM_CALL(madvise, (long)connection, sizeof *connection, MADV_WIPEONFORK) == 0)
        channel.connection = connection;
}

static bool map_part(long fd, long at, long size, long offset)
{
    return SYSTEM_CALL(mmap, (long)channel.ring + at, size, PROT_READ | PROT_WRITE,
                       MAP_SHARED | MAP_FIXED, fd, offset) >= 0;
}

/* A child's ring takes the place of its parent's. Exceeding RLIMIT_FSIZE would raise SIGXFSZ. */
static bool map_ring(long fd)
{
    struct rlimit limit = {0};
    SYSTEM_CALL(prlimit64, 0, RLIMIT_FSIZE, 0, (long)&limit);
    return limit.rlim_cur >= FILE_BYTES && SYSTEM_CALL(ftruncate, fd, FILE_BYTES) == 0 &&
           SYSTEM_CALL(fcntl, fd, F_ADD_SEALS, F_SEAL_SHRINK) == 0 &&
           map_part(fd, 0, FILE_BYTES, 0) &&
           map_part(fd, FILE_BYTES, HEAP_RING_BYTES, HEAP_HEADER_BYTES) &&
           SYSTEM_CALL(madvise, (long)channel.ring, MAPPED_BYTES, MADV_DONTDUMP) == 0;
}

static bool send_descriptor(long socket, long fd)
{
    struct {
        _Alignas(struct cmsghdr) char header[sizeof(struct cmsghdr)];
        int fd;
    } control = {.fd = (int)fd};
    struct iovec byte = {&control.fd, 1};
    struct msghdr message = {.msg_iov = &byte,
                             .msg_iovlen = 1,
                             .msg_control = &control,
                             .msg_controllen = sizeof control};
    *CMSG_FIRSTHDR(&message) = (struct cmsghdr){CMSG_LEN(sizeof(int)), SOL_SOCKET, SCM_RIGHTS};
    return SYSTEM_CALL(sendmsg, socket, (long)&message, MSG_NOSIGNAL) == 1;
}

static bool hand_ring_over(long socket)
{
    struct sockaddr_un address;
    find_sibling(&address, HEAP_SOCKET_NAME);
    if (SYSTEM_CALL(connect, socket, (long)&address, sizeof address) != 0)
        return false;
    long fd = SYSTEM_CALL(memfd_create, (long)"cairn-heap", MFD_CLOEXEC | MFD_ALLOW_SEALING);
    bool is_sent = fd >= 0 && map_ring(fd) && send_descriptor(socket, fd);
    SYSTEM_CALL(close, fd);
    return is_sent;
}

static bool connect_process(void)
{
    long socket = SYSTEM_CALL(socket, AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK);
    bool is_sent = socket >= 0 && hand_ring_over(socket);
    SYSTEM_CALL(close, socket);
    struct heap_start *start = is_sent ? (void *)channel_reserve(HEAP_START, sizeof *start) : NULL;
    if (!start)
        return false;
    start->record.address = channel.library.start;
    start->record.bytes = channel.library.end - channel.library.start;
    start->space = channel.rules.space;
    start->pid = (int32_t)SYSTEM_CALL(getpid, 0);
    start->is_bypassed = channel.is_bypassed;
    channel.generation = (uint64_t)start->record.time_ns;
    channel_commit(&start->record);
    return true;
}

bool channel_is_open(void)
{
    if (!channel.connection)
        return false;
    enum status *shared = &channel.connection->status;
    enum status status = __atomic_load_n(shared, __ATOMIC_ACQUIRE);
    if (status == UNCONNECTED && __atomic_compare_exchange_n(shared, &status, CONNECTING, false,
                                                             __ATOMIC_ACQUIRE, __ATOMIC_ACQUIRE)) {
        status = connect_process() ? CONNECTED : NOT_RECORDED;
        __atomic_store_n(shared, status, __ATOMIC_RELEASE);
    }
    return status == CONNECTED && !__atomic_load_n(&channel.ring->is_closed, __ATOMIC_RELAXED);
}

uint64_t channel_generation(void)
{
    return channel.generation;
}

struct heap_rules channel_rules(void)
{
    return channel.rules;
}

uint64_t channel_next_period(uint64_t effort)
{
    uint64_t period = heap_period(channel.settings);
    if (!channel.settings->period && period < HEAP_LAST_PERIOD)
        __atomic_fetch_add(&channel.settings->effort, effort, __ATOMIC_RELAXED);
    return period;
}

/* Never 0. */
static uint64_t recorder_progress(void)
{
    return 1 + __atomic_load_n(&channel.ring->tail, __ATOMIC_RELAXED) +
           __atomic_load_n(&channel.ring->heartbeat, __ATOMIC_RELAXED);
}

/* Naps are counted, not timed: the whole job may have been stopped meanwhile. */
static bool await_progress(uint64_t seen)
{
    uint64_t *given_up_at = &channel.connection->given_up_at;
    int64_t timeout_ns = channel.settings->period == 1 ? EXACT_STALL_TIMEOUT_NS : STALL_TIMEOUT_NS;
    for (int64_t napped_ns = 0; recorder_progress() == seen;) {
        if (napped_ns >= timeout_ns)
            __atomic_store_n(given_up_at, seen, __ATOMIC_RELAXED);
        if (__atomic_load_n(given_up_at, __ATOMIC_RELAXED) == seen || !channel_is_open())
            return false;
        const struct timespec nap = {0, NAP_NS + napped_ns / 16};
        SYSTEM_CALL(clock_nanosleep, CLOCK_MONOTONIC, 0, (long)&nap);
        napped_ns += nap.tv_nsec;
    }
    return true;
}

/* Gives a head after which so much fits. */
static bool await_room(size_t size, size_t most_used, __u64 *head)
{
    for (;;) {
        uint64_t seen = recorder_progress();
        uint64_t tail = __atomic_load_n(&channel.ring->tail, __ATOMIC_ACQUIRE);
        *head = __atomic_load_n(&channel.ring->head, __ATOMIC_RELAXED);
        if (*head + size - tail <= most_used)
            return true;
        if (!await_progress(seen))
            return false;
    }
}

bool channel_await_room(void)
{
    return await_room(HEAP_RING_BYTES / 16, HEAP_RING_BYTES / 2, &(__u64){0});
}

struct heap_record *channel_reserve(enum heap_record_kind kind, size_t size)
{
    bool is_sample = kind == HEAP_ALLOCATION || kind == HEAP_MAPPING;
    __u64 position;
    do {
        if (!await_room(size, HEAP_RING_BYTES >> is_sample, &position))
            return NULL;
    } while (!__atomic_compare_exchange_n(&channel.ring->head, &position, position + size, false,
                                          __ATOMIC_RELAXED, __ATOMIC_RELAXED));
    struct heap_record *record =
        (void *)((char *)channel.ring + HEAP_HEADER_BYTES + position % HEAP_RING_BYTES);
    /* A free need only follow what came before it, and the recorder sees to that. */
    bool is_free = kind == HEAP_FREE || kind == HEAP_TEMPORARY_FREE;
    int64_t time_ns = now_ns(is_free ? CLOCK_MONOTONIC_COARSE : CLOCK_MONOTONIC);
    *record = (struct heap_record){position, (uint32_t)size, kind, time_ns};
    for (size_t ahead = 0; ahead < MIN(size, PREFETCH_BYTES); ahead += HEAP_LINE_BYTES)
        __builtin_prefetch((char *)record + PREFETCH_BYTES + ahead, true);
    return record;
}

void channel_commit(struct heap_record *record)
{
    __atomic_store_n(&record->seal, heap_seal(record->seal), __ATOMIC_RELEASE);
}

void channel_lose_sample(uint64_t bytes)
{
    __atomic_fetch_add(&channel.ring->lost.bytes, bytes, __ATOMIC_RELAXED);
    __atomic_fetch_add(&channel.ring->lost.samples, 1, __ATOMIC_RELAXED);
}

void channel_lose_free(void)
{
    __atomic_fetch_add(&channel.ring->lost.frees, 1, __ATOMIC_RELAXED);
}

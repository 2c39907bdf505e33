/* The heap's feed, against a child that hands over a ring of one record and ends. */
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <sys/wait.h>

#include "os/clock.h"
#include "record/linux/heap/heap_feed.h"
#include "record/linux/heap/heap_run.h"
#include "support/c/unit.h"

static bool fill_ring(int fd)
{
    const struct heap_record record = {heap_seal(0), sizeof record, HEAP_FREE,
                                       clock_monotonic_ns()};
    const struct heap_ring header = {.head = sizeof record};
    return ftruncate(fd, HEAP_HEADER_BYTES + HEAP_RING_BYTES) == 0 &&
           fcntl(fd, F_ADD_SEALS, F_SEAL_SHRINK) == 0 &&
           pwrite(fd, &header, sizeof header, 0) > 0 &&
           pwrite(fd, &record, sizeof record, HEAP_HEADER_BYTES) > 0;
}

static bool hand_over(int fd, int listener)
{
    _Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof fd)] = {0};
    struct iovec byte = {&fd, 1};
    const struct msghdr message = {.msg_iov = &byte,
                                   .msg_iovlen = 1,
                                   .msg_control = control,
                                   .msg_controllen = sizeof control};
    struct cmsghdr *header = (void *)control;
    *header = (struct cmsghdr){
        .cmsg_len = CMSG_LEN(sizeof fd), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS};
    memcpy(CMSG_DATA(header), &fd, sizeof fd);
    int connection = socket(AF_UNIX, SOCK_SEQPACKET, 0);
    struct sockaddr_un address;
    socklen_t size = sizeof address;
    return getsockname(listener, (void *)&address, &size) == 0 &&
           connect(connection, (const void *)&address, size) == 0 &&
           sendmsg(connection, &message, 0) == 1;
}

static void run_child(int listener)
{
    int status = -1;
    pid_t child = fork();
    if (child == 0) {
        int fd = memfd_create("ring", MFD_ALLOW_SEALING);
        _exit(!fill_ring(fd) || !hand_over(fd, listener));
    }
    waitpid(child, &status, 0);
    assert_int_equal(status, 0);
}

static size_t runs_before(struct heap_feed *feed, int64_t until_ns)
{
    SCOPED(batch) batch = {.until_ns = until_ns};
    heap_feed_read(feed, &batch, false);
    return batch.items.count;
}

/* In the earlier batch its records would come before its fork, and be dropped. */
TEST(a_process_that_lives_wholly_after_a_batchs_time_is_in_the_next_batch)
{
    AUTO_FD listener = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK, 0);
    const struct sockaddr_un any = {AF_UNIX}; /* the kernel picks an abstract name */
    assert_true(bind(listener, (const void *)&any, sizeof any.sun_family) == 0 &&
                listen(listener, 1) == 0);
    struct heap_feed *feed = heap_feed_new(&(struct heap_feed_options){listener}, NULL);
    int64_t before_ns = clock_monotonic_ns();
    run_child(listener);
    assert_int_equal(runs_before(feed, before_ns), 0);
    assert_int_equal(runs_before(feed, clock_monotonic_ns()), 1);
    assert_int_equal(runs_before(feed, clock_monotonic_ns()), 0);
    heap_feed_free(feed);
}

RUN_TESTS(cmocka_unit_test(a_process_that_lives_wholly_after_a_batchs_time_is_in_the_next_batch));

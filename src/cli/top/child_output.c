#include "cli/top/child_output.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <pty.h>
#include <signal.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include "base/numbers.h"
#include "base/quantity.h"
#include "cli/tui/terminal.h"

/* More than a terminal scrolls back. */
#define KEPT_BYTES (16 * MIB)

/* A pseudo-terminal buffers far less than this many blocks. */
enum { BLOCK_BYTES = 4096, BUFFERED_BLOCKS = 256 };

/* The relaying process. Each order is a bool, whether to hold, and is answered with the number of
 * bytes held. */
struct holder {
    int orders_fd, output_fd; /* -1 after their ends */
    uint8_t *ring;            /* of KEPT_BYTES */
    uint64_t size;            /* of all that has been read and not passed on */
    bool holds;
};

static void pass_on(struct holder *holder)
{
    size_t end = holder->size % KEPT_BYTES;
    if (holder->size > KEPT_BYTES) {
        char line[160];
        snprintf(line, sizeof line,
                 "cairn: %s of the command's output are left out here; redirect it to keep all\n",
                 quantity_bytes((double)(holder->size - KEPT_BYTES)).text);
        terminal_write(line, strlen(line));
    }
    if (holder->size >= KEPT_BYTES)
        terminal_write(holder->ring + end, KEPT_BYTES - end);
    terminal_write(holder->ring, end);
    holder->size = 0;
}

/* False if there is nothing to read now. */
static bool read_block(struct holder *holder)
{
    size_t end = holder->size % KEPT_BYTES;
    ssize_t size = read(holder->output_fd, holder->ring + end, MIN(BLOCK_BYTES, KEPT_BYTES - end));
    holder->size += (size_t)MAX(size, 0);
    if (size == 0 || (size < 0 && errno != EAGAIN))
        fd_close(&holder->output_fd);
    if (!holder->holds)
        pass_on(holder);
    return size > 0;
}

static void obey(struct holder *holder)
{
    holder->holds = false;
    if (recv(holder->orders_fd, &holder->holds, sizeof holder->holds, 0) <= 0)
        fd_close(&holder->orders_fd);
    if (!holder->holds)
        pass_on(holder);
    for (size_t i = 0; !holder->holds && i < BUFFERED_BLOCKS && read_block(holder); i++)
        continue;
    uint64_t size = MIN(holder->size, KEPT_BYTES);
    send(holder->orders_fd, &size, sizeof size, MSG_NOSIGNAL);
}

static _Noreturn void run_holder(struct holder holder)
{
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, NULL);
    fcntl(holder.output_fd, F_SETFL, O_NONBLOCK);
    while (holder.orders_fd >= 0 || holder.output_fd >= 0) {
        struct pollfd fds[] = {{holder.orders_fd, POLLIN}, {holder.output_fd, POLLIN}};
        poll(fds, COUNT_OF(fds), -1);
        if (fds[1].revents)
            read_block(&holder);
        if (fds[0].revents)
            obey(&holder);
    }
    _exit(EXIT_SUCCESS);
}

/* Cairn's side. */

/* A terminal and not a pipe, so that the command buffers and colours as it otherwise would. */
static bool open_terminal(int *output_fd, int *command_fd)
{
    struct termios modes;
    struct winsize size = {0};
    ioctl(STDOUT_FILENO, TIOCGWINSZ, &size);
    if (tcgetattr(STDOUT_FILENO, &modes) != 0)
        return false;
    modes.c_oflag &= ~(tcflag_t)OPOST; /* the real one does that */
    return openpty(output_fd, command_fd, NULL, &modes, &size) == 0 &&
           fcntl(*command_fd, F_SETFD, FD_CLOEXEC) == 0;
}

static bool fail_to_hold(struct error *err)
{
    return fail(err, "cannot hold the command's output back from the screen: %s; use --plain",
                strerror(errno));
}

static bool fork_holder(struct child_output *child_output, int *command_fd)
{
    AUTO_FREE uint8_t *ring = malloc(KEPT_BYTES); /* here, where a failure can be told */
    AUTO_FD output_fd = -1;
    int ends[2];
    if (!ring || !open_terminal(&output_fd, command_fd) ||
        socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0)
        return false;
    AUTO_FD theirs = ends[1];
    child_output->orders_fd = ends[0];
    pid_t pid = fork();
    if (pid == 0) {
        close(child_output->orders_fd);
        close(*command_fd);
        run_holder((struct holder){theirs, output_fd, ring});
    }
    return pid > 0;
}

static int in_place_of_screen(int fd, int other_fd)
{
    unsigned device, screen;
    bool is_screen = ioctl(fd, TIOCGDEV, &device) == 0 &&
                     ioctl(STDOUT_FILENO, TIOCGDEV, &screen) == 0 && device == screen;
    return is_screen ? other_fd : fd;
}

bool child_output_launch(struct child_output *child_output, struct launch *launch,
                         const struct record_request *request, struct error *err)
{
    AUTO_FD command_fd = -1;
    AUTO_FD nothing = open("/dev/null", O_RDONLY | O_CLOEXEC);
    if (nothing < 0 || !fork_holder(child_output, &command_fd))
        return fail_to_hold(err);
    const struct workload_streams streams = {in_place_of_screen(STDIN_FILENO, nothing), command_fd,
                                             in_place_of_screen(STDERR_FILENO, command_fd)};
    if (!launch_init(launch, request, streams, err))
        return false;
    /* The command may open it again, as /dev/stderr. */
    return !launch->changes_user || fchown(command_fd, launch->owner.uid, (gid_t)-1) == 0 ||
           fail_to_hold(err);
}

uint64_t child_output_hold(const struct child_output *child_output, bool holds)
{
    uint64_t size = 0;
    if (child_output->orders_fd >= 0 &&
        send(child_output->orders_fd, &holds, sizeof holds, MSG_NOSIGNAL) > 0)
        TEMP_FAILURE_RETRY(recv(child_output->orders_fd, &size, sizeof size, 0));
    return size;
}

void child_output_fini(struct child_output *child_output)
{
    child_output_hold(child_output, false);
    fd_close(&child_output->orders_fd);
}

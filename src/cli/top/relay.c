#include "cli/top/relay.h"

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
#include "cli/top/terminal.h"

/* So much of the latest output is always kept, which is more than a terminal scrolls back. */
#define KEPT_BYTES (16 * MIB)

/* A pseudo-terminal buffers far less than this many blocks. */
enum { BLOCK_BYTES = 4096, BUFFERED_BLOCKS = 256, STREAM_COUNT = 3 };

/* Each is answered with the number of bytes held. */
enum order { ORDER_HOLD, ORDER_PASS, ORDER_COUNT_BYTES };

struct relay {
    int orders_fd;
    int command_fd; /* the command's terminal, until it has been forked */
};

/* The relaying process. */

struct holder {
    int orders_fd, output_fd; /* -1 after their ends */
    struct buffer earlier, latest;
    uint64_t dropped_bytes; /* before `earlier` */
    bool holds;
    bool is_full; /* memory is; the command then waits, as it would for a stalled terminal */
};

static void tell_of_dropped(uint64_t bytes)
{
    char line[160];
    snprintf(line, sizeof line,
             "cairn: %s of the command's output are left out here; redirect it to keep all\n",
             quantity_bytes((double)bytes).text);
    terminal_write(line, strlen(line));
}

static void pass_on(struct holder *holder)
{
    if (holder->dropped_bytes)
        tell_of_dropped(holder->dropped_bytes);
    terminal_write(holder->earlier.bytes, holder->earlier.size);
    terminal_write(holder->latest.bytes, holder->latest.size);
    buffer_fini(&holder->earlier);
    buffer_fini(&holder->latest);
    *holder = (struct holder){holder->orders_fd, holder->output_fd, .holds = holder->holds};
}

static void drop_earlier(struct holder *holder)
{
    const struct buffer spare = holder->earlier;
    holder->dropped_bytes += spare.size;
    holder->earlier = holder->latest;
    holder->latest = spare;
    buffer_clear(&holder->latest);
}

/* False if there is nothing to read now. */
static bool read_block(struct holder *holder)
{
    if (holder->latest.size >= KEPT_BYTES)
        drop_earlier(holder);
    uint8_t *block = buffer_reserve(&holder->latest, BLOCK_BYTES);
    if ((holder->is_full = !block))
        return false;
    ssize_t size = read(holder->output_fd, block, BLOCK_BYTES);
    holder->latest.size += (size_t)MAX(size, 0);
    if (size == 0 || (size < 0 && errno != EAGAIN))
        fd_close(&holder->output_fd);
    if (!holder->holds)
        pass_on(holder);
    return size > 0;
}

static void obey(struct holder *holder)
{
    uint8_t order = ORDER_PASS;
    if (recv(holder->orders_fd, &order, sizeof order, 0) <= 0)
        fd_close(&holder->orders_fd);
    if (order != ORDER_COUNT_BYTES)
        holder->holds = order == ORDER_HOLD;
    if (order == ORDER_PASS) {
        pass_on(holder);
        for (size_t i = 0; i < BUFFERED_BLOCKS && read_block(holder); i++)
            continue;
    }
    uint64_t size = holder->earlier.size + holder->latest.size;
    send(holder->orders_fd, &size, sizeof size, MSG_NOSIGNAL);
}

static _Noreturn void run_holder(int orders_fd, int output_fd)
{
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, NULL);
    fcntl(output_fd, F_SETFL, O_NONBLOCK);
    struct holder holder = {orders_fd, output_fd};
    while (holder.orders_fd >= 0 || holder.output_fd >= 0) {
        struct pollfd fds[] = {{holder.orders_fd, POLLIN},
                               {holder.is_full ? -1 : holder.output_fd, POLLIN}};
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

struct relay *relay_new(struct error *err)
{
    AUTO_FREE struct relay *relay = calloc(1, sizeof *relay);
    AUTO_FD output_fd = -1;
    AUTO_FD command_fd = -1;
    int ends[2];
    if (!relay || !open_terminal(&output_fd, &command_fd) ||
        socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0)
        return as_null(fail_to_hold(err));
    AUTO_FD ours = ends[0];
    AUTO_FD theirs = ends[1];
    pid_t pid = fork();
    if (pid < 0)
        return as_null(fail_to_hold(err));
    if (pid == 0) {
        close(ours);
        close(command_fd);
        run_holder(theirs, output_fd);
    }
    *relay = (struct relay){fd_take(&ours), fd_take(&command_fd)};
    return TAKE(relay);
}

void relay_free(struct relay *relay)
{
    if (!relay)
        return;
    fd_close(&relay->command_fd);
    relay_pass(relay);
    fd_close(&relay->orders_fd);
    free(relay);
}

static bool is_the_screen(int fd)
{
    unsigned device, screen;
    return ioctl(fd, TIOCGDEV, &device) == 0 && ioctl(STDOUT_FILENO, TIOCGDEV, &screen) == 0 &&
           device == screen;
}

/* Cairn's own streams while others stand in for them; -1 for those that stay. */
struct diversion {
    int saved[STREAM_COUNT];
};

static bool divert(struct diversion *diversion, int input_fd, int output_fd)
{
    for (int fd = 0; fd < STREAM_COUNT; fd++)
        if (is_the_screen(fd) && (diversion->saved[fd] = fcntl(fd, F_DUPFD_CLOEXEC, 0)) < 0)
            return false;
    for (int fd = 0; fd < STREAM_COUNT; fd++)
        if (diversion->saved[fd] >= 0 && dup2(fd == STDIN_FILENO ? input_fd : output_fd, fd) < 0)
            return false;
    return true;
}

static void diversion_fini(struct diversion *diversion)
{
    for (int fd = 0; fd < STREAM_COUNT; fd++) {
        if (diversion->saved[fd] >= 0)
            dup2(diversion->saved[fd], fd);
        fd_close(&diversion->saved[fd]);
    }
}

bool relay_launch(struct relay *relay, struct launch *launch, const struct record_request *request,
                  struct error *err)
{
    AUTO_FD command_fd = fd_take(&relay->command_fd);
    AUTO_FD nothing = open("/dev/null", O_RDONLY | O_CLOEXEC);
    SCOPED(diversion) diversion = {{-1, -1, -1}};
    if (nothing < 0 || !divert(&diversion, nothing, command_fd))
        return fail_to_hold(err);
    if (!launch_init(launch, request, false, err))
        return false;
    /* The command may open it again, as /dev/stderr. */
    return !launch->changes_user || fchown(command_fd, launch->owner.uid, (gid_t)-1) == 0 ||
           fail_to_hold(err);
}

static uint64_t give_order(struct relay *relay, uint8_t order)
{
    uint64_t size = 0;
    if (relay && send(relay->orders_fd, &order, sizeof order, MSG_NOSIGNAL) > 0)
        TEMP_FAILURE_RETRY(recv(relay->orders_fd, &size, sizeof size, 0));
    return size;
}

void relay_hold(struct relay *relay)
{
    give_order(relay, ORDER_HOLD);
}

void relay_pass(struct relay *relay)
{
    give_order(relay, ORDER_PASS);
}

uint64_t relay_held_bytes(struct relay *relay)
{
    return give_order(relay, ORDER_COUNT_BYTES);
}

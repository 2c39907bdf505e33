#include "record/gdb/remote/socket.h"

#include <errno.h>
#include <fcntl.h>
#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <termios.h>

#include "base/cleanup.h"
#include "os/clock.h"

#define LINGER_NS (300 * NS_PER_MS)

/* True if the socket is ready, or has failed. */
static bool wait_for(int fd, short events, int64_t deadline_ns, int wake_fd)
{
    struct pollfd fds[] = {{.fd = fd, .events = events}, {.fd = wake_fd, .events = POLLIN}};
    int ready;
    do {
        int64_t now_ns = clock_monotonic_ns(), left_ns = MAX(deadline_ns - now_ns, 0);
        struct timespec left = {left_ns / NS_PER_SECOND, left_ns % NS_PER_SECOND};
        ready = ppoll(fds, COUNT_OF(fds), &left, NULL);
    } while (ready < 0 && errno == EINTR);
    return fds[0].revents != 0;
}

/* 0, or an errno. */
static int connect_to(struct gdb_socket *link, const struct sockaddr *to, socklen_t size,
                      int64_t deadline_ns)
{
    AUTO_FD fd = socket(to->sa_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (fd < 0 || (connect(fd, to, size) < 0 && errno != EINPROGRESS))
        return errno;
    int code = ETIMEDOUT;
    if (wait_for(fd, POLLOUT, deadline_ns, -1))
        getsockopt(fd, SOL_SOCKET, SO_ERROR, &code, &(socklen_t){sizeof code});
    if (code)
        return code;
    if (to->sa_family != AF_UNIX)
        setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    link->fd = fd_take(&fd);
    return 0;
}

static bool check_connected(const struct gdb_socket *link, int code, struct error *err)
{
    return !code || fail(err, "%s: cannot connect: %s; start a %s there, %s", link->address,
                         strerror(code), link->peer->name, link->peer->example);
}

static bool open_unix(struct gdb_socket *link, int64_t deadline_ns, struct error *err)
{
    struct sockaddr_un to = {.sun_family = AF_UNIX};
    if (strlen(link->address) >= sizeof to.sun_path)
        return fail_usage(err, "%s: too long for the path of a socket; use a relative one",
                          link->address);
    memcpy(to.sun_path, link->address, strlen(link->address));
    return check_connected(link, connect_to(link, (void *)&to, sizeof to, deadline_ns), err);
}

static bool is_port(const char *text)
{
    unsigned long port = strtoul(text, NULL, 10);
    return !text[strspn(text, "0123456789")] && port >= 1 && port <= UINT16_MAX;
}

/* As in GDB, an IPv6 address stands in brackets, and no host means this machine. */
static char *copy_host(const char *start, const char *end)
{
    if (start == end)
        return strdup("localhost");
    bool bracketed = end - start > 2 && start[0] == '[' && end[-1] == ']';
    return bracketed ? strndup(start + 1, end - start - 2) : strndup(start, end - start);
}

char *gdb_socket_parse_host(const char *address, const char **port, struct error *err)
{
    const char *colon = strrchr(address, ':');
    if (!colon || !is_port(colon + 1))
        return as_null(
            fail_usage(err,
                       "%s: not the address of a server; write HOST:PORT, such as "
                       "localhost:3333, or a socket's path with a slash, such as ./gdb.sock",
                       address));
    *port = colon + 1;
    char *host = copy_host(address, colon);
    return host ? host : as_null(fail_memory(err));
}

static bool open_tcp(struct gdb_socket *link, int64_t deadline_ns, struct error *err)
{
    const char *port = NULL;
    AUTO_FREE char *host = gdb_socket_parse_host(link->address, &port, err);
    if (!host)
        return false;

    const struct addrinfo hints = {.ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV};
    struct addrinfo *choices;
    int code = getaddrinfo(host, port, &hints, &choices);
    if (code)
        return fail(err, "%s: %s; check the host's name", link->address, gai_strerror(code));
    for (struct addrinfo *choice = choices; choice && link->fd < 0; choice = choice->ai_next)
        code = connect_to(link, choice->ai_addr, choice->ai_addrlen, deadline_ns);
    freeaddrinfo(choices);
    return check_connected(link, code, err);
}

/* The speed stays as it is: it means nothing to a probe on USB. */
static bool open_serial(struct gdb_socket *link, struct error *err)
{
    AUTO_FD fd = open(link->address, O_RDWR | O_NOCTTY | O_NONBLOCK | O_CLOEXEC);
    struct termios modes;
    if (fd < 0)
        return fail_errno(err, "%s: cannot open", link->address);
    if (tcgetattr(fd, &modes) != 0)
        return fail(
            err, "%s: neither a socket nor a serial device; name the probe's, such as /dev/ttyACM0",
            link->address);
    cfmakeraw(&modes);
    modes.c_cflag |= CLOCAL | CREAD | HUPCL;
    if (tcsetattr(fd, TCSAFLUSH, &modes) != 0)
        return fail_errno(err, "%s: cannot set up", link->address);
    link->is_serial = true;
    link->fd = fd_take(&fd);
    return true;
}

bool gdb_socket_open(struct gdb_socket *link, const char *address, const struct link_peer *peer,
                     int64_t deadline_ns, struct error *err)
{
    struct stat file;
    *link = (struct gdb_socket){-1, address, peer};
    if (!strchr(address, '/'))
        return open_tcp(link, deadline_ns, err);
    bool is_device = stat(address, &file) == 0 && S_ISCHR(file.st_mode);
    return is_device ? open_serial(link, err) : open_unix(link, deadline_ns, err);
}

static void hold_line(int fd)
{
    struct termios modes;
    if (tcgetattr(fd, &modes) != 0)
        return;
    modes.c_cflag &= ~(tcflag_t)HUPCL;
    tcsetattr(fd, TCSANOW, &modes);
}

/* Closing with unread input resets a connection, and the server could then lose our last packet. */
static void linger(struct gdb_socket *link)
{
    shutdown(link->fd, SHUT_WR);
    int64_t deadline_ns = clock_monotonic_ns() + LINGER_NS;
    char unread[512];
    size_t size = sizeof unread;
    while (clock_monotonic_ns() < deadline_ns &&
           gdb_socket_receive(link, unread, &size, deadline_ns, -1, NULL))
        size = sizeof unread;
}

void gdb_socket_close(struct gdb_socket *link)
{
    if (link->is_serial && link->holds_line)
        hold_line(link->fd);
    else if (!link->is_serial && link->fd >= 0)
        linger(link);
    fd_close(&link->fd);
}

static bool fail_dropped(const struct gdb_socket *link, struct error *err)
{
    return fail(err, "%s: the %s closed the connection; %s", link->address, link->peer->name,
                link->peer->on_close);
}

static bool can_retry(void)
{
    return errno == EAGAIN || errno == EINTR;
}

bool gdb_socket_send(struct gdb_socket *link, const void *bytes, size_t size, int64_t deadline_ns,
                     struct error *err)
{
    for (size_t done = 0; done < size;) {
        const char *rest = (const char *)bytes + done;
        ssize_t sent = link->is_serial ? write(link->fd, rest, size - done)
                                       : send(link->fd, rest, size - done, MSG_NOSIGNAL);
        if (sent >= 0)
            done += sent;
        else if (!can_retry())
            return fail_dropped(link, err);
        else if (!wait_for(link->fd, POLLOUT, deadline_ns, -1))
            return fail(err, "%s: the %s has stopped reading; see its log", link->address,
                        link->peer->name);
    }
    return true;
}

bool gdb_socket_receive(struct gdb_socket *link, void *bytes, size_t *size, int64_t deadline_ns,
                        int wake_fd, struct error *err)
{
    while (wait_for(link->fd, POLLIN, deadline_ns, wake_fd)) {
        ssize_t received = read(link->fd, bytes, *size);
        if (received > 0) {
            *size = received;
            return true;
        }
        if (received == 0 || !can_retry())
            return fail_dropped(link, err);
    }
    *size = 0;
    return true;
}

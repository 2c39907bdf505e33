#include "cli/tui/terminal.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/ioctl.h>
#include <sys/signalfd.h>
#include <termios.h>

#include "base/numbers.h"

/* No cursor; and no wrapping, in case the terminal takes a character for wider than Cairn does. */
static const char ENTER_SCREEN[] = "\033[?1049h\033[?25l\033[?7l";
static const char LEAVE_SCREEN[] = "\033[0m\033[?7h\033[?25h\033[?1049l";

enum { KEY_BYTES = 256, USUAL_COLUMNS = 80, USUAL_ROWS = 24 };

struct terminal {
    int keys_fd;    /* -1 if there are none to be had */
    int changes_fd; /* SIGWINCH and SIGCONT */
    bool was_disturbed;
    sigset_t handled;

    atomic_flag busy; /* over the rest: a lock that a signal handler can take */
    _Atomic enum terminal_use use;
    struct termios modes_before;
};

/* A signal handler can reach nothing but a global. */
static struct terminal *_Atomic signalled_terminal;

void terminal_write(const void *bytes, size_t size)
{
    for (const char *next = bytes; size;) {
        ssize_t written = TEMP_FAILURE_RETRY(write(STDOUT_FILENO, next, size));
        if (written < 0 && errno != EAGAIN)
            return;
        if (written < 0)
            poll(&(struct pollfd){STDOUT_FILENO, POLLOUT}, 1, -1);
        next += MAX(written, 0);
        size -= (size_t)MAX(written, 0);
    }
}

bool terminal_is_foreground(void)
{
    pid_t foreground = tcgetpgrp(STDOUT_FILENO);
    return foreground <= 0 || foreground == getpgrp();
}

struct terminal_size terminal_size(void)
{
    struct winsize size = {0};
    ioctl(STDOUT_FILENO, TIOCGWINSZ, &size);
    return (struct terminal_size){size.ws_col ? size.ws_col : USUAL_COLUMNS,
                                  size.ws_row ? size.ws_row : USUAL_ROWS};
}

static void lock(struct terminal *terminal)
{
    while (atomic_flag_test_and_set(&terminal->busy))
        poll(NULL, 0, 1);
}

static void unlock(struct terminal *terminal)
{
    atomic_flag_clear(&terminal->busy);
}

/* Ctrl-C and Ctrl-Z stay signals, which reach the command too, but cut no escape sequence short. */
static void take_keys(const struct terminal *terminal)
{
    struct termios modes = terminal->modes_before;
    modes.c_lflag = (modes.c_lflag & ~(tcflag_t)(ICANON | ECHO)) | NOFLSH;
    modes.c_cc[VMIN] = modes.c_cc[VTIME] = 0;
    tcsetattr(STDOUT_FILENO, TCSANOW, &modes);
}

static void change_use(struct terminal *terminal, enum terminal_use use)
{
    enum terminal_use before = terminal->use;
    if (before == TERMINAL_FREE && use != TERMINAL_FREE)
        tcgetattr(STDOUT_FILENO, &terminal->modes_before);
    terminal->use = MAX(before, use); /* for a fatal signal meanwhile */
    if (use != TERMINAL_FREE)
        take_keys(terminal);
    else if (before != TERMINAL_FREE && terminal_is_foreground())
        tcsetattr(STDOUT_FILENO, TCSANOW, &terminal->modes_before);
    if (use == TERMINAL_SCREEN && before != TERMINAL_SCREEN)
        terminal_write(ENTER_SCREEN, sizeof ENTER_SCREEN - 1);
    if (use != TERMINAL_SCREEN && before == TERMINAL_SCREEN)
        terminal_write(LEAVE_SCREEN, sizeof LEAVE_SCREEN - 1);
    terminal->use = use;
}

bool terminal_set_use(struct terminal *terminal, enum terminal_use use)
{
    lock(terminal);
    use = terminal_is_foreground() ? use : TERMINAL_FREE;
    bool changes = use != terminal->use || terminal->was_disturbed;
    if (changes)
        change_use(terminal, use);
    terminal->was_disturbed = false;
    unlock(terminal);
    return changes;
}

void terminal_draw(struct terminal *terminal, const struct buffer *bytes)
{
    lock(terminal);
    if (terminal->use == TERMINAL_SCREEN)
        terminal_write(bytes->bytes, bytes->size);
    unlock(terminal);
}

static void read_keys(struct terminal *terminal, struct buffer *keys)
{
    uint8_t bytes[KEY_BYTES];
    lock(terminal);
    ssize_t size = terminal->use == TERMINAL_FREE ? 0 : read(terminal->keys_fd, bytes, KEY_BYTES);
    unlock(terminal);
    buffer_put(keys, bytes, (size_t)MAX(size, 0));
}

bool terminal_wait(struct terminal *terminal, int other_fd, int timeout_ms, struct buffer *keys)
{
    struct pollfd fds[] = {
        {STDOUT_FILENO, 0},
        {terminal->use == TERMINAL_FREE ? -1 : terminal->keys_fd, POLLIN},
        {terminal->changes_fd, POLLIN},
        {other_fd, POLLIN},
    };
    poll(fds, COUNT_OF(fds), timeout_ms);
    if (fds[1].revents)
        read_keys(terminal, keys);
    for (struct signalfd_siginfo change; read(terminal->changes_fd, &change, sizeof change) > 0;)
        terminal->was_disturbed = true;
    return !fds[0].revents;
}

/* Does what the signal does by default, which only a stop comes back from. */
static void obey_signal(int number)
{
    struct sigaction handler;
    sigset_t only;
    sigemptyset(&only);
    sigaddset(&only, number);
    sigaction(number, &(struct sigaction){.sa_handler = SIG_DFL}, &handler);
    pthread_sigmask(SIG_UNBLOCK, &only, NULL);
    raise(number);
    sigaction(number, &handler, NULL);
}

/* A fatal signal takes no lock: it may be a fault of the thread that holds it. */
static void on_signal(int number)
{
    struct terminal *terminal = signalled_terminal;
    int saved_errno = errno;
    if (number == SIGTSTP)
        lock(terminal);
    change_use(terminal, TERMINAL_FREE);
    obey_signal(number);
    unlock(terminal);
    kill(getpid(), SIGWINCH); /* no SIGCONT comes if the kernel declined to stop an orphan */
    errno = saved_errno;
}

static bool ends_or_suspends(int number)
{
    static const int OTHERS[] = {SIGCHLD, SIGCONT, SIGTTIN, SIGTTOU, SIGURG, SIGWINCH};
    for (size_t i = 0; i < COUNT_OF(OTHERS); i++)
        if (OTHERS[i] == number)
            return false;
    return true;
}

/* Those that are ignored stay so, and those that end the recording need nothing here. */
static void take_signals(struct terminal *terminal)
{
    const struct sigaction handler = {.sa_handler = on_signal, .sa_flags = SA_RESTART};
    signalled_terminal = terminal;
    sigemptyset(&terminal->handled);
    for (int number = 1; number < NSIG; number++) {
        struct sigaction before;
        if (ends_or_suspends(number) && sigaction(number, NULL, &before) == 0 &&
            before.sa_handler == SIG_DFL && sigaction(number, &handler, NULL) == 0)
            sigaddset(&terminal->handled, number);
    }
}

/* Not standard input, which may be the command's. */
static int open_keys(void)
{
    bool can_read = (fcntl(STDOUT_FILENO, F_GETFL) & O_ACCMODE) == O_RDWR;
    return can_read ? fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0)
                    : open("/proc/self/fd/1", O_RDONLY | O_NOCTTY | O_CLOEXEC);
}

struct terminal *terminal_new(struct error *err)
{
    AUTO_FREE struct terminal *terminal = calloc(1, sizeof *terminal);
    if (!terminal)
        return as_null(fail_memory(err));
    sigset_t changes;
    sigemptyset(&changes);
    sigaddset(&changes, SIGWINCH);
    sigaddset(&changes, SIGCONT);
    pthread_sigmask(SIG_BLOCK, &changes, NULL);
    terminal->changes_fd = signalfd(-1, &changes, SFD_CLOEXEC | SFD_NONBLOCK);
    if (terminal->changes_fd < 0)
        return as_null(fail_errno(err, "cannot watch the terminal"));
    terminal->keys_fd = open_keys();
    take_signals(terminal);
    return TAKE(terminal);
}

void terminal_free(struct terminal *terminal)
{
    if (!terminal)
        return;
    for (int number = 1; number < NSIG; number++)
        if (sigismember(&terminal->handled, number) == 1)
            signal(number, SIG_DFL);
    signalled_terminal = NULL;
    fd_close(&terminal->keys_fd);
    fd_close(&terminal->changes_fd);
    free(terminal);
}

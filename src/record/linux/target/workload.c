#include "record/linux/target/workload.h"

#include <errno.h>
#include <grp.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "base/numbers.h"

#include "base/buffer.h"
#include "os/regular_file.h"

enum { STATUS_SIGNALLED = 128 };

struct workload {
    struct workload_options options;
    pid_t pid;
    int channel; /* a byte lets it go; the end of the stream, or a report, comes back */
    bool released;
    int refusal;
};

struct report {
    int code; /* errno */
    bool as_user;
};

/* Made before the fork, after which a program with threads may not allocate. */
struct environment {
    VECTOR(char *) entries;
    char *own[3];
};

static void environment_fini(struct environment *environment)
{
    vector_fini(&environment->entries);
    for (size_t i = 0; i < COUNT_OF(environment->own); i++)
        free(environment->own[i]);
}

static bool is_set_among(char *const *entries, size_t count, const char *entry)
{
    for (size_t i = 0; i < count; i++)
        if (strncmp(entries[i], entry, strcspn(entries[i], "=") + 1) == 0)
            return true;
    return false;
}

static bool environment_init(struct environment *environment,
                             const struct workload_options *options)
{
    static const char *const OF_ACCOUNT[COUNT_OF(environment->own)] = {
        "HOME=", "USER=", "LOGNAME="};
    const struct account *account = options->account;
    for (size_t i = 0; account && account->name && i < COUNT_OF(OF_ACCOUNT); i++) {
        char *entry;
        if (asprintf(&entry, "%s%s", OF_ACCOUNT[i], i ? account->name : account->home) < 0 ||
            !vector_push(&environment->entries, environment->own[i] = entry))
            return false;
    }
    for (const char *const *entry = options->environment; entry && *entry; entry++)
        if (!vector_push(&environment->entries, (char *)*entry))
            return false;
    size_t replaced_count = environment->entries.count;
    for (char **entry = environ; entry && *entry; entry++)
        if (!is_set_among(environment->entries.items, replaced_count, *entry) &&
            !vector_push(&environment->entries, *entry))
            return false;
    return vector_push(&environment->entries, NULL);
}

static bool become(const struct account *account)
{
    return setgroups(account->groups.count, account->groups.items) == 0 &&
           setgid(account->gid) == 0 && setuid(account->uid) == 0;
}

static _Noreturn void run_when_released(const struct workload_options *options, int channel,
                                        char *const *environment)
{
    char go;
    if (TEMP_FAILURE_RETRY(read(channel, &go, sizeof go)) != sizeof go)
        _exit(STATUS_CANNOT_RUN);
    const int streams[] = {options->streams.input, options->streams.output,
                           options->streams.errors};
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        if (streams[fd])
            dup2(streams[fd], fd);
    struct report report = {.as_user = !options->account || become(options->account)};
    if (report.as_user)
        execvpe(options->arguments[0], options->arguments, environment);
    report.code = errno;
    send(channel, &report, sizeof report, MSG_NOSIGNAL);
    _exit(STATUS_CANNOT_RUN);
}

struct workload *workload_new(const struct workload_options *options, struct error *err)
{
    SCOPED(environment) environment = {0};
    AUTO_FREE struct workload *workload = calloc(1, sizeof *workload);
    if (!workload || !environment_init(&environment, options))
        return as_null(fail_memory(err));
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return as_null(fail_errno(err, "cannot start %s", options->arguments[0]));
    AUTO_FD ours = ends[0];
    AUTO_FD theirs = ends[1];
    pid_t pid = fork();
    if (pid < 0)
        return as_null(fail_errno(err, "cannot start %s", options->arguments[0]));
    if (pid == 0) {
        close(ours);
        run_when_released(options, theirs, environment.entries.items);
    }
    *workload = (struct workload){.options = *options, .pid = pid, .channel = fd_take(&ours)};
    return TAKE(workload);
}

void workload_free(struct workload *workload)
{
    if (!workload)
        return;
    shutdown(workload->channel, SHUT_RDWR); /* a later fork may hold this end too */
    fd_close(&workload->channel);
    TEMP_FAILURE_RETRY(waitpid(workload->pid, NULL, workload->released ? WNOHANG : 0));
    free(workload);
}

pid_t workload_pid(const struct workload *workload)
{
    return workload->pid;
}

char *const *workload_arguments(const struct workload *workload)
{
    return workload->options.arguments;
}

static bool fail_to_run(struct workload *workload, struct report report, struct error *err)
{
    const char *program = workload->options.arguments[0];
    char text[128];
    const char *cause = strerror_r(report.code, text, sizeof text);
    if (!report.as_user)
        return fail(err, "cannot run %s as user %u: %s; use sudo", program,
                    workload->options.account->uid, cause);
    workload->refusal = report.code == ENOENT ? STATUS_NOT_FOUND : STATUS_CANNOT_RUN;
    if (report.code == ENOENT && !strchr(program, '/'))
        return fail(err, "cannot run %s: command not found; check its name, or give its path",
                    program);
    if (report.code == EACCES)
        return fail(err, "cannot run %s: %s; check that it is a program that this user may run",
                    program, cause);
    errno = report.code;
    return fail_errno(err, "cannot run %s", program);
}

bool workload_release(struct workload *workload, struct error *err)
{
    struct report report;
    send(workload->channel, "", 1, MSG_NOSIGNAL); /* if it has been killed, its status tells */
    if (TEMP_FAILURE_RETRY(recv(workload->channel, &report, sizeof report, MSG_WAITALL)) ==
        sizeof report)
        return fail_to_run(workload, report, err);
    workload->released = true;
    return true;
}

int workload_refusal(const struct workload *workload)
{
    return workload->refusal;
}

bool workload_is_running(const struct workload *workload)
{
    siginfo_t end = {0};
    return workload->released &&
           waitid(P_PID, (id_t)workload->pid, &end, WEXITED | WNOWAIT | WNOHANG) == 0 &&
           !end.si_pid;
}

int workload_wait(struct workload *workload)
{
    shutdown(workload->channel, SHUT_RDWR);
    siginfo_t end = {0};
    TEMP_FAILURE_RETRY(waitid(P_PID, (id_t)workload->pid, &end, WEXITED | WNOWAIT));
    return end.si_code == CLD_EXITED ? end.si_status : STATUS_SIGNALLED + end.si_status;
}

const struct account *workload_account(const struct workload *workload)
{
    return workload->options.account;
}

int workload_open_program(const char *program)
{
    if (strchr(program, '/'))
        return regular_file_open(-1, program);
    SCOPED(buffer) path = {0};
    for (const char *next = getenv("PATH"); next && *next; next += *next == ':') {
        size_t length = strcspn(next, ":");
        buffer_clear(&path);
        buffer_printf(&path, "%.*s%s%s", (int)length, next, length ? "/" : "", program);
        if (access(buffer_text(&path), X_OK) == 0)
            return regular_file_open(-1, buffer_text(&path));
        next += length;
    }
    errno = path.failed ? ENOMEM : ENOENT;
    return -1;
}

#include "record/gdb/guardian.h"

#include <errno.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "record/gdb/exception_returns.h"
#include "record/gdb/timing/qemu.h"

/* It has a session and a name of its own, so that what kills Cairn by either spares it. */
static void outlive(pid_t parent, int kept_fd)
{
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, NULL);
    setsid();
    prctl(PR_SET_NAME, "gdb-guardian");
    prctl(PR_SET_PDEATHSIG, SIGUSR1);
    for (int fd = 0; fd < kept_fd; fd++)
        close(fd);
    closefrom(kept_fd + 1);
    while (getppid() == parent)
        sigwaitinfo(&all, NULL);
}

static void tidy_up(struct gdb_server *server, const struct memory_map *image)
{
    SCOPED(exception_returns) returns = {server->client};
    rsp_client_take_over(server->client);
    if (exception_returns_find(&returns, image))
        exception_returns_disarm(&returns);
    if (qemu_counts_instructions(server->client))
        qemu_restore(server);
    gdb_server_fini(server);
}

bool guardian_start(struct guardian *guardian, struct gdb_server *server,
                    const struct memory_map *image, struct error *err)
{
    pid_t parent = getpid(), pid = fork();
    if (pid < 0)
        return fail_errno(err, "cannot start the process that guards the target");
    if (pid == 0) {
        outlive(parent, rsp_client_fd(server->client));
        tidy_up(server, image);
        _exit(0);
    }
    guardian->pid = pid;
    return true;
}

void guardian_fini(struct guardian *guardian)
{
    if (!guardian->pid)
        return;
    kill(guardian->pid, SIGKILL);
    TEMP_FAILURE_RETRY(waitpid(guardian->pid, NULL, 0));
    guardian->pid = 0;
}

#include "cli/record/launch.h"

#include <errno.h>
#include <signal.h>

#include "cli/resource_limit.h"
#include "os/linkage.h"
#include "record/linux/heap/preload_folder.h"

enum { STATUS_CAIRN_FAILED = 125 };

/* A signal handler can reach nothing but a global. */
static struct launch *_Atomic signalled_launch;

/* Which signals to forward. The terminal's reach the command by themselves, except SIGHUP, which
 * only a session's leader gets. Any other sender means the job, whose PID is Cairn's. */
static bool is_for_the_command(const siginfo_t *info, pid_t command)
{
    if (info->si_code == SI_KERNEL)
        return info->si_signo == SIGHUP && getsid(0) == getpid();
    return info->si_pid != command;
}

static void on_signal(int number, siginfo_t *info, void *context)
{
    (void)context;
    struct launch *launch = signalled_launch;
    if (!launch)
        return;
    int saved_errno = errno;
    if (number != SIGQUIT || !launch->child)
        stop_request(launch->stop);
    /* A script's signal may come just after its target's exit, and must not cost the lines. */
    if (number == SIGINT && info->si_code == SI_KERNEL && launch->sampling_is_over)
        launch->cancelled = true;
    if (launch->child && is_for_the_command(info, workload_pid(launch->child)))
        kill(workload_pid(launch->child), number);
    errno = saved_errno;
}

static void on_pause_signal(int number)
{
    struct launch *launch = signalled_launch;
    if (launch)
        stop_request_pause(launch->stop, number == SIGUSR2);
}

static void take_signals(struct launch *launch)
{
    static const int ENDING[] = {SIGINT, SIGTERM, SIGHUP, SIGQUIT};
    const struct sigaction handler = {.sa_sigaction = on_signal,
                                      .sa_flags = SA_SIGINFO | SA_RESTART};
    signalled_launch = launch;
    for (size_t i = 0; i < COUNT_OF(ENDING); i++) {
        /* nohup is obeyed. A script's `cairn record &` has SIGINT ignored too, yet is ended so. */
        struct sigaction before;
        if (ENDING[i] != SIGHUP ||
            (sigaction(SIGHUP, NULL, &before) == 0 && before.sa_handler != SIG_IGN))
            sigaction(ENDING[i], &handler, NULL);
    }
    const struct sigaction pausing = {.sa_handler = on_pause_signal, .sa_flags = SA_RESTART};
    sigaction(SIGUSR1, &pausing, NULL);
    sigaction(SIGUSR2, &pausing, NULL);
    signal(SIGCHLD, SIG_DFL); /* if it is ignored, the command's status is thrown away */
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
}

static bool choose_user(struct launch *launch, const char *user, struct error *err)
{
    if (!user && !account_sudo_was_called())
        return true;
    if (!(user ? account_init(&launch->account, user, err)
               : account_init_sudo_caller(&launch->account, err)))
        return false;
    launch->owner = (struct file_owner){launch->account.uid, launch->account.gid};
    launch->changes_user = launch->account.uid != geteuid();
    return !launch->changes_user || geteuid() == 0 ||
           fail(err, "cannot act as %s: only root may; use sudo", user);
}

bool launch_init(struct launch *launch, const struct record_request *request,
                 struct workload_streams streams, struct error *err)
{
    launch->request = request;
    if (!choose_user(launch, request->user, err) || !(launch->stop = stop_new(err)))
        return false;
    struct workload_options command = {request->command,
                                       launch->changes_user ? &launch->account : NULL, streams};
    if (request->command && request->processes.heap) {
        launch->preload = preload_folder_new(request->processes.heap_period, command.account, err);
        if (!launch->preload)
            return false;
        command.environment = preload_folder_environment(launch->preload);
    }
    if (request->command && !(launch->child = workload_new(&command, err)))
        return false;
    take_signals(launch);
    resource_limit_raise(RLIMIT_NOFILE); /* each thread takes two on every CPU, each binary one */
    resource_limit_raise(RLIMIT_MEMLOCK);
    return true;
}

void launch_fini(struct launch *launch)
{
    signalled_launch = NULL;
    workload_free(launch->child);
    preload_folder_free(launch->preload);
    stop_free(launch->stop);
    account_fini(&launch->account);
}

struct recording_options launch_recording_options(struct launch *launch, const struct cli *cli)
{
    if (launch->child && launch->changes_user && !launch->account.name && program_is_static())
        monitor_warn(cli->monitor,
                     "user %u is not in /etc/passwd, and a static Cairn looks nowhere else, so the "
                     "command lacks that user's other groups and HOME",
                     launch->account.uid);
    launch->monitor = *cli->monitor;
    launch->monitor.cancelled = &launch->cancelled;
    return (struct recording_options){
        .owner = launch->changes_user ? &launch->owner : NULL,
        .duration_ns = launch->request->duration_ns,
        .delay_ns = launch->request->delay_ns,
        .starts_paused = launch->request->starts_paused,
        .stop = launch->stop,
        .search = launch->request->search,
        .monitor = &launch->monitor,
    };
}

static void end_sampling(void *context, const struct recording *recording, bool succeeded)
{
    (void)recording;
    (void)succeeded;
    struct launch *launch = context;
    launch->sampling_is_over = true;
    if (launch->progress)
        progress_fini(launch->progress);
}

struct record_job launch_job(struct launch *launch)
{
    struct record_job job = {launch->request->processes, launch->request->firmware,
                             launch->request->swo_address, end_sampling, launch};
    job.processes.workload = launch->child;
    job.processes.preload = launch->preload;
    return job;
}

bool launch_conclude(const struct launch *launch, struct cli *cli, const struct error *failure,
                     bool quiet)
{
    char *const *command = launch->request->command;
    if (!command || (failure && failure->kind == ERROR_USAGE))
        return !failure;
    if (failure) /* now, since the command may run for long yet */
        console_say(cli->console, "%s", failure->message);
    else if (!quiet && workload_is_running(launch->child))
        console_say(cli->console, "waiting for %s to exit", command[0]);
    int refusal = launch->child ? workload_refusal(launch->child) : 0;
    int status = launch->child ? workload_wait(launch->child) : 0;
    cli->status = !failure ? status : refusal ? refusal : STATUS_CAIRN_FAILED;
    return true;
}

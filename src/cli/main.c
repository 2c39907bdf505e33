/* Finds the command, runs it, and turns its result into a message and an exit status. */
#include <errno.h>
#include <fcntl.h>
#include <locale.h>
#include <signal.h>
#include <stdio.h>
#ifdef __GLIBC__
#include <error.h>
#endif

#include "base/numbers.h"
#include "base/text.h"
#include "cli/help.h"
#include "cli/resource_limit.h"
#include "cli/suggestions.h"

#define COMMAND(name) extern const struct command command_##name;
#include "commands.inc"
#undef COMMAND

static const struct command *const COMMANDS[] = {
#define COMMAND(name) &command_##name,
#include "commands.inc"
#undef COMMAND
};

static void do_nothing(int signal_number)
{
    (void)signal_number;
}

/* A profile may name thousands of binaries, and each is held open. A write past `ulimit -f` is to
 * fail with a message; unlike SIG_IGN, a handler does not pass to a browser. */
static void meet_limits(void)
{
    resource_limit_raise(RLIMIT_NOFILE);
    signal(SIGXFSZ, do_nothing);
}

static bool run_command(struct cli *cli, int argc, char **argv, struct error *err)
{
    for (size_t i = 0; i < COUNT_OF(COMMANDS); i++) {
        if (text_equal(COMMANDS[i]->name, argv[0])) {
            cli->command = COMMANDS[i];
            cli->argc = argc;
            cli->argv = argv;
            if (!cli->command->runs_program) /* which must find them as they were */
                meet_limits();
            return cli->command->run(cli, err);
        }
    }
    return advice_refuse_command(argv[0], COMMANDS, COUNT_OF(COMMANDS), err);
}

static bool run(struct cli *cli, int argc, char **argv, struct error *err)
{
    const char *first = argv[0];
    if (!first)
        return fail_usage(err, "no command; start with `cairn record -- PROGRAM`, or see "
                               "`cairn --help`");
    if (text_equal(first, "help") && argv[1])
        return run_command(cli, 2, (char *[]){argv[1], (char[]){"--help"}, NULL}, err);
    if (text_equal(first, "help") || text_equal(first, "--help") || text_equal(first, "-h"))
        help_print_program(cli->out, COMMANDS, COUNT_OF(COMMANDS));
    else if (text_equal(first, "--version") || text_equal(first, "-V"))
        output_text(cli->out, "cairn " CAIRN_VERSION "\n");
    else
        return run_command(cli, argc, argv, err);
    return true;
}

/* Otherwise a file opened later could take the number of a closed stream, and get its text.
 * Each is opened the wrong way round, so that using it still fails. */
static void occupy_standard_streams(void)
{
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        if (fcntl(fd, F_GETFD) < 0)
            open("/dev/null", (fd == STDIN_FILENO ? O_WRONLY : O_RDONLY) | O_CLOEXEC);
}

#ifdef __GLIBC__
/* Only libdw calls error(3), to exit when it cannot allocate. */
static void begin_libdw_message(void)
{
    fputs("cairn: out of memory in ", stderr);
}
#endif

int main(int argc, char **argv)
{
    occupy_standard_streams();
    setlocale(LC_CTYPE, "C.UTF-8"); /* for the widths of characters */
#ifdef __GLIBC__
    error_print_progname = begin_libdw_message;
#endif
    struct console console;
    console_init(&console);

    struct error err = {0};
    AUTO(output) *out = output_create(NULL, &err);
    struct cli cli = {.out = out, .console = &console, .monitor = &console.monitor};
    bool ok = out && run(&cli, argc - 1, argv + (argc > 0), &err);
    console_status(&console, "");
    if (out && !output_commit(out, ok ? &err : NULL))
        ok = false;
    if (ok)
        return cli.status;

    if (err.system_code != EPIPE) /* the reader has what it wanted, as after `| head` */
        console_say(&console, "%s", err.message);
    if (cli.status)
        return cli.status;
    return err.kind == ERROR_USAGE ? EXIT_USAGE : EXIT_FAILURE;
}

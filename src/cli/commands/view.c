/* cairn view: a profile as a page, opened in the browser. */
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <sys/wait.h>

#include "base/text.h"
#include "cli/input_options.h"
#include "engine/export.h"

/* How long an opener gets to fail. Some stay until the browser closes. */
enum { OPENER_CHECKS = 25, OPENER_CHECK_US = 20000 };

struct request {
    const char *path;
    bool no_source;
    struct write_options options;
};

/* NULL if it is unset or empty. */
static const char *setting(const char *name)
{
    const char *value = getenv(name);
    return value && *value ? value : NULL;
}

/* NULL where no browser should be started: over SSH, as another user, or without a desktop. */
static const char *find_opener(void)
{
    if (setting("SUDO_UID"))
        return NULL;
    if (setting("BROWSER"))
        return setting("BROWSER");
    bool is_remote = setting("SSH_CONNECTION") || setting("SSH_TTY");
    return !is_remote && (setting("DISPLAY") || setting("WAYLAND_DISPLAY")) ? "xdg-open" : NULL;
}

/* In a session of its own and away from our streams, so that it outlives us and holds no pipe. */
static int start_opener(pid_t *child, const char *opener, const char *path)
{
    posix_spawn_file_actions_t actions;
    posix_spawnattr_t attributes;
    sigset_t all;
    sigfillset(&all);
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigdefault(&attributes, &all);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGDEF);
    int code = posix_spawn_file_actions_init(&actions);
    for (int fd = 0; !code && fd <= STDERR_FILENO; fd++)
        code = posix_spawn_file_actions_addopen(&actions, fd, "/dev/null", O_RDWR, 0);
    char *arguments[] = {(char *)opener, (char *)path, NULL};
    code = code ? code : posix_spawnp(child, opener, &actions, &attributes, arguments, environ);
    posix_spawn_file_actions_destroy(&actions);
    posix_spawnattr_destroy(&attributes);
    return code;
}

static bool open_page(const char *opener, const char *path)
{
    pid_t child;
    if (start_opener(&child, opener, path))
        return false;
    int status = 0;
    for (int i = 0; i < OPENER_CHECKS && waitpid(child, &status, WNOHANG) == 0; i++)
        usleep(OPENER_CHECK_US);
    return status == 0;
}

/* A new name that only its owner can read, so that no file is replaced and no source is shown. */
static bool reserve_path(struct buffer *path, struct error *err)
{
    static const char ENDING[] = ".html";
    const char *folder = setting("TMPDIR") ? setting("TMPDIR") : "/tmp";
    AUTO_FREE char *whole = realpath(folder, NULL);
    buffer_printf(path, "%s/cairn-XXXXXX%s", whole ? whole : folder, ENDING);
    if (!*buffer_text(path))
        return fail_memory(err);
    AUTO_FD fd = mkostemps((char *)path->bytes, sizeof ENDING - 1, O_CLOEXEC);
    return fd >= 0 || fail_errno(err, "cannot create a page in %s", folder);
}

static bool show(struct cli *cli, const struct profile *profile,
                 const struct write_options *options, struct error *err)
{
    SCOPED(buffer) reserved = {0};
    if (!reserve_path(&reserved, err))
        return false;
    const char *path = buffer_text(&reserved);
    if (!engine_write_private_page(profile, path, options, err)) {
        unlink(path);
        return false;
    }
    output_safe_text(cli->out, path);
    output_char(cli->out, '\n');
    if (!output_flush(cli->out, err))
        return false;

    const char *opener = find_opener();
    if (!opener)
        console_say(cli->console, "open that page in a browser; it needs no other file");
    else if (!open_page(opener, path))
        console_say(cli->console, "%s did not open the page; open it yourself, or set BROWSER",
                    opener);
    return true;
}

static bool run(struct cli *cli, struct error *err)
{
    SCOPED(open_options) source = {.detail = DETAIL_TIMELINE};
    struct request request = {.options.monitor = cli->monitor};
    struct write_options *write = &request.options;
    const struct option_spec options[] = {
        {"output", 'o', "PAGE", option_text, &request.path, "write the page here, and only that"},
        {"title", 0, "TEXT", option_text, &write->title, "in place of what was recorded"},
        include_spec(&write->include),
        {"no-source", 0, NULL, option_flag, &request.no_source, "leave source text out"},
        source_dir_spec(&source),
        {0},
    };
    if (!source_parse(&source, cli, options, err))
        return false;
    source.output = request.path;
    if (!request.path)
        write->include = INCLUDE_ALL;
    if (request.no_source)
        write->include &= ~INCLUDE_SOURCE;
    write->search = source.search;
    source.selection.keeps_heap_history = true;
    AUTO(profile) *profile = source_load(&source, cli, 0, err);
    if (!profile)
        return false;
    if (!write->title && !profile_property(profile, PROPERTY_FACT, FACT_TARGET) &&
        cli->operand_count == 1 && !text_equal(cli->operands[0], "-"))
        write->title = text_base_name(cli->operands[0]);
    return request.path ? engine_export(profile, &format_html, request.path, NULL, write, err)
                        : show(cli, profile, write, err);
}

const struct command command_view = {
    .name = "view",
    .rank = 100,
    .operands = "[FILE...]",
    .summary = "Explore a profile in the browser",
    .details = "Writes one HTML page that needs no server and no network. Without -o it goes to a\n"
               "temporary file, whose path is printed, and BROWSER or the desktop opens it.\n"
               "That page is private and holds everything. One written with -o is for others: it\n"
               "has no arguments or source text unless --include asks for them.\n\n"
               "  cairn view\n"
               "  cairn view --include source -o profile.html perf.data\n",
    .run = run,
};

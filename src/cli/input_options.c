#include "cli/input_options.h"

#include <errno.h>
#include <sys/stat.h>

#include "base/text.h"
#include "profile/latency.h"

static bool check_path(const char *path, bool folder, struct error *err)
{
    struct stat status;
    if (stat(path, &status) != 0)
        return fail_errno(err, "cannot open %s", path);
    if (S_ISDIR(status.st_mode) != folder)
        return fail(err, "%s is %s folder; name a %s", path, folder ? "no" : "a",
                    folder ? "folder" : "file");
    return true;
}

static bool option_folders(const char *text, void *target, struct error *err)
{
    return option_word(text, target, err) && check_path(text, true, err);
}

static bool option_folder(const char *text, void *target, struct error *err)
{
    return option_text(text, target, err) && check_path(text, true, err);
}

static bool option_file(const char *text, void *target, struct error *err)
{
    return option_text(text, target, err) && check_path(text, false, err);
}

struct search_specs search_options_specs(struct code_search *search)
{
    return (struct search_specs){{
        {"debug-dir", 0, "DIR", option_folders, &search->debug_dirs,
         "look here too for debug files and binaries"},
        {"sysroot", 0, "DIR", option_folder, &search->sysroot,
         "a copy of the profiled machine's root folder"},
        [SEARCH_SPEC_ELF] = {"elf", 0, "FILE", option_file, &search->elf,
                             "the program or firmware that was profiled"},
        {0},
    }};
}

void open_options_fini(struct open_options *source)
{
    option_words_fini(&source->selection.events);
    option_words_fini(&source->selection.processes);
    option_words_fini(&source->selection.threads);
    option_words_fini(&source->selection.focus);
    option_words_fini(&source->selection.ignore);
    option_words_fini(&source->selection.hide);
    option_words_fini(&source->selection.where);
    option_words_fini(&source->selection.spans);
    option_words_fini(&source->search.debug_dirs);
    option_words_fini(&source->search.source_dirs);
}

struct selection_specs source_selection_specs(struct selection *selection)
{
    return (struct selection_specs){{
        {"event", 'e', "PATTERN", option_word, &selection->events,
         "these events, in place of the default"},
        {"process", 0, "ID|PATTERN", option_word, &selection->processes, "only these processes"},
        {"thread", 0, "ID|PATTERN", option_word, &selection->threads, "only these threads"},
        {"from", 0, "TIME", option_text, &selection->from,
         "from a time since the start (1.5s), 14:30, '10m ago', @EPOCH, or an ISO 8601 time"},
        {"to", 0, "TIME", option_text, &selection->to, "up to such a time"},
        {"focus", 0, "PATTERN", option_word, &selection->focus, "only samples that hold a match"},
        {"ignore", 0, "PATTERN", option_word, &selection->ignore, "drop samples that hold a match"},
        {"hide", 0, "PATTERN", option_word, &selection->hide,
         "remove matching frames, and charge their callers"},
        {"where", 0, "KEY=VALUE", option_word, &selection->where, "only samples with such a label"},
        {"span", 0, "NAME", option_word, &selection->spans,
         "only what happened inside these spans"},
        {"slower-than", 0, "TIME", option_duration, &selection->slower_than_ns,
         "only spans that took longer; without --span, only such waits"},
        {"no-idle", 0, NULL, option_flag, &selection->no_idle,
         "drop threads that hardly ran, and lightly used workers' waits for work"},
        {"no-inline", 0, NULL, option_flag, &selection->no_inline, "leave inlined frames out"},
        {"no-kernel", 0, NULL, option_flag, &selection->no_kernel, "leave kernel frames out"},
        {"no-native", 0, NULL, option_flag, &selection->no_native,
         "keep only the frames of Python, Java and JavaScript"},
        {"interpreter-frames", 0, NULL, option_flag, &selection->interpreter_frames,
         "also show the interpreter's own loop and call plumbing"},
        {0},
    }};
}

struct option_spec source_dir_spec(struct open_options *source)
{
    const char *help = "look here too for source files, and trust those in it";
    struct word_list *dirs = &source->search.source_dirs;
    return (struct option_spec){"source-dir", 0, "DIR", option_word, dirs, help};
}

static bool option_include(const char *text, void *target, struct error *err)
{
    static const char *const WORDS[] = {"arguments", "source", "objects", NULL}; /* by bit */
    AUTO_FREE char *words = strdup(text);
    if (!words)
        return fail_memory(err);
    for (char *rest = words; rest;) {
        struct option_choice choice = {WORDS};
        if (!option_choice(strsep(&rest, ","), &choice, err))
            return false;
        *(unsigned *)target |= 1U << choice.chosen;
    }
    return true;
}

struct option_spec include_spec(unsigned *include)
{
    const char *help = "also give out these, which may be private: arguments, source, objects";
    return (struct option_spec){"include", 0, "WHAT[,WHAT]", option_include, include, help};
}

/* The figures need no source text, so the command goes on. */
static void warn_of_source_dirs(const struct word_list *dirs, const struct monitor *monitor)
{
    struct error problem;
    for (size_t i = 0; i < dirs->count; i++)
        if (!check_path(dirs->words[i], true, &problem))
            monitor_warn(monitor, "--source-dir: %s", problem.message);
}

bool source_parse(struct open_options *source, struct cli *cli, const struct option_spec *options,
                  struct error *err)
{
    const struct selection_specs selection = source_selection_specs(&source->selection);
    const struct option_spec reading[] = {
        {"full-names", 0, NULL, option_flag, &source->full_names, "show C++ and Rust names whole"},
        {"max-expansion", 0, "SIZE", option_size, &source->expansion_limit,
         "what compressed input may expand to (4G)"},
        {0},
    };
    const struct search_specs search = search_options_specs(&source->search);
    const struct option_group groups[] = {
        {"Options", options},
        {SELECTION_TITLE, selection.options},
        {"Finding code", search.options},
        {"Reading", reading},
        {0},
    };
    source->guards_output = true;
    source->warns_of_missing_files = true;
    source->monitor = cli->monitor;
    if (!cli_parse_groups(cli, groups, err))
        return false;
    warn_of_source_dirs(&source->search.source_dirs, cli->monitor);
    return true;
}

static bool refuse_default(struct error *err)
{
    struct stat input;
    const char *hint = "make one with `cairn record -- PROGRAM`, or name a file";
    if (access("perf.data", F_OK) == 0)
        hint = "name perf.data to read that, or make one with `cairn record -- PROGRAM`";
    else if (fstat(STDIN_FILENO, &input) == 0 && S_ISFIFO(input.st_mode))
        hint = "add - to read the pipe, or make one with `cairn record -- PROGRAM`";
    return fail(err, "no " DEFAULT_PROFILE " here; %s", hint);
}

bool source_is_absent(const char *path)
{
    return !text_equal(path, "-") && access(path, F_OK) != 0 && errno == ENOENT;
}

bool source_paths(struct word_list *paths, const struct cli *cli, size_t first, struct error *err)
{
    static const char *const DEFAULT[] = {DEFAULT_PROFILE};
    if (cli->operand_count <= first) {
        *paths = (struct word_list){DEFAULT, 1};
        return access(DEFAULT_PROFILE, F_OK) == 0 || refuse_default(err);
    }
    *paths =
        (struct word_list){(const char *const *)cli->operands + first, cli->operand_count - first};
    if (first && source_is_absent(cli->operands[first]) && access(cli->operands[0], F_OK) == 0)
        return fail(err, "there is no file %s; the order is `cairn %s %s`", cli->operands[first],
                    cli->command->name, cli->command->operands);
    return true;
}

struct profile *source_load(const struct open_options *source, const struct cli *cli, size_t first,
                            struct error *err)
{
    struct word_list paths;
    if (!source_paths(&paths, cli, first, err))
        return NULL;
    struct profile *profile = engine_open(paths.words, paths.count, source, err);
    const char *late = profile ? profile_property(profile, PROPERTY_NOTE, NOTE_LATE_PROBES) : NULL;
    if (late)
        monitor_warn(cli->monitor, "%s", late);
    return profile;
}

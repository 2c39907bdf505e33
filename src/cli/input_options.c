#include "cli/input_options.h"

#include <errno.h>
#include <sys/stat.h>

#include "base/text.h"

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

struct search_specs search_options_specs(struct search_options *search)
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

struct code_search search_options_result(const struct search_options *search)
{
    return (struct code_search){
        .debug_dirs = search->debug_dirs.list.items,
        .debug_dir_count = search->debug_dirs.list.count,
        .sysroot = search->sysroot,
        .elf = search->elf,
    };
}

void search_options_fini(struct search_options *search)
{
    option_words_fini(&search->debug_dirs);
}

void source_fini(struct source *source)
{
    option_words_fini(&source->events);
    option_words_fini(&source->processes);
    option_words_fini(&source->threads);
    option_words_fini(&source->focus);
    option_words_fini(&source->ignore);
    option_words_fini(&source->hide);
    option_words_fini(&source->source_dirs);
    search_options_fini(&source->search);
}

struct selection_specs source_selection_specs(struct source *source)
{
    return (struct selection_specs){{
        {"event", 'e', "PATTERN", option_word, &source->events,
         "these events, in place of the default"},
        {"process", 0, "ID|PATTERN", option_word, &source->processes, "only these processes"},
        {"thread", 0, "ID|PATTERN", option_word, &source->threads, "only these threads"},
        {"from", 0, "TIME", option_text, &source->from,
         "from a time since the start (1.5s), 14:30, '10m ago', or an ISO 8601 time"},
        {"to", 0, "TIME", option_text, &source->to, "up to such a time"},
        {"focus", 0, "PATTERN", option_word, &source->focus, "only samples that hold a match"},
        {"ignore", 0, "PATTERN", option_word, &source->ignore, "drop samples that hold a match"},
        {"hide", 0, "PATTERN", option_word, &source->hide,
         "remove matching frames, and charge their callers"},
        {"no-idle", 0, NULL, option_flag, &source->no_idle,
         "drop threads that hardly ran, and lightly used workers' waits for work"},
        {"no-inline", 0, NULL, option_flag, &source->no_inline, "leave inlined frames out"},
        {"no-kernel", 0, NULL, option_flag, &source->no_kernel, "leave kernel frames out"},
        {"no-native", 0, NULL, option_flag, &source->no_native,
         "keep only the frames of Python, Java and JavaScript"},
        {"interpreter-frames", 0, NULL, option_flag, &source->interpreter_frames,
         "also show the interpreter's own loop and call plumbing"},
        {0},
    }};
}

struct option_spec source_dir_spec(struct source *source)
{
    return (struct option_spec){"source-dir",
                                0,
                                "DIR",
                                option_word,
                                &source->source_dirs,
                                "look here too for source files, and trust those in it"};
}

struct code_search source_text_search(const struct source *source)
{
    struct code_search search = search_options_result(&source->search);
    search.source_dirs = source->source_dirs.list.items;
    search.source_dir_count = source->source_dirs.list.count;
    return search;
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
static void warn_of_source_dirs(const struct option_words *dirs, const struct monitor *monitor)
{
    struct error problem;
    for (size_t i = 0; i < dirs->list.count; i++)
        if (!check_path(dirs->list.items[i], true, &problem))
            monitor_warn(monitor, "--source-dir: %s", problem.message);
}

bool source_parse(struct source *source, struct cli *cli, const struct option_spec *options,
                  struct error *err)
{
    const struct selection_specs selection = source_selection_specs(source);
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
    if (!cli_parse_groups(cli, groups, err))
        return false;
    warn_of_source_dirs(&source->source_dirs, cli->monitor);
    return true;
}

static struct word_list words_of(const struct option_words *words)
{
    return (struct word_list){words->list.items, words->list.count};
}

struct selection source_selection(const struct source *source)
{
    return (struct selection){
        .events = words_of(&source->events),
        .processes = words_of(&source->processes),
        .threads = words_of(&source->threads),
        .focus = words_of(&source->focus),
        .ignore = words_of(&source->ignore),
        .hide = words_of(&source->hide),
        .from = source->from,
        .to = source->to,
        .no_inline = source->no_inline,
        .no_kernel = source->no_kernel,
        .no_native = source->no_native,
        .interpreter_frames = source->interpreter_frames,
        .no_idle = source->no_idle,
    };
}

struct open_options source_open_options(const struct source *source, const struct cli *cli)
{
    return (struct open_options){
        .search = search_options_result(&source->search),
        .selection = source_selection(source),
        .full_names = source->full_names,
        .warns_of_missing_files = !source->lists_missing_files,
        .expansion_limit = source->expansion_limit,
        .guards_output = true,
        .output = source->output,
        .monitor = cli->monitor,
    };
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

struct profile *source_load(const struct source *source, const struct cli *cli, size_t first,
                            struct error *err)
{
    const struct open_options options = source_open_options(source, cli);
    struct word_list paths;
    return source_paths(&paths, cli, first, err)
               ? engine_open(paths.words, paths.count, &options, err)
               : NULL;
}

#include "cli/input_options.h"

#include <errno.h>
#include <sys/stat.h>

#include "base/limits.h"
#include "base/quantity.h"
#include "base/text.h"
#include "format/load.h"
#include "query/stack_quality.h"
#include "store/destination.h"
#include "symbolize/short_names.h"

/* Of the samples. Less is left to `cairn info`. */
#define NOTABLE_MISSING_SHARE 0.05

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
        .no_idle = source->no_idle,
    };
}

bool source_selects(const struct source *source)
{
    return source->events.list.count || source->processes.list.count ||
           source->threads.list.count || source->focus.list.count || source->ignore.list.count ||
           source->hide.list.count || source->from || source->to || source->no_kernel ||
           source->no_idle;
}

struct read_options source_read_options(const struct source *source, const struct cli *cli)
{
    return (struct read_options){
        .search = search_options_result(&source->search),
        .no_inline = source->no_inline,
        .from = source->from,
        .to = source->to,
        .events = source->events.list.items,
        .event_count = source->events.list.count,
        .expansion_limit =
            source->expansion_limit ? source->expansion_limit : DEFAULT_EXPANSION_BYTES,
        .monitor = cli->monitor,
    };
}

/* Otherwise the answer is bare addresses and broken stacks, with no word of why. */
static bool warn_of_missing_file(const struct profile *profile, const struct monitor *monitor,
                                 struct error *err)
{
    if (!profile_first_missing_module(profile))
        return true;
    SCOPED(quality) quality = {0};
    if (!quality_init(&quality, profile, err))
        return false;
    for (size_t i = 0; i < quality.modules.count; i++) {
        const struct module_quality *row = &quality.modules.items[i];
        const struct module *module = &profile->modules.items[row->module];
        double whole = (double)quality.walks.samples;
        if (module_is_missing(module) && (double)row->total >= NOTABLE_MISSING_SHARE * whole) {
            monitor_warn(monitor, "%s, in %s of the samples, has no names: %s",
                         profile_module_name(profile, row->module),
                         quantity_share((double)row->total, whole).text,
                         profile_text(profile, module->problem));
            break;
        }
    }
    return true;
}

bool source_apply(const struct source *source, const struct cli *cli, struct profile *profile,
                  struct error *err)
{
    struct selection selection = source_selection(source);
    bool ok = (source->full_names || profile_shorten_names(profile, err)) &&
              profile_select(profile, &selection, cli->monitor, err) &&
              destination_check_profile(source->output, profile, err) &&
              (source->lists_missing_files || warn_of_missing_file(profile, cli->monitor, err));
    monitor_finish(cli->monitor);
    return ok;
}

static bool check_inputs(const struct source *source, const struct file_set *inputs,
                         struct error *err)
{
    return destination_check_inputs(source->output, inputs, err) &&
           destination_check_inputs(NULL, inputs, err);
}

bool source_check_input(const struct source *source, const char *path, struct error *err)
{
    SCOPED(file_set) inputs = {0};
    file_set_add(&inputs, path);
    file_set_add(&inputs, source->search.elf);
    return check_inputs(source, &inputs, err);
}

static struct profile *load(const struct source *source, const struct cli *cli,
                            const char *const *paths, size_t count, struct error *err)
{
    struct read_options options = source_read_options(source, cli);
    SCOPED(file_set) inputs = {0};
    options.inputs = &inputs;
    AUTO(profile) *profile = profile_load(paths, count, &options, err);
    bool ok =
        profile && check_inputs(source, &inputs, err) && source_apply(source, cli, profile, err);
    return ok ? TAKE(profile) : NULL;
}

struct profile *source_load_path(const struct source *source, const struct cli *cli,
                                 const char *path, struct error *err)
{
    return load(source, cli, &path, 1, err);
}

static bool refuse_default(struct error *err)
{
    struct stat input;
    const char *cure = "make one with `cairn record -- PROGRAM`, or name a file";
    if (access("perf.data", F_OK) == 0)
        cure = "name perf.data to read that, or make one with `cairn record -- PROGRAM`";
    else if (fstat(STDIN_FILENO, &input) == 0 && S_ISFIFO(input.st_mode))
        cure = "add - to read the pipe, or make one with `cairn record -- PROGRAM`";
    return fail(err, "no " DEFAULT_PROFILE " here; %s", cure);
}

bool source_is_absent(const char *path)
{
    return !text_equal(path, "-") && access(path, F_OK) != 0 && errno == ENOENT;
}

struct profile *source_load(const struct source *source, const struct cli *cli, size_t first,
                            struct error *err)
{
    if (first && cli->operand_count > first && source_is_absent(cli->operands[first]) &&
        access(cli->operands[0], F_OK) == 0)
        return as_null(fail(err, "there is no file %s; the order is `cairn %s %s`",
                            cli->operands[first], cli->command->name, cli->command->operands));
    if (cli->operand_count > first)
        return load(source, cli, (const char *const *)cli->operands + first,
                    cli->operand_count - first, err);
    if (access(DEFAULT_PROFILE, F_OK) != 0)
        return as_null(refuse_default(err));
    return source_load_path(source, cli, DEFAULT_PROFILE, err);
}

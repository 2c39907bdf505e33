/* What every command that reads a profile shares: the selection and the search for code. */
#pragma once

#include "cli/options.h"
#include "engine/open.h"

#define DEFAULT_PROFILE "profile.cairn"

/* The options --debug-dir, --sysroot and --elf. All zeros before parsing. */
struct search_options {
    struct option_words debug_dirs;
    const char *sysroot, *elf;
};

/* The options are all zeros before parsing. */
struct source {
    struct option_words events, processes, threads, focus, ignore, hide;
    struct option_words source_dirs;
    const char *from, *to;
    const char *output; /* set by a command that writes a file, so that no input is replaced */
    bool no_inline, no_kernel, no_native, interpreter_frames, no_idle, full_names;
    bool lists_missing_files; /* set by a command that does, so that no warning repeats it */
    uint64_t expansion_limit;
    struct search_options search;
};

void source_fini(struct source *source);

/* Parses a command's own options, which end with {0}, together with the shared ones. */
bool source_parse(struct source *source, struct cli *cli, const struct option_spec *options,
                  struct error *err);

/* Reads and merges the operands from number `first` on, or else the default file, and selects. */
struct profile *source_load(const struct source *source, const struct cli *cli, size_t first,
                            struct error *err);

/* Whether an operand names neither a file nor standard input. */
bool source_is_absent(const char *path);

/* The steps of source_load(), for a command that needs them apart. Results borrow. */
bool source_paths(struct word_list *paths, const struct cli *cli, size_t first, struct error *err);
struct open_options source_open_options(const struct source *source, const struct cli *cli);
struct selection source_selection(const struct source *source);

/* For a command that shows source text: --source-dir, and a search that includes those folders. */
struct option_spec source_dir_spec(struct source *source);
struct code_search source_text_search(const struct source *source);

/* For a command that writes for others: --include, which adds to a set of `enum include`. */
struct option_spec include_spec(unsigned *include);

/* For a command that selects without reading a file. */
#define SELECTION_TITLE "Selection (a PATTERN is an exact name, or else a glob)"
struct selection_specs {
    struct option_spec options[20];
};
struct selection_specs source_selection_specs(struct source *source);

/* For a command that searches for code without reading a profile. */
enum { SEARCH_SPEC_ELF = 2 };
struct search_specs {
    struct option_spec options[4];
};
struct search_specs search_options_specs(struct search_options *search);
struct code_search search_options_result(const struct search_options *search);
void search_options_fini(struct search_options *search);

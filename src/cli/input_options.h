/* What every command that reads a profile shares: the selection and the search for code. */
#pragma once

#include "cli/options.h"
#include "engine/open.h"

#define DEFAULT_PROFILE "profile.cairn"

/* Frees the lists that parsing gathered. The options are all zeros before it. */
void open_options_fini(struct open_options *source);

/* Parses a command's own options, which end with {0}, together with the shared ones. */
bool source_parse(struct open_options *source, struct cli *cli, const struct option_spec *options,
                  struct error *err);

/* Reads and merges the operands from number `first` on, or else the default file, and selects. */
struct profile *source_load(const struct open_options *source, const struct cli *cli, size_t first,
                            struct error *err);

/* Whether an operand names neither a file nor standard input. */
bool source_is_absent(const char *path);

/* The paths that source_load() reads. They are borrowed. */
bool source_paths(struct word_list *paths, const struct cli *cli, size_t first, struct error *err);

/* For a command that shows source text: --source-dir. */
struct option_spec source_dir_spec(struct open_options *source);

/* For a command that writes for others: --include, which adds to a set of `enum include`. */
struct option_spec include_spec(unsigned *include);

/* For a command that selects without reading a file. */
#define SELECTION_TITLE "Selection (a PATTERN is an exact name, or else a glob)"
struct selection_specs {
    struct option_spec options[20];
};
struct selection_specs source_selection_specs(struct selection *selection);

/* For a command that searches for code without reading a profile. */
enum { SEARCH_SPEC_ELF = 2 };
struct search_specs {
    struct option_spec options[4];
};
struct search_specs search_options_specs(struct code_search *search);

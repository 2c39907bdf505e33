/* Options, declared once for both parsing and --help. Long names are never abbreviated. */
#pragma once

#include "base/vector.h"
#include "base/word_list.h"
#include "cli/command.h"

struct option_spec {
    const char *name;
    char letter;        /* or 0 */
    const char *values; /* such as "FILE" or "START END": one word for each; NULL for a flag */
    /* Called for each value, or with NULL for a flag. The option's name goes before its error. */
    bool (*parse)(const char *text, void *target, struct error *err);
    void *target;
    const char *help;
};

struct option_group {
    const char *title;
    const struct option_spec *options; /* ends with {0} */
};

/* Parses the options of groups that end with {0}, and leaves the operands in `cli`.
 * For --help it prints the help and exits. */
bool cli_parse_groups(struct cli *cli, const struct option_group *groups, struct error *err);

/* A usage error unless the number of operands is in the range. */
bool cli_expect_operands(const struct cli *cli, size_t least, size_t most, struct error *err);

/* Frees what option_word() gathered. */
void option_words_fini(struct word_list *list);

/* The target of option_choice(). */
struct option_choice {
    const char *const *names; /* NULL-terminated */
    unsigned chosen;
};

/* The target of option_range(), for an option whose values are "START END". */
struct option_range {
    uint64_t start, end; /* `end` is above `start`, or 0 if the option was not given */
    bool awaits_end;
};

/* Hexadecimal, with or without 0x. */
bool address_from_text(const char *text, uint64_t *address);

/* Parsers, with the type of each one's target. */
bool option_flag(const char *text, void *target, struct error *err);     /* bool */
bool option_text(const char *text, void *target, struct error *err);     /* const char * */
bool option_word(const char *text, void *target, struct error *err);     /* struct word_list */
bool option_choice(const char *text, void *target, struct error *err);   /* struct option_choice */
bool option_range(const char *text, void *target, struct error *err);    /* struct option_range */
bool option_count(const char *text, void *target, struct error *err);    /* uint64_t, from 0 */
bool option_positive(const char *text, void *target, struct error *err); /* uint64_t, from 1 */
bool option_percent(const char *text, void *target, struct error *err);  /* double: 2.5 or 2.5% */
bool option_duration(const char *text, void *target, struct error *err); /* int64_t ns, above 0 */
bool option_size(const char *text, void *target, struct error *err); /* uint64_t bytes, from 1 */

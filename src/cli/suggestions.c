#include "cli/suggestions.h"

#include <stdio.h>
#include <unistd.h>

#include "base/numbers.h"
#include "base/suggest.h"
#include "base/text.h"

/* What people type because perf, or another of Cairn's commands, takes it. */
struct habit {
    const char *commands; /* that it is typed after; "" for the program itself */
    const char *words;
    const char *advice;
};

#define SAMPLERS "record top"
#define READERS "info report tree callers samples annotate roots heap waits spans view export"

static const struct habit HABITS[] = {
    {"", "script", "`cairn samples --stacks` lists the samples, and `cairn export` folds them"},
    {"", "flamegraph flame", "use `cairn view`, or `cairn export -o flames.svg`"},
    {"", "stat", "Cairn samples and does not count; use `cairn record`, then `cairn info`"},
    {"", "list", "`cairn record --help` names the usual events"},
    {"", "evlist buildid-list", "`cairn info` lists a profile's events and modules"},
    {"", "convert import", "every command reads other tools' files; `cairn export` writes them"},
    {"", "version -v", "use `cairn --version`"},
    {"", "run --", "to profile a program, use `cairn record -- PROGRAM`"},
    {SAMPLERS, "-g --call-graph", "whole stacks are always taken, so leave it out"},
    {SAMPLERS, "-c --count", "use --period N"},
    {SAMPLERS, "-t --tid", "sample its process with -p, and select it with --thread"},
    {SAMPLERS, "-G", "use --cgroup PATH"},
    {SAMPLERS, "--off-cpu", "use --wall"},
    {READERS, "-i --input", "name the file without it"},
    {READERS, "--stdio --tui", "leave it out: only `cairn view` is not plain text"},
    {READERS " diff", "-p --pid --comm --comms", "use --process"},
    {READERS " diff", "--tid", "use --thread"},
    {READERS " diff", "--time", "use --from and --to"},
    {READERS " diff", "--symfs", "use --sysroot"},
    {"report", "-g -G --call-graph --invert", "`cairn tree` shows the calls"},
    {"report", "--children --no-children -s", "use --sort self or --sort total, and --by"},
    {"report tree callers samples annotate roots heap waits spans info", "-o --output",
     "redirect the text with >, or write a profile with `cairn export`"},
    {"tree roots", "-n --limit", "--threshold and --depth set how much is shown"},
    {"diff", "--sort", "--total compares total cost"},
    {"annotate", "-s --symbol", "name the function without it"},
    {"view export", "--json", "`cairn report`, `tree` and `samples` print JSON"},
};

static bool is_listed(const char *list, const char *word)
{
    for (;; list += strcspn(list, " ") + 1) {
        size_t length = strcspn(list, " ");
        if (length == strlen(word) && strncmp(list, word, length) == 0)
            return true;
        if (!list[length])
            return false;
    }
}

/* NULL if it is no known habit. */
static const char *advice_for(const char *command, const char *word)
{
    for (size_t i = 0; i < COUNT_OF(HABITS); i++)
        if (is_listed(HABITS[i].commands, command) && is_listed(HABITS[i].words, word))
            return HABITS[i].advice;
    return NULL;
}

struct guess {
    const char *typed, *name;
    enum nearness nearness;
};

/* One or two characters are near to too much. */
static void consider(struct guess *guess, const char *name)
{
    enum nearness nearness = suggest_nearness(guess->typed, name);
    if (strlen(guess->typed) > 2 && nearness < guess->nearness)
        *guess = (struct guess){guess->typed, name, nearness};
}

bool advice_refuse_command(const char *typed, const struct command *const *commands, size_t count,
                           struct error *err)
{
    const char *advice = advice_for("", typed);
    if (*typed == '-')
        return fail_usage(err, "unknown option %s; %s", typed,
                          advice ? advice : "a command comes first: see `cairn --help`");
    struct guess guess = {typed, NULL, NEAR_NOT};
    for (size_t i = 0; i < count; i++)
        consider(&guess, commands[i]->name);
    if (!advice && guess.name)
        return fail_usage(err, "unknown command '%s'; did you mean %s?", typed, guess.name);
    if (!advice && access(typed, F_OK) == 0)
        advice = "put `record --` before a program, or `report` before a profile";
    return fail_usage(err, "unknown command '%s'; %s", typed,
                      advice ? advice : "see `cairn --help`");
}

bool advice_refuse_option(const char *typed, const struct command *command,
                          const struct option_group *groups, struct error *err)
{
    char word[64];
    snprintf(word, sizeof word, "%.*s", (int)strcspn(typed, "="), typed);
    const char *advice = advice_for(command->name, word);
    if (advice)
        return fail_usage(err, "unknown option %s; %s", word, advice);
    struct guess guess = {word + strspn(word, "-"), NULL, NEAR_NOT};
    for (; groups->options; groups++)
        for (const struct option_spec *option = groups->options; option->name; option++)
            consider(&guess, option->name);
    if (guess.name)
        return fail_usage(err, "unknown option %s; did you mean --%s?", word, guess.name);
    return fail_usage(err, "unknown option %s; see `cairn %s --help`", typed, command->name);
}

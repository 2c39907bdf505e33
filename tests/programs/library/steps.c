/*
 * Takes its arguments as steps, each on the profile of the one before:
 *
 *     open=PATH
 *     heap=PERIOD, span=NAME, record COMMAND...; the command ends with ";"
 *     event=NAME, where=KEY=VALUE, span=NAME, slower=NS, from=TIME, to=TIME, no-native, select
 *     export=PATH
 *     print, which gives a line of JSON for each sample
 *
 * A failure ends it with status 1 and its message.
 */
#include <cairn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static struct cairn_context *context;
static struct cairn_profile *profile;

/* What the steps have set for the next call. */
static struct {
    struct cairn_record_options record;
    struct cairn_selection selection;
    const char *events[2], *where[2], *spans[2];
} next;

static void need(bool success)
{
    if (success)
        return;
    fprintf(stderr, "cairn: %s\n", context ? cairn_error_message(context) : "out of memory");
    exit(1);
}

static void go_on_with(struct cairn_profile *made)
{
    need(made);
    cairn_profile_free(profile);
    profile = made;
    memset(&next, 0, sizeof next);
}

static bool print_sample(void *user, const struct cairn_sample *sample)
{
    (void)user;
    printf("{\"weight\": %.0f, \"duration_ns\": %lld, \"state\": %d, \"labels\": {", sample->weight,
           (long long)sample->duration_ns, sample->state);
    const struct cairn_label *label;
    for (size_t i = 0; (label = cairn_sample_label(sample, i)); i++) {
        printf("%s\"%s\": ", i ? ", " : "", label->key);
        if (label->is_number)
            printf("%lld", (long long)label->number);
        else
            printf("\"%s\"", label->text);
    }
    printf("}, \"frames\": [");
    for (size_t i = 0; i < sample->depth; i++) {
        const struct cairn_function *function = sample->frames[i]->function;
        printf("%s\"%s%s%s\"", i ? ", " : "",
               function->code == CAIRN_CODE_MANAGED ? function->module : "", function->name,
               sample->frames[i]->guessed ? "?" : "");
    }
    return printf("]}\n") > 0;
}

/* Gives the last of its words. */
static char **record(char **command)
{
    char **end = command;
    while (strcmp(*end, ";") != 0)
        end++;
    *end = NULL;
    next.record.size = sizeof next.record;
    next.record.command = (const char *const *)command;
    next.record.spans = next.spans;
    go_on_with(cairn_record(context, &next.record));
    return end;
}

static void narrow(void)
{
    next.selection.size = sizeof next.selection;
    next.selection.events = next.events;
    next.selection.where = next.where;
    next.selection.spans = next.spans;
    go_on_with(cairn_select(context, profile, &next.selection));
}

static void take_step(const char *name, const char *value)
{
#define STEP(word) if (strcmp(name, word) == 0)
    STEP("open") go_on_with(cairn_open(context, value, NULL));
    STEP("heap") next.record.flags |= CAIRN_RECORD_HEAP;
    STEP("heap") next.record.heap_period = strtoull(value, NULL, 10);
    STEP("event") *next.events = value;
    STEP("where") *next.where = value;
    STEP("span") *next.spans = value;
    STEP("slower") next.selection.slower_than_ns = atoll(value);
    STEP("from") next.selection.from = value;
    STEP("to") next.selection.to = value;
    STEP("no-native") next.selection.flags |= CAIRN_NO_NATIVE;
    STEP("select") narrow();
    STEP("export") need(cairn_export(context, profile, NULL, value));
    STEP("print") need(cairn_walk_samples(context, profile, NULL, print_sample, NULL));
}

int main(int argc, char **argv)
{
    need((context = cairn_context_new(NULL)));
    for (char **word = argv + 1; word < argv + argc; word++) {
        const char *name = strsep(word, "=");
        if (strcmp(name, "record") == 0)
            word = record(word + 1);
        else
            take_step(name, *word);
    }
    cairn_profile_free(profile);
    cairn_context_free(context);
    return 0;
}

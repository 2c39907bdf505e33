/* record_events FILE METHOD SCOPE EVENT[/PERIOD],... COMMAND...: records a list of events at once.
 * SCOPE is "threads" for events that follow them, "wall" to add off-CPU time, or "any". */
#include <stdio.h>

#include "base/text.h"
#include "record/linux/recorder.h"

static struct linux_options parse(const char *method, const char *scope, char *events)
{
    struct linux_options options = {.follows_threads = text_equal(scope, "threads"),
                                    .wall = text_equal(scope, "wall")};
    while (STACK_METHOD_NAMES[options.method + 1] &&
           !text_equal(method, STACK_METHOD_NAMES[options.method]))
        options.method++;
    for (size_t i = 0; events && i < MOST_EVENTS; i++) {
        char *period = strsep(&events, ",");
        options.events[i].name = strsep(&period, "/");
        options.events[i].period = period ? strtoull(period, NULL, 10) : 0;
    }
    return options;
}

static bool record(char **arguments, struct error *err)
{
    struct linux_options options = parse(arguments[1], arguments[2], arguments[3]);
    AUTO(workload) *workload = workload_new(&(struct workload_options){arguments + 4}, err);
    AUTO(recording) *recording =
        workload ? recording_new(&(struct recording_options){arguments[0]}, err) : NULL;
    options.workload = workload;
    return recording && linux_record(recording, &options, err) &&
           recording_finish(recording, err) &&
           (workload_wait(workload) == 0 || fail(err, "the command failed"));
}

int main(int count, char **arguments)
{
    struct error err = {.message = "too few arguments"};
    if (count > 5 && record(arguments + 1, &err))
        return 0;
    fprintf(stderr, "%s\n", err.message);
    return 1;
}

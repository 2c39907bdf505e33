/* What a person sees of a recording: a line while it runs, and a summary at its end. */
#pragma once

#include "cli/console.h"
#include "record/recording.h"

struct progress {
    struct console *console;
    bool shares_terminal; /* with a command */
    int writes_fd;        /* tells of writes to that terminal, or is -1 */
    int64_t quiet_from_ns;
    bool shown;
};

void progress_init(struct progress *progress, struct console *console, bool shares_terminal);
/* Removes the line. */
void progress_fini(struct progress *progress);

/* A recording's observer, whose context is a struct progress. */
void progress_show(void *context, const struct recording *recording);

void progress_summarize(struct console *console, const struct recording *recording,
                        const char *path);

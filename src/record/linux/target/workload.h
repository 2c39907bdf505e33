/* A command that has been forked, and waits to be let go until its sampling is ready. */
#pragma once

#include "base/cleanup.h"
#include "record/linux/target/account.h"

/* A shell's statuses for a command that could not start. */
enum { STATUS_CANNOT_RUN = 126, STATUS_NOT_FOUND = 127 };

struct child;

/* Descriptors for its standard streams; 0 leaves it the caller's. */
struct child_streams {
    int input, output, errors;
};

/* Everything is borrowed for the life of the child. */
struct child_options {
    char *const *arguments;        /* NULL-terminated; the first is looked for in PATH */
    const struct account *account; /* NULL runs it as the caller */
    struct child_streams streams;
};

/* It keeps the signal dispositions, limits and descriptors that the caller has now. */
struct child *child_new(const struct child_options *options, struct error *err);
/* One that was never released exits without having run. One that was is left running. */
void child_free(struct child *child);
DEFINE_AUTO(child);

pid_t child_pid(const struct child *child);
char *const *child_arguments(const struct child *child);

/* Lets it exec, and returns once it has. */
bool child_release(struct child *child, struct error *err);

/* STATUS_NOT_FOUND or STATUS_CANNOT_RUN if that is why the release failed; otherwise 0. */
int child_refusal(const struct child *child);

/* It has been released, and has not ended. */
bool child_is_running(const struct child *child);

/* Waits for its end, and gives its status as a shell would: 128+N after signal N. The PID stays
 * taken until child_free(). */
int child_wait(struct child *child);

/* A command that has been forked, and waits to be let go until its sampling is ready. */
#pragma once

#include "base/cleanup.h"
#include "record/linux/target/account.h"

/* A shell's statuses for a command that could not start. */
enum { STATUS_CANNOT_RUN = 126, STATUS_NOT_FOUND = 127 };

struct workload;

/* Descriptors for its standard streams; 0 leaves it the caller's. */
struct workload_streams {
    int input, output, errors;
};

/* Everything is borrowed for the life of the child. */
struct workload_options {
    char *const *arguments;        /* NULL-terminated; the first is looked for in PATH */
    const struct account *account; /* NULL runs it as the caller */
    struct workload_streams streams;
    const char *const
        *environment; /* NAME=VALUE, up to a NULL, in place of the caller's; or NULL */
};

/* It keeps the signal dispositions, limits and descriptors that the caller has now. */
struct workload *workload_new(const struct workload_options *options, struct error *err);
/* One that was never released exits without having run. One that was is left running. */
void workload_free(struct workload *workload);
DEFINE_AUTO(workload);

pid_t workload_pid(const struct workload *workload);
char *const *workload_arguments(const struct workload *workload);

/* Lets it exec, and returns once it has. */
bool workload_release(struct workload *workload, struct error *err);

/* STATUS_NOT_FOUND or STATUS_CANNOT_RUN if that is why the release failed; otherwise 0. */
int workload_refusal(const struct workload *workload);

/* It has been released, and has not ended. */
bool workload_is_running(const struct workload *workload);

/* Waits for its end, and gives its status as a shell would: 128+N after signal N. The PID stays
 * taken until workload_free(). */
int workload_wait(struct workload *workload);

/* NULL for the caller's own. */
const struct account *workload_account(const struct workload *workload);

/* A command's program, as execvp() finds it; -1 if it cannot be read. */
int workload_open_program(const char *program);

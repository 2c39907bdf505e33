/* The program's side of a recording: the user, the command, the signals and the exit status. */
#pragma once

#include "base/numbers.h"
#include "cli/record/progress.h"
#include "cli/record/request.h"

#define SHORTEST_INTERVAL_NS (100 * NS_PER_MS)

/* All zeros before launch_init(). */
struct launch {
    const struct record_request *request;
    struct account account;
    struct file_owner owner;
    bool changes_user;
    struct workload *child;         /* NULL without a command */
    struct preload_folder *preload; /* for its heap; or NULL */
    struct stop *stop;
    struct progress *progress; /* if set, it ends with the sampling */
    struct monitor monitor;    /* the program's, which Ctrl-C cancels once the sampling is over */
    atomic_bool sampling_is_over, cancelled;
};

/* Forks the command, which waits, and only then changes this process's signals and limits. */
bool launch_init(struct launch *launch, const struct record_request *request,
                 struct workload_streams streams, struct error *err);
void launch_fini(struct launch *launch);

/* All but the path and the observer. They borrow from `launch`. */
struct recording_options launch_recording_options(struct launch *launch, const struct cli *cli);

/* What the request asks to be recorded. It borrows from `launch`. */
struct record_job launch_job(struct launch *launch);

/* Waits for the command, if there is one, and sets the exit status. `failure` is NULL if there was
 * none. False if it is still to be told. */
bool launch_conclude(const struct launch *launch, struct cli *cli, const struct error *failure,
                     bool quiet);

/* What to record, as the options of every command that records say it. */
#pragma once

#include "cli/input_options.h"
#include "engine/record_job.h"

/* Set `writes_file`; the rest is zeros before parsing. */
struct record_request {
    bool writes_file;
    VECTOR(pid_t) pids;
    char **command; /* NULL if there is none */
    const char *user;
    uint64_t rate_hz;
    uint64_t period;
    int64_t duration_ns, delay_ns;
    bool starts_paused;
    size_t event_count;             /* their names in `processes` are its own */
    struct linux_options processes; /* but for `workload` */
    struct gdb_options firmware;    /* it is the target if it has an address */
    const char *swo_address;
    struct code_search search;
};

void record_request_fini(struct record_request *request);

/* Parses a command's own options, which end with {0}, together with the shared ones. `more` comes
 * last in the help. */
bool record_request_parse(struct record_request *request, struct cli *cli,
                          const struct option_spec *options, struct option_group more,
                          struct error *err);

/* The code that one process generates: finds its perf map and jitdump, and names its locations. */
#pragma once

#include "trace/code_files.h"

struct generated_code;

/* What all the processes of a trace have in common. */
struct generated_context {
    struct profile *profile;
    const struct trace_options *options;
    int64_t now_ns; /* on the source's clock */
    uint32_t variants;
};

/* `lineage` starts with the process itself. `wall_start_ns` is when it started, or 0: an older map
 * belongs to an earlier process with its PID. NULL when memory runs out. */
struct generated_code *generated_code_new(const struct generated_context *context,
                                          const struct lineage *lineage, int64_t wall_start_ns);
void generated_code_free(struct generated_code *code);

/* A process announces its jitdump by mapping it. */
bool is_jitdump_path(const char *path);
void generated_code_add_dump(struct generated_code *code, const struct generated_context *context,
                             const struct code_file *file);

/* The location of an address at the present time. `location` has its address and flags. */
location_id generated_code_locate(struct generated_code *code, struct generated_context *context,
                                  struct location location);

/* Names what can be named by now. With `finally`, all is named again from the whole files. */
void generated_code_name(struct generated_code *code, const struct generated_context *context,
                         bool finally);

/* For a new profile. */
void generated_code_forget_locations(struct generated_code *code);

/* Finds the perf map and the jitdump of a process with JIT code, and keeps up with them. */
#pragma once

#include "process/process_table.h"
#include "runtime/jit/jit.h"
#include "runtime/jit/seen_owners.h"

struct jit_discovery {
    struct process_table *table;
    const struct source_options *source;
    struct seen_owners owners;
};

/* `process->jit`, which is made if need be. NULL when memory runs out. */
struct jit_process *jit_process_of(struct jit_discovery *discovery, struct live_process *process);
void jit_process_free(struct jit_process *code);

/* A forked child inherits its parent's JIT code as it stands now. */
void jit_process_inherit(struct jit_discovery *discovery, struct live_process *child);

/* A process announces its jitdump by mapping it. */
bool is_jitdump_path(const char *path);
void jit_process_add_dump(struct jit_discovery *discovery, struct live_process *process,
                          const struct mmap_event *event);

/* `code` may be NULL. */
bool jit_process_has_dump(const struct jit_process *code);

/* The rule of a frame in its JIT code, borrowed until the next call; or NULL. See jit_rules.h. */
const struct unwind_row *jit_process_row(struct jit_process *code, const struct frame_state *frame,
                                         int64_t time_ns);

/* Reads what the files have gained. Unless `at_once`, that happens only every few milliseconds. */
void jit_process_refresh(struct jit_process *code, bool at_once);

/* Gives a key that differs for each piece of code; 0 if none is known at that address and time. */
uint64_t jit_process_find(const struct jit_process *code, uint64_t runtime_addr, int64_t time_ns,
                          struct jit_code *found);

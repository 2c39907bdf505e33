/*
 * Events become a profile. A source tells a pipeline, in time order, what processes did and where
 * they were sampled; the pipeline keeps their address spaces, unwinds, and adds to the profile.
 *
 * One thread at a time uses a pipeline. Failures stick in the profile: see profile_check().
 */
#pragma once

#include "base/monitor.h"
#include "elf/search/code_search.h"
#include "profile/profile.h"

struct pipeline;
struct short_rule;    /* unwind/walk.h */
struct unwind_regs;   /* unwind/walk.h */
struct stack_memory;  /* unwind/walk.h */
struct unwind_frames; /* unwind/walk.h */

/* The "process" that holds the kernel's own mappings, in files that record them. */
#define KERNEL_PID (-1)

struct pipeline_options {
    /* The processes run on this machine now, so /proc can tell about them and about the kernel, and
     * the clock is CLOCK_MONOTONIC. Otherwise files are found by their paths, their build IDs and
     * `search`. */
    bool live;
    bool continuous;       /* it goes on from one profile to the next, for weeks perhaps */
    bool symbols_only;     /* nobody will ask for SYMBOLIZE_LINES */
    bool stores_checksums; /* of the source files that debug information vouches for */
    struct code_search search;
    const struct monitor *monitor;
};

/* The profile is borrowed, and its `arch` is that of the samples' registers. */
struct pipeline *pipeline_new(struct profile *profile, const struct pipeline_options *options,
                              struct error *err);
void pipeline_free(struct pipeline *pipeline);
DEFINE_AUTO(pipeline);

/* Events are timed on the source's clock. This moment of it is the profile's time 0; without this
 * call, that of the first sample is. */
void pipeline_set_origin(struct pipeline *pipeline, int64_t time_ns);

/* Where and when an event happened. */
struct task {
    int64_t time_ns; /* 0 for what was so before the recording began */
    int32_t pid, tid;
};

/* A new thread, if the pids are equal; otherwise a new process with its parent's mappings. */
void pipeline_fork(struct pipeline *pipeline, struct task child, int32_t parent_pid,
                   int32_t parent_tid);
/* The process starts another program: its mappings are gone. */
void pipeline_exec(struct pipeline *pipeline, struct task task, const char *name);
/* Names a thread, and the process too if it is the main one. A source that attaches to a running
 * process announces each thread so, and the process then lasts until the last has exited. */
void pipeline_rename(struct pipeline *pipeline, struct task task, const char *name);
void pipeline_set_command_line(struct pipeline *pipeline, struct task task,
                               const char *command_line);
void pipeline_exit(struct pipeline *pipeline, struct task task);
/* False too once a process has exited and been forgotten. */
bool pipeline_knows_process(const struct pipeline *pipeline, int32_t pid);
/* Whether some thread of it has not exited. */
bool pipeline_process_runs(const struct pipeline *pipeline, int32_t pid);

enum { LONGEST_BUILD_ID = 32 };

/* What tells a file from another at the same path. Zeros are what the source does not know. */
struct file_identity {
    uint32_t major, minor;
    uint64_t inode, generation;
    uint8_t build_id[LONGEST_BUILD_ID];
    uint8_t build_id_size;
};

/* Executable memory. It replaces whatever it overlaps. */
struct mmap_event {
    uint64_t start, size, file_offset;
    const char
        *path; /* as the process sees it; or "//anon", "[vdso]", "[kernel.kallsyms]_text"... */
    struct file_identity identity;
};

void pipeline_map(struct pipeline *pipeline, struct task task, const struct mmap_event *mapping);

/* Takes hold of a live mapping's file, or for generated code learns its owner, while its process
 * may still be there, ahead of the pipeline_map() that follows in time order. It reads none of the
 * file. Any thread may call it at any time. */
void pipeline_hold_file(struct pipeline *pipeline, int32_t pid, const struct mmap_event *mapping);

/* Makes an ELF file the whole address space of a process, at its own addresses: firmware. */
bool pipeline_map_image(struct pipeline *pipeline, struct task task, const char *elf_path,
                        struct error *err);

/* For sources that list build IDs apart from mappings: what later mappings of `path` must have. */
void pipeline_expect_build_id(struct pipeline *pipeline, const char *path, const uint8_t *build_id,
                              size_t size);

/* Names that the source carries. The text, in the form of /proc/kallsyms, is copied. */
void pipeline_set_kernel_symbols(struct pipeline *pipeline, const char *text, size_t size);
/* A name for run-time addresses of one process, or of all for KERNEL_PID, whatever the time. It
 * serves where no file can be had, and must come before the samples that need it. */
void pipeline_add_symbol(struct pipeline *pipeline, int32_t pid, uint64_t start, uint64_t end,
                         const char *name, enum code_kind kind);

struct raw_sample {
    struct task task;
    event_id event;
    uint16_t cpu;   /* or CPU_UNKNOWN */
    uint32_t count; /* 0 means 1 */
    int64_t weight;
    enum thread_state state;
    int64_t duration_ns;

    /* The sampled address, which serves when there is neither a chain nor registers. */
    bool has_address;
    bool in_kernel;
    uint64_t address;

    /* Innermost first, with perf's PERF_CONTEXT_ markers; before any marker it is user code. */
    const uint64_t *callchain;
    size_t callchain_length;
    bool callchain_is_full; /* it has as many entries as the kernel would give */

    /* With `regs` the user part is unwound, and that of the chain is left aside. */
    const struct unwind_regs *regs;
    const struct stack_memory *stack; /* may be NULL */
    bool no_user_context;             /* registers were asked for, and there were none */
    /* In place of `regs`: what pipeline_unwind() gave for a stack that has stood still since. */
    const struct unwind_frames *walked;
};

/* Adds a sample to the profile, and says how its walk ended. */
enum walk_end pipeline_add_sample(struct pipeline *pipeline, const struct raw_sample *sample);

/* Adds a cost that has no samples to a process that is known. `task.tid` may be 0. */
void pipeline_add_not_sampled(struct pipeline *pipeline, struct task task, event_id event,
                              int64_t weight);

/* Only unwinds `regs`, and adds nothing. The frames are borrowed until the next sample. */
const struct unwind_frames *pipeline_unwind(struct pipeline *pipeline,
                                            const struct raw_sample *sample);

/* As unwinder_short_rules(), in the task's address space. False without memory. */
bool pipeline_short_rules(struct pipeline *pipeline, struct task task,
                          const struct unwind_frames *frames, struct short_rule *rules);

/* `time_ns` is on the source's clock. */
void pipeline_add_loss(struct pipeline *pipeline, struct loss loss);

enum symbolize_depth {
    SYMBOLIZE_FUNCTIONS, /* quick enough to do every second */
    SYMBOLIZE_LINES,     /* inlined frames and source lines too */
};

/* Names the locations that have not yet been named so deeply. */
bool pipeline_symbolize(struct pipeline *pipeline, enum symbolize_depth depth, struct error *err);

/* Carries on in another profile, which is borrowed and has the same events, with all that is known
 * of the processes and their code. Name the earlier one first; it must outlive this call.
 * `origin_ns` is the new time 0. */
void pipeline_rotate(struct pipeline *pipeline, struct profile *next, int64_t origin_ns);

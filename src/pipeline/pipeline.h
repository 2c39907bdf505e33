/*
 * Samples become a profile. A source tells a pipeline, in time order, what processes did and where
 * they were sampled. The pipeline finds each sample's address space in the process table, unwinds
 * it, on workers if the load needs them, and interns its stack.
 *
 * One thread at a time uses a pipeline. Failures stick in the profile: see profile_check().
 */
#pragma once

#include "runtime/instances.h"
#include "symbolize/frames/location_batch.h"
#include "unwind/raw_sample.h"

struct pipeline;

struct pipeline_options {
    bool live, continuous; /* these, `search` and `monitor` are as in struct source_options */
    bool symbols_only;     /* nobody will ask for SYMBOLIZE_LINES */
    bool stores_checksums; /* of the source files that debug information vouches for */
    struct code_search search;
    const struct monitor *monitor;
    unsigned most_workers; /* the caller's thread is one; 0 is one for each CPU */
};

/* The profile is borrowed, and its `arch` is that of the samples' registers. */
struct pipeline *pipeline_new(struct profile *profile, const struct pipeline_options *options,
                              struct error *err);
void pipeline_free(struct pipeline *pipeline);
DEFINE_AUTO(pipeline);

/* The one that it is filling at present. */
struct profile *pipeline_profile(const struct pipeline *pipeline);

/* Events are timed on the source's clock. This moment of it is the profile's time 0; without this
 * call, that of the first sample is. */
void pipeline_set_origin(struct pipeline *pipeline, int64_t time_ns);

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
/* As container_put_path() spells it. It lasts through a fork or an exec. */
void pipeline_set_container(struct pipeline *pipeline, struct task task, const char *container);
void pipeline_exit(struct pipeline *pipeline, struct task task);
/* NULL if it is not known, or has exited and been forgotten. Borrowed until the next record. */
const struct live_process *pipeline_process(const struct pipeline *pipeline, int32_t pid);

void pipeline_map(struct pipeline *pipeline, struct task task, const struct mmap_event *mapping);

/* Opens a live mapping's file, or for JIT code reads the process's UID, before the process can
 * exit. pipeline_map() follows later, in time order. Any thread may call it at any time. True if
 * pipeline_map() is urgent: the mapping may be moved code, which can be compared only while the
 * process lives. */
bool pipeline_hold_file(struct pipeline *pipeline, int32_t pid, const struct mmap_event *mapping);

/* For a source that can capture the frames of runtimes. Its context must outlive all samples. */
void pipeline_set_capturer(struct pipeline *pipeline, struct runtime_capturer capturer);
/* The source lists its probes and its preloaded library here: see overhead.h. */
struct instruments *pipeline_instruments(struct pipeline *pipeline);
/* Finds the runtimes of a process now, so that even its first sample can be captured. */
void pipeline_attach_runtimes(struct pipeline *pipeline, int32_t pid);

/* The longest latency from a live sample to its submission that the runtimes which read their
 * process want at present; or INT64_MAX. Any thread may call it. */
int64_t pipeline_most_lag_ns(const struct pipeline *pipeline, int64_t now_ns);

/* Makes an ELF file the whole address space of a process, at its own addresses: firmware. */
bool pipeline_map_image(struct pipeline *pipeline, struct task task, const char *elf_path,
                        struct error *err);

/* For sources that list build IDs apart from mappings: what later mappings of `path` must have. */
void pipeline_expect_build_id(struct pipeline *pipeline, const char *path, const uint8_t *build_id,
                              size_t size);

/* Symbols that the source carries. The text, in the form of /proc/kallsyms, is copied. */
void pipeline_set_kernel_symbols(struct pipeline *pipeline, const char *text, size_t size);
/* A name for run-time addresses of one process, or of all for KERNEL_PID, whatever the time. It
 * serves where no file can be had, and must come before the samples that need it. */
void pipeline_add_symbol(struct pipeline *pipeline, int32_t pid, uint64_t start, uint64_t end,
                         const char *name, enum code_kind kind);

/* Adds a sample to the profile at once, ahead of any that wait, and says how its walk ended. */
enum walk_end pipeline_add_sample(struct pipeline *pipeline, const struct raw_sample *sample);

/* For a source that writes its own rows: unwinds the sample, interns its stack and its thread, and
 * fills `row` without adding it. False after a failure. */
bool pipeline_describe_sample(struct pipeline *pipeline, const struct raw_sample *sample,
                              struct sample *row);
/* A time on the source's clock, as the profile has it. */
int64_t pipeline_profile_time(const struct pipeline *pipeline, int64_t time_ns);
/* The row of a thread; if that is not known, the one that stands for any thread of its process. */
thread_id pipeline_thread_row(struct pipeline *pipeline, struct task task);

/* Adds a sample now or later, so that workers can unwind it; the profile is the same for any number
 * of them. Its stack's bytes and segments, its runtime data and what its `walk` reads must last
 * until a flush, or lie in a pipeline_buffer(). */
void pipeline_submit(struct pipeline *pipeline, const struct raw_sample *sample);
/* Aligned memory for the samples that are submitted before the next call. NULL on failure. */
uint8_t *pipeline_buffer(struct pipeline *pipeline, size_t size);
/* Adds all that were submitted. Symbolizing and rotating do so too, and freeing drops them. */
void pipeline_flush(struct pipeline *pipeline);
/* For a source that reuses its memory in parts: a flush of what was submitted before the mark. */
uint64_t pipeline_mark(const struct pipeline *pipeline);
void pipeline_flush_to(struct pipeline *pipeline, uint64_t mark);

/* Adds a cost that has no samples to a process. `task.tid` may be 0. */
void pipeline_add_not_sampled(struct pipeline *pipeline, struct task task, event_id event,
                              int64_t weight);

/* Adds a row as it is, but for the time and the thread, and whether or not that time is paused. */
void pipeline_add_row(struct pipeline *pipeline, struct task task, struct sample row);

/* Pauses or resumes from that time on. Call it before the samples and waits that it affects. */
void pipeline_set_paused(struct pipeline *pipeline, int64_t time_ns, bool is_paused);
bool pipeline_is_paused(const struct pipeline *pipeline, int64_t time_ns);
bool pipeline_has_paused(const struct pipeline *pipeline);

/* Appends the name of the static variable at an address of a process. False if there is none. */
bool pipeline_name_data(struct pipeline *pipeline, int32_t pid, uint64_t runtime_addr,
                        struct buffer *name);

/* Only unwinds `regs`, runtimes' frames included, and adds no sample. The frames are borrowed until
 * the next sample. */
const struct unwind_frames *pipeline_unwind(struct pipeline *pipeline,
                                            const struct raw_sample *sample);

/* `time_ns` is on the source's clock. */
void pipeline_add_loss(struct pipeline *pipeline, struct loss loss);

/* Reads the symbol tables that pipeline_symbolize() will need, on two threads. */
void pipeline_read_symbols_ahead(struct pipeline *pipeline);

/* Gives frames to the locations that have not yet been symbolized so deeply. */
bool pipeline_symbolize(struct pipeline *pipeline, enum symbolize_depth depth, struct error *err);

/* Rotates to another profile, which is borrowed and has the same events. The process table stays.
 * Symbolize the earlier profile first; it must outlive this call. `origin_ns` is the new time 0. */
void pipeline_rotate(struct pipeline *pipeline, struct profile *next, int64_t origin_ns);

/* The .cairn file: docs/file-format.md. */
#pragma once

#include "base/monitor.h"
#include "io/input.h"
#include "io/output.h"
#include "profile/detail.h"
#include "profile/profile.h"

/* Writes a profile while it grows. */
struct profile_writer;

/* Both are borrowed. The caller commits `out` after the last call. */
struct profile_writer *profile_writer_new(const struct profile *profile, struct output *out,
                                          struct error *err);
void profile_writer_free(struct profile_writer *writer);
DEFINE_AUTO(profile_writer);

/* Marks the file as an interval of a continuous recording. Call it before all else. */
void profile_writer_mark_interval(struct profile_writer *writer);

/* Appends every sample that the profile holds, and all else that is new or has changed, then
 * flushes the output. Before the next call the caller drops those samples, by setting
 * `samples.rows` to 0. */
bool profile_writer_append(struct profile_writer *writer, struct error *err);

/* Appends as above, and marks the file as whole. */
bool profile_writer_finish(struct profile_writer *writer, struct error *err);

/* The size of the file so far. */
uint64_t profile_writer_size(const struct profile_writer *writer);

bool profile_file_recognize(struct cursor head);

/* Whether a file's first INTERVAL_MARK_BYTES mark it as an interval. An export loses the mark. */
enum { INTERVAL_MARK_BYTES = 16 };
bool profile_file_is_interval(struct cursor head);

/* True only if a file, whole or truncated, is sure to hold no sample. It stops at the first. */
bool profile_file_is_empty(struct input *input);

/* Fills a new profile. A truncated file gives its whole chunks and a warning. Damage is an error,
 * and so is truncation before the first sample, whose `system_code` is ENODATA. */
bool profile_file_read(struct profile *profile, struct input *input, uint64_t expansion_limit,
                       const struct monitor *monitor, struct error *err);

struct file_reading {
    uint64_t expansion_limit;
    enum detail detail; /* the samples are folded chunk by chunk */
    const struct monitor *monitor;
    struct wall_range range;  /* as in struct folding */
    struct wall_range extent; /* is set to that of the samples, if they have wall-clock times */
};

/* The same, with more say. */
bool profile_file_read_with(struct profile *profile, struct input *input,
                            struct file_reading *reading, struct error *err);

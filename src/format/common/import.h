/* What the readers of other tools' formats share. */
#pragma once

#include "base/limits.h"
#include "base/numbering.h"
#include "format/format.h"
#include "profile/pseudo_frames.h"

/* Of a stack with its inlined frames spelled out. Real ones stay far below it. */
enum { MOST_SPELLED_FRAMES = 16 * LIMIT_FRAMES };

/* Paths that stand for code of a kind, where no module is known. */
#define PATH_OF_KERNEL "[kernel]"
#define PATH_OF_JIT "[jit]"

/* By the names that the kernel and perf give to code files. */
enum code_kind code_kind_of_path(const char *path);

static inline bool is_kernel_address(uint64_t address)
{
    return address >= UINT64_C(0xffff000000000000);
}

/* Interns an event of that name and unit, with the other fields of `rest`. */
event_id import_event(struct profile *profile, const char *name, const char *unit,
                      struct event rest);

/* In lower case. 0 for what is not hexadecimal: other tools put any text there. */
string_id import_build_id(struct profile *profile, const char *text);

static inline uint32_t import_line_number(int64_t line)
{
    return line > 0 && line <= UINT32_MAX ? (uint32_t)line : 0;
}

static inline int32_t import_task_id(int64_t id)
{
    return id > 0 && id <= INT32_MAX ? (int32_t)id : 0;
}

/* The name demangled, if the tool that wrote it left it mangled. */
string_id profile_demangled(struct profile *profile, string_id name);

/* Sets a sample's `end` or `state` from a marker that stands in its stack. */
void sample_apply_marker(struct sample *sample, enum marker marker, bool innermost);

/* All zeros is empty. It must be all that adds processes and threads to its profile. */
struct thread_table {
    struct numbering processes, names, threads;
};

void thread_table_fini(struct thread_table *table);

/* Each gives the row, which is added if it is new. Failure sticks in the profile. */
process_id thread_table_process(struct thread_table *table, struct profile *profile, int32_t pid,
                                string_id name);
thread_id thread_table_thread(struct thread_table *table, struct profile *profile,
                              struct thread thread);

/* A few compressed bytes can make a whole row, so --max-expansion counts each row as this much. */
enum { EXPANDED_ROW_BYTES = 64 };

/* Roughly what a profile takes. */
uint64_t expanded_bytes(const struct profile *profile);

/* False if `input` is compressed, and the profile and the reader's `own_bytes` pass the limit. */
bool expansion_check(const struct profile *profile, uint64_t own_bytes, const struct input *input,
                     const struct read_options *options, struct error *err);

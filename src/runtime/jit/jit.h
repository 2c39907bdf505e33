/* The names of one process's JIT code, from its perf map and its jitdump. Both grow. */
#pragma once

#include <stdint.h>

#include "base/cleanup.h"
#include "base/error.h"

struct jit;

struct jit *jit_new(struct error *err);
void jit_free(struct jit *jit);
DEFINE_AUTO(jit);

enum jit_source { JIT_PERF_MAP, JIT_DUMP, JIT_SOURCE_COUNT };

/* Takes over `fd`, in place of any earlier one of that kind, and reads nothing yet. `path` is for
 * messages. */
void jit_attach(struct jit *jit, enum jit_source source, int fd, const char *path);
bool jit_is_attached(const struct jit *jit, enum jit_source source);

/*
 * Reads the whole lines and records that were added since the last call, and the name of code whose
 * record is unfinished (node holds the rest back until it exits); with nothing new it costs a
 * system call or two a file. A perf map has no times, so its new lines count from the `now_ns` of
 * the call before: give the present on the samples' clock, or 0 for a recording that is over.
 *
 * False, once, for a file that is damaged or when memory runs out. What came before still serves.
 */
bool jit_refresh(struct jit *jit, int64_t now_ns, struct error *err);

/* Text is borrowed from the `jit`, and lives as long as it does. */
struct jit_code {
    const char *name;
    uint64_t start, size;
    int64_t time_ns;  /* from when it was there */
    uint32_t serial;  /* from 1; differs for each piece of code, even at one address */
    const char *file; /* of the address that was asked for, or NULL */
    uint32_t line;
    const uint8_t *eh_frame; /* from an unwinding record; only until the next refresh */
    size_t eh_frame_size;
};

/* The code that was at a run-time address at that time; or, if the first there came later, that.
 * A jitdump goes before a perf map. */
bool jit_find(const struct jit *jit, uint64_t runtime_addr, int64_t time_ns, struct jit_code *code);

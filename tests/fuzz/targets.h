/*
 * The fuzz targets. Each takes any bytes, and aborts on a broken promise. The environment variable
 * CAIRN_FUZZ_TARGET chooses one: a name below, or that of a format's folder.
 */
#pragma once

#include "base/buffer.h"
#include "base/cursor.h"
#include "elf/binary.h"
#include "fuzz/files.h"
#include "profile/profile.h"
#include "unwind/walk.h"

/* A small program, for formats that hold only addresses. It is also at /program. */
#define FUZZ_PROGRAM "%program"

/* Input of several parts has this between them. */
#define FUZZ_SEPARATOR "\n--PART--\n"

/* The bytes up to the next separator, which is passed too. */
struct cursor fuzz_next_part(struct cursor *in);

/* The bytes as a string, which replaces what `to` held. */
const char *fuzz_text(struct buffer *to, struct cursor in);

/* Settles, checks and selects; then analyses. `choice` is any number, and picks the options. */
bool fuzz_prepare_profile(struct profile *profile, size_t choice);
void fuzz_analyse(const struct profile *profile, size_t choice);

/* Walks made-up stacks from places in the code. */
void fuzz_walk_around(enum arch arch, struct code_region code);

/* Parts of the target `elf`. */
void fuzz_mapped_code(struct binary *binary, uint64_t elf_addr);
void fuzz_vdso32(struct cursor in);

/* Parts of the target `words`. */
void fuzz_options(struct cursor in);
void fuzz_symbols_at(struct cursor in);

/* Part of the target `cairn`. */
void fuzz_intervals(struct cursor file);

/* False if no format of that name can be read. */
bool fuzz_format(const char *name, struct cursor in);

void fuzz_any_format(struct cursor in);
void fuzz_cairn(struct cursor in);
void fuzz_unwind_tables(struct cursor in);
void fuzz_cpython(struct cursor in);
void fuzz_cfi(struct cursor in);
void fuzz_elf(struct cursor in);
void fuzz_dwarf(struct cursor in);
void fuzz_programs(struct cursor in);
void fuzz_spans(struct cursor in);
void fuzz_perf_folder(struct cursor in);
void fuzz_source(struct cursor in);
void fuzz_hotspot(struct cursor in);
void fuzz_jit(struct cursor in);
void fuzz_v8(struct cursor in);
void fuzz_names(struct cursor in);
void fuzz_kernel_files(struct cursor in);
void fuzz_retention(struct cursor in);
void fuzz_rings(struct cursor in);
void fuzz_heap(struct cursor in);
void fuzz_words(struct cursor in);
void fuzz_push(struct cursor in);
void fuzz_keys(struct cursor in);
void fuzz_gdb(struct cursor in);
void fuzz_rtos(struct cursor in);

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

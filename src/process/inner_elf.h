/* A library that is mapped from inside another file, such as an archive or a packed program. */
#pragma once

#include "process/dso_cache.h"

/* The file that a live mapping of `outer` has its code from, with `file_offset` made relative to
 * that. It is `outer` itself unless an ELF file inside it has an executable segment just there.
 * NULL when memory runs out. */
struct dso *inner_elf_at(struct dso_cache *cache, struct dso *outer, uint64_t *file_offset);

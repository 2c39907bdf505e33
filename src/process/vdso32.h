/* A 64-bit kernel gives 32-bit programs a vDSO of their own, through which they make every system
 * call. It too is mapped as "[vdso]". Cairn calls it what perf does. */
#pragma once

#include "base/arch.h"
#include "base/task.h"

#define VDSO32_PATH "[vdso32]"

/* The same mapping, under that name if it is one. */
struct mmap_event vdso32_told_apart(const struct mmap_event *mapping, enum arch kernel);

/* A descriptor of a copy of it, from a running process; or -1. */
int vdso32_copy(int32_t pid, const struct mmap_event *mapping);

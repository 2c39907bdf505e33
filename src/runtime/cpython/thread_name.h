/* A thread's Python name. Its outermost frame is Thread._bootstrap, whose `self` has a `_name`. */
#pragma once

#include "runtime/cpython/python_memory.h"

/* Replaces what `name` held. */
bool python_read_thread_name(struct python_memory *memory, const struct cpython_layout *layout,
                             uint64_t bootstrap_frame, struct buffer *name);

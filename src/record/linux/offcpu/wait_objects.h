/* Names what threads wait on. */
#pragma once

#include "pipeline/pipeline.h"
#include "record/linux/bpf/wait_object.h"

/* Replaces `name`, which is left empty if nothing is known. True if it is a path or a peer. */
bool wait_object_name(struct buffer *name, const struct wait_object *object, int32_t pid,
                      struct pipeline *pipeline);

/* From the text of a blocked thread's /proc/PID/syscall, and from its descriptors. */
void wait_object_from_proc(struct wait_object *object, int32_t pid, const char *call);

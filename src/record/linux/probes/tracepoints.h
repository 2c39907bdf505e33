/* The running kernel's tracepoints. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"

/* Reads the description of "SUBSYSTEM:NAME", which has its number and its fields. */
bool tracepoint_read_format(struct buffer *format, const char *name, struct error *err);

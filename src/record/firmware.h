/* What the sources of firmware's samples share. */
#pragma once

#include "record/recording.h"

/* The firmware's one process, and its thread where there are neither tasks nor several cores. */
enum { FIRMWARE_PID = 1 };

/* Opens the recording's pipeline, with a process that runs the ELF file, and states the target. */
struct pipeline *firmware_open_pipeline(struct recording *recording, const char *elf,
                                        enum arch arch, const char *address, struct error *err);

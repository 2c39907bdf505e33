/* Records a Cortex-M's SWO output from a server's port. It only listens: whoever runs the server
 * turns the trace on. */
#pragma once

#include "record/recording.h"

/* Records until the recording is over. The address is as that of a GDB server. */
bool swo_record(struct recording *recording, const char *address, const char *elf,
                struct error *err);

/* Checks that the ELF file holds the code that the target runs. */
#pragma once

#include "record/gdb/image/memory_map.h"
#include "record/gdb/remote/rsp_client.h"

/* Compares as much code as a short halt allows, in pieces spread over all of it. True, with the
 * address of a byte, if the target's differs. */
bool image_differs(const struct memory_map *image, struct rsp_client *client, uint64_t *address);

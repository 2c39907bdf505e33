/* From an instruction to its source line, by the three forms that a code object's table has had. */
#pragma once

#include "base/cursor.h"

/* `offset` is in bytes. 0 if the instruction has no line. */
uint32_t python_line_at(unsigned minor, struct cursor table, uint32_t first_line, uint32_t offset);

/* Names the stubs through which code calls into other libraries. */
#pragma once

#include "binary/elf_file.h"

/* Adds such rows as "strlen@plt" to a finished table, and finishes it again. */
void plt_add_stubs(struct symbols *symbols, const struct elf_file *file);

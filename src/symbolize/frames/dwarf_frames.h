/* Symbolization by debug information. */
#pragma once

#include "symbolize/frames/symtab_frames.h"

/* What the debug information does not cover is symbolized by `symtab`. */
bool symbolize_by_dwarf(struct symtab_frames *symtab, struct location_batch batch,
                        struct binary *binary, bool *has_lines, struct error *err);

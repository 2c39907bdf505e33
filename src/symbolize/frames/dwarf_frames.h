/* Symbolization by debug information. */
#pragma once

#include "symbolize/frames/symtab_frames.h"

/* What the debug information does not cover is named by `namer`. */
bool symbolize_by_dwarf(struct symbol_namer *namer, struct location_batch batch,
                        struct binary *binary, bool *has_lines, struct error *err);

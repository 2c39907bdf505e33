/* The product's documented limits. */
#pragma once

#include "base/numbers.h"

#define LIMIT_FRAMES 16384
#define LIMIT_STACK_BYTES (8 * MIB)
#define LIMIT_NAME_BYTES MIB
#define LIMIT_LINE_BYTES (64 * MIB)
#define LIMIT_IDS UINT32_MAX

/* What compressed input may expand to in memory, unless --max-expansion raises it. */
#define DEFAULT_EXPANSION_BYTES (4 * GIB)

#include "support/c/unit.h"

#include <stdlib.h>

#include "base/hash.h"

void unit_stop(const char *what, const char *file, int line)
{
    _assert_true(0, what, file, line);
    abort();
}

void unit_contains(const char *text, const char *part, const char *file, int line)
{
    if (!strstr(text, part))
        _assert_string_equal(text, part, file, line);
}

uint64_t random_next(uint64_t *seed)
{
    return hash_mix(hash_mix(0, ++*seed), 1);
}

uint64_t random_below(uint64_t *seed, uint64_t end)
{
    return random_next(seed) % end;
}

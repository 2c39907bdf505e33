#include "format/pprof/spans.h"

#include "base/numbers.h"

struct module_span *module_spans(const struct profile *profile)
{
    struct module_span *spans = array_new(profile->modules.count, sizeof *spans);
    for (size_t id = 1; spans && id < profile->locations.count; id++) {
        const struct location *location = &profile->locations.items[id];
        struct module_span *span = &spans[location->module];
        span->has_lines |= profile->frames.items[location->frame].line != 0;
        span->has_inlining |= profile->frames.items[location->frame].inlined;
        if (!location->module || !(location->flags & LOCATION_HAS_ADDRESS))
            continue;
        uint64_t address = location_lookup_address(location);
        span->lowest = span->used ? MIN(span->lowest, address) : address;
        span->highest = MAX(span->highest, address);
        span->used = true;
    }
    return spans;
}

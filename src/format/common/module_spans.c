#include "format/common/module_spans.h"

#include "base/numbers.h"

enum { PAGE_BYTES = 4096 };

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

struct module_place module_place(const struct module *module, const struct module_span *span)
{
    if (!span->used)
        return (struct module_place){0};
    struct module_place place = {span->lowest & ~(uint64_t)(PAGE_BYTES - 1),
                                 MAX(span->highest, span->highest + 1)};
    if (module->kind != CODE_USER)
        return place;
    uint64_t shift = module->flags & MODULE_FILE_OFFSETS ? 0 : module->elf_minus_offset;
    place.file_offset = (span->lowest - shift) & ~(uint64_t)(PAGE_BYTES - 1);
    if (place.file_offset + shift > span->lowest)
        place.file_offset = span->lowest - shift;
    place.start = place.file_offset + shift;
    return place;
}

#include "cli/top/missing_symbols.h"

#include <string.h>

#include "base/text.h"

enum { LEAST_SAMPLES = 10, LEAST_PERCENT = 10, MOST_EXPLAINED = 20 };

/* Of the sample's innermost function; 0 if that has a name. The recording warns of the kernel. */
static module_id nameless_module(const struct profile *profile, size_t row)
{
    location_id location = profile->stacks.items[profile->samples.stack[row]].location;
    frame_id frame = profile->locations.items[location].frame;
    function_id function = profile->frames.items[frame].function;
    module_id id = profile->functions.items[function].module;
    const struct module *module = &profile->modules.items[id];
    if (module->kind == CODE_JIT)
        return text_equal(profile_function_name(profile, function), "[jit]") ? id : 0;
    return module->kind == CODE_USER && module->problem && !(module->flags & MODULE_HAS_SYMBOLS)
               ? id
               : 0;
}

static void explain(const struct profile *profile, module_id id, struct map *explained,
                    const struct monitor *monitor)
{
    const struct module *module = &profile->modules.items[id];
    const char *path = profile_text(profile, module->path);
    struct map_entry *entry = explained->count < MOST_EXPLAINED
                                  ? map_put(explained, hash_bytes(path, strlen(path)))
                                  : NULL;
    if (!entry || entry->number++)
        return;
    monitor_warn(monitor, "%s has no names: %s", profile_module_name(profile, id),
                 module->kind == CODE_JIT
                     ? "its runtime has not written them; for node use --perf-basic-prof, since "
                       "--perf-prof holds the latest back"
                     : profile_text(profile, module->problem));
}

void nameless_explain(const struct profile *profile, struct map *explained,
                      const struct monitor *monitor)
{
    AUTO_FREE uint64_t *counts = array_new(profile->modules.count, sizeof *counts);
    uint64_t whole = 0;
    for (size_t row = 0; counts && row < profile->samples.rows; row++) {
        counts[nameless_module(profile, row)] += profile->samples.count[row];
        whole += profile->samples.count[row];
    }
    for (module_id id = 1; counts && id < profile->modules.count; id++)
        if (counts[id] >= LEAST_SAMPLES && 100 * counts[id] >= LEAST_PERCENT * whole)
            explain(profile, id, explained, monitor);
}

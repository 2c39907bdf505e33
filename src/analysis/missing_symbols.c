#include "analysis/missing_symbols.h"

#include <string.h>

#include "base/text.h"
#include "query/stack_quality.h"
#include "query/stacks.h"
#include "query/tally.h"

/* Of the samples. Less is left to `cairn info`. */
#define NOTABLE_MISSING_SHARE 0.05

enum { LEAST_SAMPLES = 10, LEAST_PERCENT = 10, MOST_EXPLAINED = 20 };

/* Of the stack's innermost function; 0 if that has a name. The recording warns of the kernel. */
static module_id nameless_module(const struct profile *profile, stack_id stack)
{
    function_id function = stack_function(profile, stack);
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
                 module->problem
                     ? profile_text(profile, module->problem)
                     : "its runtime holds them back; a perf map comes sooner than a jitdump");
}

void missing_symbols_explain(const struct profile *profile, struct map *explained,
                             const struct monitor *monitor)
{
    SCOPED(groups) groups = {BY_STACK | ALL_EVENTS};
    SCOPED(tally) modules = {0};
    if (!groups_add(&groups, profile, NULL))
        return;
    for (size_t i = 0; i < groups.rows.count; i++) {
        module_id id = nameless_module(profile, groups.rows.items[i].key.stack);
        tally_add(&modules, (struct tally_row){{.low = id}, id, .self = groups.rows.items[i].cost});
    }
    for (size_t i = 0; i < modules.rows.count; i++) {
        const struct tally_row *row = &modules.rows.items[i];
        if (row->id && row->self.count >= LEAST_SAMPLES &&
            100 * row->self.count >= LEAST_PERCENT * groups.whole.count)
            explain(profile, row->id, explained, monitor);
    }
}

bool missing_symbols_warn_of_file(const struct profile *profile, const struct monitor *monitor,
                                  struct error *err)
{
    if (!profile_first_missing_module(profile))
        return true;
    SCOPED(quality) quality = {0};
    if (!quality_init(&quality, profile, err))
        return false;
    for (size_t i = 0; i < quality.modules.count; i++) {
        const struct module_quality *row = &quality.modules.items[i];
        const struct module *module = &profile->modules.items[row->module];
        double whole = (double)quality.walks.samples;
        if (module_is_missing(module) && (double)row->total >= NOTABLE_MISSING_SHARE * whole) {
            monitor_warn(monitor, "%s, in %s of the samples, has no names: %s",
                         profile_module_name(profile, row->module),
                         quantity_share((double)row->total, whole).text,
                         profile_text(profile, module->problem));
            break;
        }
    }
    return true;
}

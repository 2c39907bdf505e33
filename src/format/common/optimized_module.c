#include "format/common/optimized_module.h"

#include "base/text.h"
#include "format/common/one_module.h"
#include "query/stacks.h"
#include "symbolize/module_binary.h"

/* A debug file may stand in for a binary that is gone, and has none. */
static bool has_code(const struct binary_facts *facts)
{
    for (size_t i = 0; i < facts->segment_count; i++)
        if (facts->segments[i].executable && facts->segments[i].file_size)
            return true;
    return false;
}

static bool find_binary(struct sampled_module *module, const struct write_options *options,
                        struct error *err)
{
    const struct profile *profile = module->profile;
    const struct module *row = &profile->modules.items[module->id];
    const char *path = profile_text(profile, row->path);
    const struct binary_options finding = {options->search, options->monitor};
    if (row->kind != CODE_USER)
        return fail(err, "%s is no program or library; choose one with --module", path);
    if (!(module->binary = module_open_binary(profile, row, &finding, err)))
        return false;
    if (!has_code(binary_facts(module->binary)))
        return fail(err, "%s is gone, and its debug file holds no code; give it with --elf", path);
    module->symbols = binary_symbols(module->binary);
    bool has_symbols = binary_has_symbols(module->binary);
    return binary_check(module->binary, err) &&
           (has_symbols ||
            fail(err, "%s is stripped; record a build that is not, or add --debug-dir", path));
}

static void warn_of_event(const struct profile *profile, const struct monitor *monitor)
{
    const struct event *event = profile_shown_event(profile);
    const char *name = profile_text(profile, event->name);
    if (!text_equal(profile_text(profile, event->unit), UNIT_NANOSECONDS) &&
        !strstr(name, "cycles") && !strstr(name, "instructions") && !text_equal(name, "samples"))
        monitor_warn(monitor, "%s may say little of how often code runs; record CPU time", name);
}

/* Counts of samples in user code. */
struct coverage {
    uint64_t own, other_builds, all;
};

static struct coverage count_coverage(const struct sampled_module *module,
                                      const struct groups *groups)
{
    const struct profile *profile = module->profile;
    const char *name = profile_module_name(profile, module->id);
    struct coverage samples = {0};
    for (size_t i = 0; i < groups->rows.count; i++) {
        const struct group *group = &groups->rows.items[i];
        const struct location *location = stack_location(profile, group->key.stack);
        uint64_t count = location->kind == CODE_USER ? group->cost.count : 0;
        samples.all += count;
        if (sampled_module_includes(module, location->module))
            samples.own += count;
        else if (text_equal(profile_module_name(profile, location->module), name))
            samples.other_builds += count;
    }
    return samples;
}

/* Waits must not count even in the choice of a module. "[not sampled]" has a count of 0. */
static bool group_cpu_time(struct groups *groups, const struct profile *profile,
                           const char *format_name, struct error *err)
{
    if (!groups_add(groups, profile, err))
        return false;
    groups_finish(groups);
    size_t kept = 0;
    for (size_t i = 0; i < groups->rows.count; i++) {
        struct group group = groups->rows.items[i];
        if (group.key.state == STATE_RUNNING && group.cost.count && group.cost.weight > 0)
            groups->rows.items[kept++] = group;
    }
    groups->rows.count = kept;
    return kept || fail(err, "no samples of CPU time are selected, which %s needs", format_name);
}

bool open_optimized_module(struct sampled_module *module, const struct profile *profile,
                           const struct write_options *options, const char *format_name,
                           struct error *err)
{
    *module = (struct sampled_module){profile};
    SCOPED(groups) groups = {.by = BY_PROCESS | BY_STACK | BY_STATE};
    if (!group_cpu_time(&groups, profile, format_name, err) ||
        !(module->id = choose_module(profile, &groups, options->module, format_name, err)))
        return false;
    const char *name = profile_module_name(profile, module->id);
    struct coverage samples = count_coverage(module, &groups);
    if (samples.other_builds) /* first, since one of those may be the build that is at hand */
        monitor_warn(options->monitor,
                     "%s samples in other builds of %s are left out; choose a build's time with "
                     "--from and --to",
                     quantity_count((int64_t)samples.other_builds).text, name);
    if (!find_binary(module, options, err))
        return false;
    if (!sampled_module_read(module, &groups))
        return fail_memory(err);
    if (module->self <= 0)
        return fail(err,
                    "no sample of CPU time has an address in a function of %s; record for longer, "
                    "or choose another module with --module",
                    name);
    warn_of_event(profile, options->monitor);
    if (!options->module && 2 * (samples.own + samples.other_builds) < samples.all)
        monitor_warn(options->monitor,
                     "this covers %s, which has %s of the samples in user code; --module chooses "
                     "a library or another program",
                     name, quantity_share((double)samples.own, (double)samples.all).text);
    return true;
}

#include "engine/find_roots.h"

#include "profile/folding.h"
#include "symbolize/indirect_call.h"

bool engine_find_roots(struct roots *roots, const struct profile *profile,
                       struct roots_options options, const struct code_search *search,
                       struct error *err)
{
    if (profile_property(profile, PROPERTY_NOTE, NOTE_JOINED_THREADS))
        monitor_warn(options.monitor,
                     "there is so much that the split among threads of one name is an estimate, "
                     "and short threads may show no loop; choose some with --process or --thread");
    options.is_pointer_call = call_is_through_pointer;
    options.context = search;
    return roots_init(roots, profile, &options, err);
}

bool engine_tally_roots(struct tally *tally, const struct profile *profile,
                        const struct code_search *search, const struct monitor *monitor,
                        struct error *err)
{
    SCOPED(roots) roots = {0};
    if (!engine_find_roots(&roots, profile, (struct roots_options){.monitor = monitor}, search,
                           err))
        return false;
    if (!roots.loop_count && roots.whole.count)
        monitor_warn(monitor, "no event loop was found, so there are no roots: %s",
                     roots_why_none(profile, &roots));
    return roots_tally(tally, &roots, err);
}

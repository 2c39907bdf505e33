/* Hands roots to the caller. */

#include "api/api.h"
#include "engine/find_roots.h"

static bool visit_pump(const struct cairn_profile *profile, const struct pump *pump,
                       bool (*visit)(void *user, const struct cairn_root *root), void *user)
{
    for (size_t i = 0; i < pump->roots.count; i++) {
        const struct root *found = &pump->roots.items[i];
        struct cairn_root root = {
            .function = api_function(profile, found->function),
            .loop = api_function(profile, pump->function),
            .threads = pump->threads.count,
            .weight = api_weight(profile, found->cost.weight),
            .share = cost_fraction(found->cost, pump->cost),
        };
        if (!visit(user, &root))
            return false;
    }
    return true;
}

bool cairn_find_roots(struct cairn_context *context, const struct cairn_profile *profile,
                      const struct cairn_roots_options *options,
                      bool (*visit)(void *user, const struct cairn_root *root), void *user)
{
    struct error *err = &context->error;
    struct cairn_roots_options given = {0};
    if (!api_begin_on(context, profile, "finding roots") ||
        !api_read_struct(&given, sizeof given, options, err) ||
        !api_check_flags(given.flags, CAIRN_ROOTS_EXACT, err))
        return api_end(context, false);
    struct roots_options own = {.exact = given.flags & CAIRN_ROOTS_EXACT,
                                .monitor = &context->monitor};
    SCOPED(roots) roots = {0};
    if (!engine_find_roots(&roots, profile->model, own, NULL, err))
        return api_end(context, false);
    if (roots.method == ROOTS_BY_SHARES)
        monitor_warn(&context->monitor, "the profile has no times, so the roots go by shares");
    for (size_t i = 0; i < roots.loop_count; i++)
        if (!visit_pump(profile, &roots.pumps.items[i], visit, user))
            break;
    return api_end(context, true);
}

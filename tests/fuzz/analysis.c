/* What the commands do with a profile once it is read. */
#include "analysis/diff/diff.h"
#include "analysis/event_loop/roots.h"
#include "analysis/heap_sites.h"
#include "analysis/offcpu/wait_summary.h"
#include "analysis/span_summary.h"
#include "base/numbers.h"
#include "fuzz/targets.h"
#include "profile/merge.h"
#include "query/call_tree.h"
#include "query/calls.h"
#include "query/filter/select.h"
#include "query/stack_quality.h"
#include "support/c/unit.h"
#include "symbolize/indirect_call.h"
#include "symbolize/resymbolize.h"
#include "symbolize/short_names.h"

static void check_references(const struct profile *profile)
{
    for (size_t id = 1; id < profile->stacks.count; id++)
        require(profile->stacks.items[id].caller < id && profile->stacks.items[id].location &&
                profile->stacks.items[id].location < profile->locations.count);
    for (size_t id = 1; id < profile->frames.count; id++)
        require(profile->frames.items[id].outer < id);
    for (size_t row = 0; row < profile->samples.rows; row++)
        require(profile->samples.stack[row] < profile->stacks.count &&
                profile->samples.thread[row] < profile->threads.count &&
                profile->samples.event[row] < profile->events.count);
}

bool fuzz_prepare_profile(struct profile *profile, size_t choice)
{
    if (!profile_finalize(profile, NULL))
        return false;
    check_references(profile);
    if (choice % 13 == 0 &&
        !profile_resymbolize(profile, &(struct code_search){.elf = FUZZ_PROGRAM}, NULL, NULL))
        return false;
    SCOPED(quality) quality = {0};
    struct selection selection = {.no_inline = choice % 3 == 0,
                                  .no_kernel = choice % 5 == 0,
                                  .hide = {(const char *[]){"*a*"}, choice % 7 == 0},
                                  .from = choice % 11 == 0 ? "1ms" : NULL,
                                  .spans = {(const char *[]){"*"}, choice % 17 == 0},
                                  .slower_than_ns = choice % 17 < 2 ? NS_PER_US : 0};
    return profile_shorten_names(profile, NULL) &&
           profile_select(profile, &selection, NULL, NULL) && quality_init(&quality, profile, NULL);
}

static void grow_trees(const struct profile *profile, size_t choice)
{
    struct call_tree_options options = {.grouping = choice % 3, .fold_recursion = choice % 2};
    SCOPED(call_tree) graph = {0};
    SCOPED(call_tree) inverted = {0};
    SCOPED(tally) calls = {0};
    if (call_tree_init(&graph, profile, &options, NULL) && calls_tally(&calls, profile, NULL))
        call_tree_init_inverted(&inverted, &graph, (struct growth_limits){.depth = 8}, NULL);
}

static void find_roots(const struct profile *profile, size_t choice)
{
    struct roots_options options = {
        .exact = choice % 3 == 0, .levels = 2, .is_pointer_call = call_is_through_pointer};
    SCOPED(roots) roots = {0};
    roots_init(&roots, profile, &options, NULL);
}

static void merge_and_compare(const struct profile *profile, size_t choice)
{
    SCOPED(merged) merged = {profile_copy(profile, NULL)};
    struct profile *again = merged.profile ? profile_copy(profile, NULL) : NULL;
    struct profile *twice =
        again && merged_take(&merged, again, NULL) ? merged_profile(&merged) : NULL;
    if (!twice || !profile_finalize(twice, NULL))
        return;
    check_references(twice);
    SCOPED(diff_runs) runs = {0};
    for (size_t i = 0; i < 2 + choice / 2 % 2; i++)
        if (!diff_runs_add(&runs, i ? AFTER : BEFORE, profile_copy(i == 1 ? twice : profile, NULL),
                           "run", NULL) ||
            !profile_finalize(runs.all.items[i].profile, NULL))
            return;
    SCOPED(diff) diff = {0};
    diff_init(&diff, &runs, (struct diff_options){choice / 4 % (DIFF_BY_SPAN + 1), choice % 2},
              NULL);
}

static void follow_waits_and_spans(const struct profile *profile)
{
    SCOPED(span_summary) spans = {0};
    SCOPED(wait_summary) waits = {profile, profile};
    span_summary_init(&spans, profile, NULL);
    if (wait_summary_init(&waits, NULL) && waits.singles.count)
        wait_chain_follow(&(struct wait_chain){0}, &waits, waits.singles.items, NULL);
}

void fuzz_analyse(const struct profile *profile, size_t choice)
{
    static void (*const ANALYSES[])(const struct profile *, size_t) = {grow_trees, find_roots,
                                                                       merge_and_compare};
    SCOPED(heap_sites) sites = {0};
    heap_sites_init(&sites, profile, NULL);
    follow_waits_and_spans(profile);
    ANALYSES[choice % COUNT_OF(ANALYSES)](profile, choice / COUNT_OF(ANALYSES));
}

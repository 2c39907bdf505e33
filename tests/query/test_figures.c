/* Every figure equals a naive count over the samples, on seeded profiles. */
#include "profile/folding.h"
#include "query/call_tree.h"
#include "query/calls.h"
#include "query/flat_profile.h"
#include "query/stacks.h"
#include "support/c/random_profile.h"
#include "support/c/unit.h"

enum { SEEDS = 12, SAMPLES = 120, MOST_FRAMES = 128 };

/* A sample's functions, outermost first. */
struct path {
    size_t length;
    function_id functions[MOST_FRAMES];
};

static struct profile *seeded_profile(uint64_t seed)
{
    struct profile *profile = profile_new(NULL);
    require(profile);
    random_profile_grow(profile, &seed, SAMPLES);
    profile->events.items[1].shown = seed % 2;
    return profile;
}

static struct path path_of(const struct profile *profile, size_t row)
{
    SCOPED(stack_steps) steps = {0};
    require(stack_steps_read(&steps, profile, profile->samples.stack[row]));
    require(steps.rows.count <= MOST_FRAMES);
    struct path path = {0};
    for (size_t i = steps.rows.count; i--;)
        path.functions[path.length++] = profile->frames.items[steps.rows.items[i].frame].function;
    return path;
}

static size_t place_of(const struct path *path, function_id function)
{
    size_t place = 0;
    while (place < path->length && path->functions[place] != function)
        place++;
    return place;
}

static void add_if(struct cost *cost, bool counts, const struct profile *profile, size_t row)
{
    if (counts && profile_shows_sample(profile, row)) {
        cost->weight += profile->samples.weight[row];
        cost->count += profile->samples.count[row];
    }
}

static void assert_cost(struct cost found, struct cost expected)
{
    assert_int_equal(found.weight, expected.weight);
    assert_int_equal(found.count, expected.count);
}

static bool belongs(const struct profile *profile, size_t row, unsigned by, struct group_key key)
{
    struct sample sample = samples_get(&profile->samples, row);
    process_id process = profile->threads.items[sample.thread].process;
    return (by & ALL_EVENTS || profile_shows_sample(profile, row)) &&
           (!(by & BY_STACK) || sample.stack == key.stack) &&
           (!(by & BY_PROCESS) || process == key.process) &&
           (!(by & BY_THREAD) || sample.thread == key.thread) &&
           (!(by & BY_EVENT) || sample.event == key.event) &&
           (!(by & BY_LABELS) || sample.labels == key.labels) &&
           (!(by & BY_CPU) || sample.cpu == key.cpu) &&
           (!(by & BY_STATE) || sample.state == key.state) &&
           (!(by & BY_WALK) || (sample.end == key.end && sample.guessed == key.guessed));
}

/* The samples come twice, as those of a second file would. */
TEST(groups_of_any_attributes_equal_a_naive_count)
{
    for (unsigned by = 0; by < 2 * ALL_EVENTS; by++) {
        AUTO(profile) *profile = seeded_profile(by % SEEDS + 1);
        SCOPED(groups) groups = {by};
        require(groups_add(&groups, profile, NULL) && groups_add(&groups, profile, NULL));
        struct cost whole = {0};
        for (size_t i = 0; i < groups.rows.count; i++) {
            struct cost cost = {0};
            for (size_t row = 0; row < 2 * SAMPLES; row++)
                if (belongs(profile, row % SAMPLES, by, groups.rows.items[i].key))
                    cost_add(&cost, sample_cost(&profile->samples, row % SAMPLES));
            assert_cost(groups.rows.items[i].cost, cost);
            cost_add(&whole, cost);
        }
        assert_true(whole.count > 0);
        assert_cost(groups.whole, whole);
    }
}

static uint32_t group_of(const struct profile *profile, enum flat_key key, function_id id)
{
    module_id module = profile->functions.items[id].module;
    return key == FLAT_MODULE && module ? UINT32_MAX - module : id;
}

static void check_tally(const struct profile *profile, enum flat_key key)
{
    SCOPED(tally) tally = {0};
    require(flat_profile(&tally, profile, key, NULL));
    tally_sort(&tally, TALLY_BY_SELF);
    struct cost sum = {0};
    for (size_t i = 0; i < tally.rows.count; i++) {
        const struct tally_row *row = &tally.rows.items[i];
        uint32_t group = group_of(
            profile, key, key == FLAT_FUNCTION ? row->id : profile->frames.items[row->id].function);
        struct cost self = {0};
        struct cost total = {0};
        for (size_t sample = 0; sample < SAMPLES; sample++) {
            struct path path = path_of(profile, sample);
            for (size_t j = 0; j < path.length; j++)
                path.functions[j] = group_of(profile, key, path.functions[j]);
            add_if(&self,
                   place_of(&path, group) < path.length && path.functions[path.length - 1] == group,
                   profile, sample);
            add_if(&total, place_of(&path, group) < path.length, profile, sample);
        }
        assert_cost(row->self, self);
        assert_cost(row->total, total);
        assert_true(!i || row[-1].self.weight >= row->self.weight);
        cost_add(&sum, self);
    }
    struct cost whole = {0};
    for (size_t sample = 0; sample < SAMPLES; sample++)
        add_if(&whole, true, profile, sample);
    assert_cost(tally.whole, whole);
    assert_cost(sum, whole);
}

TEST(self_and_total_equal_a_naive_count)
{
    for (uint64_t seed = 1; seed <= SEEDS; seed++) {
        AUTO(profile) *profile = seeded_profile(seed);
        check_tally(profile, FLAT_FUNCTION);
        check_tally(profile, FLAT_MODULE);
    }
}

static struct path reshape(struct path path, const struct call_tree_options *options, bool invert)
{
    size_t start = 0;
    while (options->focus && start < path.length && !options->focus[path.functions[start]])
        start++;
    struct path shaped = {0};
    for (size_t i = start < path.length ? start : 0; i < path.length; i++) {
        if (options->fold_recursion)
            shaped.length = place_of(&shaped, path.functions[i]);
        shaped.functions[shaped.length++] = path.functions[i];
    }
    path.length = shaped.length;
    for (size_t i = 0; i < shaped.length; i++)
        path.functions[i] = shaped.functions[invert ? shaped.length - 1 - i : i];
    return path;
}

static node_id child_of(const struct call_tree *graph, node_id parent, enum node_kind kind,
                        uint32_t subject)
{
    const struct call_node *nodes = graph->nodes.items;
    node_id found = 0;
    for (node_id id = nodes[parent].first_child; id; id = nodes[id].next_sibling) {
        node_id next = nodes[id].next_sibling;
        assert_true(!next || nodes[id].total.weight >= nodes[next].total.weight);
        if (nodes[id].kind == kind && nodes[id].subject == subject) {
            assert_int_equal(found, 0);
            found = id;
        }
    }
    require(found);
    return found;
}

/* Follows each sample down from the top, and counts on the way. */
static void check_tree(const struct profile *profile, const struct call_tree *graph,
                       const struct call_tree_options *options, bool invert)
{
    AUTO_FREE struct call_node *counted = array_new(graph->nodes.count, sizeof *counted);
    require(counted);
    for (size_t row = 0; row < SAMPLES; row++) {
        if (!profile_shows_sample(profile, row))
            continue;
        thread_id thread = profile->samples.thread[row];
        node_id node = 0;
        if (thread && options->grouping >= GROUP_PROCESS)
            node = child_of(graph, node, NODE_PROCESS, profile->threads.items[thread].process);
        if (thread && options->grouping == GROUP_THREAD)
            node = child_of(graph, node, NODE_THREAD, thread);
        struct path path = reshape(path_of(profile, row), options, invert);
        for (size_t i = 0; i < path.length; i++)
            node = child_of(graph, node, NODE_FUNCTION, path.functions[i]);
        add_if(&counted[node].self, true, profile, row);
        for (; node; node = graph->nodes.items[node].parent)
            add_if(&counted[node].total, true, profile, row);
        add_if(&counted[0].total, true, profile, row);
    }
    for (node_id id = 0; id < graph->nodes.count; id++) {
        assert_cost(graph->nodes.items[id].self, counted[id].self);
        assert_cost(graph->nodes.items[id].total, counted[id].total);
    }
}

TEST(every_shape_of_tree_equals_a_naive_count)
{
    for (uint64_t seed = 0; seed < 4 * SEEDS; seed++) {
        AUTO(profile) *profile = seeded_profile(seed + 1);
        AUTO_FREE bool *focus = array_new(profile->functions.count, sizeof *focus);
        require(focus);
        for (size_t id = 0; id < profile->functions.count; id += 9)
            focus[id] = true;
        struct call_tree_options options = {
            .grouping = seed % 3, .fold_recursion = seed & 4, .focus = seed & 8 ? focus : NULL};
        SCOPED(call_tree) graph = {0};
        SCOPED(call_tree) inverted = {0};
        require(call_tree_init(&graph, profile, &options, NULL));
        require(call_tree_init_inverted(&inverted, &graph, (struct growth_limits){0}, NULL));
        check_tree(profile, &graph, &options, false);
        check_tree(profile, &inverted, &options, true);
    }
}

/* Few stacks, and runs of rows that are alike. */
static struct profile *repetitive_profile(uint64_t seed)
{
    struct profile *profile = seeded_profile(seed);
    for (size_t row = 0; row < SAMPLES; row++) {
        profile->samples.stack[row] = profile->samples.stack[row % 3];
        if (row % 4 == 1)
            samples_copy_row(&profile->samples, row, row - 1);
    }
    return profile;
}

TEST(a_folded_profile_has_the_same_tree)
{
    for (uint64_t seed = 1; seed <= SEEDS; seed++) {
        AUTO(profile) *profile = repetitive_profile(seed);
        AUTO(profile) *folded = repetitive_profile(seed);
        require(profile_fold(folded, DETAIL_PROCESSES, NULL));
        assert_true(folded->samples.rows < SAMPLES);
        struct call_tree_options options = {.grouping = GROUP_PROCESS};
        SCOPED(call_tree) graph = {0};
        require(call_tree_init(&graph, folded, &options, NULL));
        check_tree(profile, &graph, &options, false);
    }
}

TEST(a_stack_that_was_added_without_the_index_is_found_again)
{
    AUTO(profile) *profile = seeded_profile(1);
    stack_id outer = profile_add_stack(profile, (stack_id)profile->stacks.count - 1, 1);
    stack_id inner = profile_add_stack(profile, outer, 1);
    assert_int_equal(profile_intern_stack(profile, outer, 1), inner);
    assert_int_equal(profile_intern_stack(profile, inner, 1), inner + 1);
}

static struct cost listed_cost(const struct tally *calls, function_id caller, function_id callee)
{
    struct cost cost = {0};
    for (size_t i = 0; i < calls->rows.count; i++) {
        const struct tally_row *call = &calls->rows.items[i];
        assert_true(!i || call->total.weight <= call[-1].total.weight);
        if (call_caller(call) == caller && call_callee(call) == callee)
            cost_add(&cost, call->total);
    }
    return cost;
}

TEST(callers_and_callees_equal_a_naive_count)
{
    for (uint64_t seed = 1; seed <= SEEDS; seed++) {
        AUTO(profile) *profile = seeded_profile(seed);
        SCOPED(tally) calls = {0};
        require(calls_tally(&calls, profile, NULL));
        size_t count = profile->functions.count;
        AUTO_FREE struct cost *costs = array_new(count * count, sizeof *costs);
        require(costs);
        for (size_t row = 0; row < SAMPLES; row++) {
            struct path path = path_of(profile, row);
            struct path pairs = {0};
            for (size_t i = 1; i < path.length; i++) {
                uint32_t pair = path.functions[i - 1] * count + path.functions[i];
                add_if(&costs[pair], place_of(&pairs, pair) == pairs.length, profile, row);
                pairs.functions[pairs.length++] = pair;
            }
        }
        for (function_id a = 0; a < count; a++) {
            for (function_id b = 0; b < count; b++)
                assert_cost(listed_cost(&calls, a, b), costs[a * count + b]);
        }
    }
}

RUN_TESTS(cmocka_unit_test(groups_of_any_attributes_equal_a_naive_count),
          cmocka_unit_test(self_and_total_equal_a_naive_count),
          cmocka_unit_test(every_shape_of_tree_equals_a_naive_count),
          cmocka_unit_test(a_folded_profile_has_the_same_tree),
          cmocka_unit_test(a_stack_that_was_added_without_the_index_is_found_again),
          cmocka_unit_test(callers_and_callees_equal_a_naive_count));

#include "base/limits.h"
#include "profile/folding.h"
#include "profile/merge.h"
#include "profile/pseudo_frames.h"
#include "query/stack_quality.h"
#include "query/stacks.h"
#include "support/c/random_profile.h"
#include "support/c/unit.h"

static struct profile *random_profile(uint64_t seed, size_t samples)
{
    struct profile *profile = profile_new(NULL);
    require(profile);
    seed <<= 32;
    random_profile_grow(profile, &seed, samples);
    return profile;
}

TEST(merging_keeps_every_sample_at_its_clock_time_in_any_order)
{
    for (uint64_t seed = 0; seed < 10; seed++) {
        SCOPED(merged) merged = {0};
        SCOPED(buffer) expected = {0}, found = {0};
        int64_t earliest_ns = INT64_MAX;
        for (uint64_t turn = 0; turn < 5; turn++) {
            struct profile *part = random_profile(seed * 5 + turn, 40);
            part->wall_start_ns = (int64_t)(hash_mix(seed, turn) % 50 + 1) * NS_PER_SECOND;
            earliest_ns = MIN(earliest_ns, part->wall_start_ns);
            profile_rescale_event(part, 0, turn == seed % 5 ? 100 : 1);
            spell_samples(part, &expected);
            require(merged_take(&merged, part, NULL));
        }
        require(profile_finalize(merged_profile(&merged), NULL));
        spell_samples(merged.profile, &found);
        assert_string_equal(buffer_text(&found), buffer_text(&expected));
        assert_int_equal(merged.profile->wall_start_ns, earliest_ns);
    }
}

/* One second of a process that started at second 1000 of the wall clock. */
static struct profile *second_of_process(int64_t second)
{
    struct profile *profile = profile_new(NULL);
    require(profile);
    profile->wall_start_ns = second * NS_PER_SECOND;
    profile->duration_ns = NS_PER_SECOND;
    struct process process = {.pid = 7, .start_ns = (1000 - second) * NS_PER_SECOND + 1};
    struct thread thread = {.process = profile_add_process(profile, process)};
    profile_add_sample(profile,
                       &(struct sample){.thread = profile_add_thread(profile, thread),
                                        .event = profile_intern_event(profile, (struct event){0})});
    return profile;
}

TEST(profiles_that_come_latest_first_seldom_move_the_times_so_far)
{
    SCOPED(merged) merged = {0};
    unsigned moves = 0;
    for (int64_t second = 5999, first_time_ns = 0; second >= 5000; second--) {
        require(merged_take(&merged, second_of_process(second), NULL));
        moves += merged.profile->samples.time_ns[0] != first_time_ns;
        first_time_ns = merged.profile->samples.time_ns[0];
    }
    assert_in_range(moves, 1, 10);
    const struct profile *whole = merged_profile(&merged);
    assert_int_equal(whole->wall_start_ns, 5000 * NS_PER_SECOND);
    assert_int_equal(whole->duration_ns, 1000 * NS_PER_SECOND);
    assert_int_equal(whole->samples.time_ns[0], 999 * NS_PER_SECOND);
    assert_int_equal(whole->processes.count, 2);
}

TEST(a_process_in_two_profiles_is_one_process)
{
    AUTO(profile) *profile = random_profile(1, 100);
    SCOPED(merged) twice = {profile_copy(profile, NULL)};
    require(twice.profile);
    size_t threads = twice.profile->threads.count;
    size_t stacks = twice.profile->stacks.count;
    require(merged_take(&twice, TAKE(profile), NULL));
    assert_int_equal(twice.profile->threads.count, threads);
    assert_int_equal(twice.profile->stacks.count, stacks);
    assert_int_equal(twice.profile->samples.rows, 200);
}

TEST(a_copy_holds_no_text_that_its_samples_do_not_reach)
{
    AUTO(profile) *profile = random_profile(2, 10);
    profile_plain_frame(profile, 0, "secret");
    AUTO(profile) *copy = profile_copy(profile, NULL);
    require(copy);
    for (size_t id = 0; id < string_pool_count(&copy->strings); id++)
        assert_string_not_equal(profile_text(copy, (string_id)id), "secret");
}

TEST(a_set_of_labels_has_one_id_in_any_order_and_costs_nothing_until_it_is_used)
{
    AUTO(profile) *profile = second_of_process(1);
    assert_null(profile->samples.labels);
    struct sample_label b = {profile_intern_string(profile, "b"), .kind = LABEL_NUMBER};
    struct sample_label a = {profile_intern_string(profile, "a"), b.key};
    label_id set = profile_intern_labels(profile, (struct sample_label[]){b, a}, 2);
    assert_int_equal(profile->labels.items[set].key, a.key);
    assert_int_equal(profile_intern_labels(profile, (struct sample_label[]){a, b, a}, 3), set);
    assert_int_equal(profile_intern_labels(profile, &b, 1), profile->labels.items[set].next);
    assert_int_equal(profile_intern_labels(profile, NULL, 0), 0);

    profile_add_sample(profile, &(struct sample){.labels = set, .weight = 2});
    profile_add_sample(profile, &(struct sample){.labels = set, .weight = 3});
    profile_add_sample(profile, &(struct sample){.weight = 4});
    require(profile_fold(profile, DETAIL_SUMS, NULL));
    int64_t labelled = 0;
    for (size_t row = 0; row < profile->samples.rows; row++)
        labelled += samples_labels(&profile->samples, row) ? profile->samples.weight[row] : 0;
    assert_int_equal(labelled, 5);
}

static struct module_quality count_module(const struct profile *profile, module_id module)
{
    struct module_quality counted = {module};
    for (size_t row = 0; row < profile->samples.rows; row++) {
        struct sample sample = samples_get(&profile->samples, row);
        module_id innermost = 0, outermost = 0;
        bool present = false;
        for (stack_id id = sample.stack; id; id = profile->stacks.items[id].caller) {
            module_id here = profile->locations.items[profile->stacks.items[id].location].module;
            innermost = innermost ? innermost : here;
            outermost = here ? here : outermost;
            present |= here == module;
        }
        counted.self += innermost == module ? sample.count : 0;
        counted.total += present ? sample.count : 0;
        counted.broken += outermost == module && sample.end == WALK_BROKEN ? sample.count : 0;
    }
    return counted;
}

TEST(the_quality_of_modules_equals_a_count_over_the_samples)
{
    AUTO(profile) *profile = random_profile(4, 500);
    SCOPED(quality) quality = {0};
    require(quality_init(&quality, profile, NULL));
    assert_int_equal(quality.modules.count, 5);
    for (size_t i = 0; i < 3; i++) {
        const struct module_quality *found = &quality.modules.items[i];
        struct module_quality counted = count_module(profile, found->module);
        assert_int_equal(found->self, counted.self);
        assert_int_equal(found->total, counted.total);
        assert_int_equal(found->broken, counted.broken);
    }
    assert_int_equal(quality.processes.items[0].deepest, 5);
}

TEST(a_stack_is_stored_once_wherever_its_caller_stands)
{
    enum { MOST_STACKS = 2000, LOCATIONS = 3 };
    stack_id known[MOST_STACKS][LOCATIONS] = {0};
    AUTO(profile) *profile = profile_new(NULL);
    require(profile);
    uint64_t seed = 1;
    for (stack_id stack = 0; profile->stacks.count < MOST_STACKS;) {
        if (!random_below(&seed, 4))
            stack = (stack_id)random_below(&seed, profile->stacks.count);
        location_id location = (location_id)random_below(&seed, LOCATIONS);
        stack_id *callee = &known[stack][location];
        bool is_added = !*callee && random_below(&seed, 2);
        *callee = *callee ? *callee : (stack_id)profile->stacks.count;
        stack = (is_added ? profile_add_stack : profile_intern_stack)(profile, stack, location);
        assert_int_equal(stack, *callee);
    }
}

TEST(a_stack_past_the_limit_is_kept_as_truncated)
{
    AUTO(profile) *profile = profile_new(NULL);
    AUTO_FREE location_id *locations = array_new(LIMIT_FRAMES + 1, sizeof *locations);
    require(profile && locations);
    for (size_t i = 0; i <= LIMIT_FRAMES; i++)
        locations[i] = profile_intern_location(profile, (struct location){.address = i});
    enum walk_end end = WALK_COMPLETE;
    stack_id stack = profile_build_stack(profile, locations, LIMIT_FRAMES + 1, &end, STATE_RUNNING);
    require(profile_finalize(profile, NULL));

    SCOPED(stack_steps) steps = {0};
    require(stack_steps_read(&steps, profile, stack));
    assert_int_equal(end, WALK_TRUNCATED);
    assert_int_equal(steps.rows.count, LIMIT_FRAMES + 1);
    assert_int_equal(steps.rows.items[0].location, locations[0]);
    assert_int_equal(profile_marker_at(profile, steps.rows.items[LIMIT_FRAMES].location),
                     MARKER_TRUNCATED);
}

TEST(a_name_past_the_limit_is_refused_by_name)
{
    AUTO(profile) *profile = profile_new(NULL);
    AUTO_FREE char *name = malloc(LIMIT_NAME_BYTES + 1);
    require(profile && name);
    memset(name, 'x', LIMIT_NAME_BYTES + 1);
    assert_int_not_equal(profile_intern_text(profile, name, LIMIT_NAME_BYTES), 0);
    assert_int_equal(profile_intern_text(profile, name, LIMIT_NAME_BYTES + 1), 0);
    struct error err;
    assert_false(profile_check(profile, &err));
    assert_contains(err.message, "1 MiB");
}

/* The counts are made up: a refusal must come before any memory is asked for or touched. */
TEST(a_row_past_the_limit_of_ids_is_refused_by_name)
{
    for (size_t table = 0; table < 3; table++) {
        AUTO(profile) *profile = profile_new(NULL);
        require(profile);
        size_t *counts[] = {&profile->samples.rows, &profile->stacks.count,
                            &profile->locations.count};
        *counts[table] = LIMIT_IDS;
        location_id location = profile_intern_location(profile, (struct location){0});
        profile_add_sample(profile,
                           &(struct sample){.stack = profile_add_stack(profile, 0, location)});
        assert_int_equal(*counts[table], LIMIT_IDS);
        struct error err;
        assert_false(profile_check(profile, &err));
        assert_contains(err.message, "limit of 4294967295 samples, stacks or locations");
    }
}

RUN_TESTS(
    cmocka_unit_test(merging_keeps_every_sample_at_its_clock_time_in_any_order),
    cmocka_unit_test(profiles_that_come_latest_first_seldom_move_the_times_so_far),
    cmocka_unit_test(a_process_in_two_profiles_is_one_process),
    cmocka_unit_test(a_copy_holds_no_text_that_its_samples_do_not_reach),
    cmocka_unit_test(a_set_of_labels_has_one_id_in_any_order_and_costs_nothing_until_it_is_used),
    cmocka_unit_test(the_quality_of_modules_equals_a_count_over_the_samples),
    cmocka_unit_test(a_stack_is_stored_once_wherever_its_caller_stands),
    cmocka_unit_test(a_stack_past_the_limit_is_kept_as_truncated),
    cmocka_unit_test(a_name_past_the_limit_is_refused_by_name),
    cmocka_unit_test(a_row_past_the_limit_of_ids_is_refused_by_name));

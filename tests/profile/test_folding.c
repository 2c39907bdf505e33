/* What folding keeps of a timeline, and of the variance. */
#include "analysis/event_loop/roots.h"
#include "format/html/page_profile.h"
#include "profile/folding.h"
#include "profile/pseudo_frames.h"
#include "query/attributes.h"
#include "support/c/unit.h"

enum { BATCH = 1 << 16, LONG = MOST_TIMELINE_ROWS + 4 * BATCH };

static struct profile *new_profile(void)
{
    struct profile *profile = profile_new(NULL);
    require(profile);
    profile->has_times = true;
    profile_intern_event(profile, (struct event){profile_intern_string(profile, "samples"),
                                                 profile_intern_string(profile, UNIT_COUNT)});
    return profile;
}

static stack_id call(struct profile *profile, stack_id caller, const char *name)
{
    struct location location = {.frame = profile_plain_frame(profile, 0, name)};
    return profile_intern_stack(profile, caller, profile_intern_named_location(profile, location));
}

static void add(struct folding *folding, struct profile *profile, struct sample sample)
{
    profile_add_sample(profile, &sample);
    if (sample.time_ns % BATCH == BATCH - 1)
        folding_update(folding, profile);
}

static int64_t weight_before(const struct profile *profile, stack_id stack, int64_t end_ns)
{
    int64_t weight = 0;
    for (size_t row = 0; row < profile->samples.rows; row++)
        if (profile->samples.stack[row] == stack && profile->samples.time_ns[row] < end_ns)
            weight += profile->samples.weight[row];
    return weight;
}

TEST(a_long_timeline_keeps_its_totals_its_shape_and_its_loop)
{
    AUTO(profile) *profile = new_profile();
    stack_id top = call(profile, 0, "main"), load = call(profile, top, "load");
    stack_id loop = call(profile, top, "serve");
    const stack_id handlers[] = {call(profile, loop, "get"), call(profile, loop, "put")};
    SCOPED(folding) folding = {DETAIL_TIMELINE};
    for (int64_t time_ns = 0; time_ns < LONG; time_ns++) {
        stack_id stack = time_ns < LONG / 2 ? load : handlers[time_ns % 2];
        add(&folding, profile, (struct sample){time_ns, 1, .stack = stack, .count = 1});
        if (time_ns == MOST_TIMELINE_ROWS - 1)
            assert_int_equal(profile->samples.rows, MOST_TIMELINE_ROWS);
    }
    assert_true(profile->samples.rows <= MOST_TIMELINE_ROWS);
    assert_non_null(profile_property(profile, PROPERTY_NOTE, NOTE_COARSE_TIMES));
    assert_int_equal(weight_before(profile, load, LONG / 2), LONG / 2);
    assert_int_equal(weight_before(profile, handlers[0], LONG / 2), 0);
    assert_int_equal(weight_before(profile, handlers[0], LONG), LONG / 4);
    assert_in_range(weight_before(profile, load, 12345), 12345 - folding.most_samples,
                    12345 + folding.most_samples);
    SCOPED(roots) roots = {0};
    require(profile_finalize(profile, NULL) &&
            roots_init(&roots, profile, &(struct roots_options){0}, NULL));
    assert_int_equal(roots.loop_count, 1);
    assert_string_equal(profile_function_name(profile, roots.pumps.items[0].function), "serve");
}

/* Each thread runs two phases, of two samples each, and has no loop. */
static struct profile *churning_timeline(enum detail detail)
{
    AUTO(profile) *profile = new_profile();
    const string_id names[] = {profile_intern_string(profile, "even"),
                               profile_intern_string(profile, "odd")};
    stack_id top = call(profile, 0, "main");
    const stack_id phases[] = {call(profile, top, "parse"), call(profile, top, "emit")};
    SCOPED(folding) folding = {detail};
    thread_id thread = 0;
    for (int32_t time_ns = 0; time_ns < LONG; time_ns++) {
        if (time_ns % 4 == 0)
            thread = profile_add_thread(profile, (struct thread){time_ns, 0, names[thread % 2]});
        add(&folding, profile,
            (struct sample){time_ns, 1, .stack = phases[time_ns / 2 % 2], .thread = thread,
                            .count = 1});
    }
    require(profile_finalize(profile, NULL));
    return TAKE(profile);
}

TEST(very_many_threads_are_joined_by_name_and_their_phases_make_no_loop)
{
    AUTO(profile) *joined = churning_timeline(DETAIL_TIMELINE);
    assert_non_null(profile_property(joined, PROPERTY_NOTE, NOTE_JOINED_THREADS));
    SCOPED(roots) roots = {0};
    require(roots_init(&roots, joined, &(struct roots_options){0}, NULL));
    assert_int_equal(roots.loop_count, 0);

    SCOPED(page_profile_ids) ids = {0};
    AUTO(profile) *page = page_profile_new(joined, NULL, &ids, NULL);
    require(page);
    assert_int_equal(page->threads.count, 1 + 2);
    int64_t odd = 0;
    for (size_t row = 0; row < page->samples.rows; row++) {
        const struct thread *thread = &page->threads.items[page->samples.thread[row]];
        require(thread->tid == 0);
        odd += *profile_text(page, thread->name) == 'o' ? page->samples.weight[row] : 0;
    }
    assert_int_equal(odd, LONG / 2);
}

TEST(threads_stay_apart_if_some_will_be_chosen)
{
    AUTO(profile) *apart = churning_timeline(DETAIL_TIMELINE | DETAIL_THREADS);
    assert_null(profile_property(apart, PROPERTY_NOTE, NOTE_JOINED_THREADS));
}

static struct tally costs_by_time(enum detail detail, size_t *rows)
{
    AUTO(profile) *profile = new_profile();
    const int64_t step_ns = 10 * NS_PER_MS;
    profile->duration_ns = LONG * step_ns;
    SCOPED(folding) folding = {detail};
    uint64_t seed = 1;
    for (int64_t i = 0; i < LONG; i++) {
        int64_t wait_ns = i % 8 ? 0 : (int64_t)random_below(&seed, 3 * NS_PER_SECOND);
        profile_add_sample(profile, &(struct sample){i * step_ns, i % 1000, wait_ns, .count = 1});
    }
    folding_update(&folding, profile);
    *rows = profile->samples.rows;
    struct tally tally = {0};
    require(profile_finalize(profile, NULL) &&
            tally_by_time(&tally, profile, time_slice_ns(profile), NULL));
    return tally;
}

TEST(slices_of_time_have_the_same_costs_as_their_samples)
{
    size_t all_rows, folded_rows;
    SCOPED(tally) all = costs_by_time(DETAIL_SAMPLES, &all_rows);
    SCOPED(tally) folded = costs_by_time(DETAIL_SLICES, &folded_rows);
    assert_true(folded_rows < all_rows / 100);
    assert_int_equal(folded.rows.count, all.rows.count);
    for (size_t i = 0; i < all.rows.count; i++)
        assert_memory_equal(&folded.rows.items[i].self, &all.rows.items[i].self,
                            sizeof(struct cost));
}

TEST(only_samples_of_one_weight_are_added_where_the_variance_matters)
{
    AUTO(profile) *profile = new_profile();
    profile_add_sample(profile, &(struct sample){.weight = 10, .count = 1});
    profile_add_sample(profile, &(struct sample){.weight = 30, .count = 1});
    profile_add_sample(profile, &(struct sample){.weight = 30, .count = 3});
    require(profile_fold(profile, DETAIL_WEIGHTS, NULL));
    assert_int_equal(profile->samples.rows, 2);
    assert_int_equal(profile->samples.weight[0], 40);
    assert_int_equal(profile->samples.count[0], 4);
}

TEST(a_sum_that_would_overflow_takes_another_row)
{
    AUTO(profile) *profile = new_profile();
    profile_add_sample(profile, &(struct sample){.weight = 1, .count = UINT32_MAX});
    profile_add_sample(profile, &(struct sample){.weight = INT64_MAX, .count = 1});
    profile_add_sample(profile, &(struct sample){.weight = 1, .count = 1});
    profile_add_sample(profile, &(struct sample){.weight = 1, .count = 1});
    require(profile_fold(profile, DETAIL_SUMS, NULL));
    assert_int_equal(profile->samples.rows, 3);
    assert_int_equal(profile->samples.count[2], 2);
}

RUN_TESTS(cmocka_unit_test(a_long_timeline_keeps_its_totals_its_shape_and_its_loop),
          cmocka_unit_test(very_many_threads_are_joined_by_name_and_their_phases_make_no_loop),
          cmocka_unit_test(threads_stay_apart_if_some_will_be_chosen),
          cmocka_unit_test(slices_of_time_have_the_same_costs_as_their_samples),
          cmocka_unit_test(only_samples_of_one_weight_are_added_where_the_variance_matters),
          cmocka_unit_test(a_sum_that_would_overflow_takes_another_row));

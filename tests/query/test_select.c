/* What no text format can say: clocks, waits, events, and functions of one name. */
#include "analysis/diff/match_functions.h"
#include "base/numbers.h"
#include "profile/pseudo_frames.h"
#include "query/filter/pattern.h"
#include "query/filter/select.h"
#include "query/filter/time_range.h"
#include "query/groups.h"
#include "support/c/random_profile.h"
#include "support/c/unit.h"

#define WORDS(...)                                                                         \
    {                                                                                      \
        (const char *const[]){__VA_ARGS__}, COUNT_OF(((const char *const[]){__VA_ARGS__})) \
    }

static struct profile *new_profile(void)
{
    struct profile *profile = profile_new(NULL);
    require(profile);
    profile->has_times = true;
    return profile;
}

static event_id add_event(struct profile *profile, const char *name, const char *unit)
{
    return profile_intern_event(profile, (struct event){profile_intern_string(profile, name),
                                                        profile_intern_string(profile, unit)});
}

/* With one sample, of `state`. */
static function_id add_function(struct profile *profile, const char *name, const char *module,
                                const char *file, struct sample sample)
{
    struct module row = {.path = profile_intern_string(profile, module)};
    function_id function = profile_intern_function(
        profile, (struct function){.full_name = profile_intern_string(profile, name),
                                   .module = profile_intern_module(profile, row),
                                   .file = profile_intern_string(profile, file),
                                   .variant = (uint32_t)profile->functions.count});
    struct location location = {.frame = profile_intern_frame(profile, (struct frame){function})};
    location_id id = profile_intern_named_location(profile, location);
    sample.stack = profile_build_stack(profile, &id, 1, &sample.end, sample.state);
    sample.count = 1;
    profile_add_sample(profile, &sample);
    require(profile_finalize(profile, NULL));
    return function;
}

static function_id add(struct profile *profile, const char *name, const char *module,
                       const char *file)
{
    return add_function(profile, name, module, file, (struct sample){.weight = 1});
}

TEST(a_wait_is_cut_to_the_range_and_keeps_its_marker)
{
    AUTO(profile) *profile = new_profile();
    struct sample wait = {
        .time_ns = 100, .weight = 1000, .duration_ns = 1000, .state = STATE_BLOCKED};
    add_function(profile, "sleep", "", "", wait);
    add_function(profile, "at_the_end", "", "", (struct sample){.time_ns = 600, .weight = 1});
    struct selection selection = {.from = "350ns", .to = "600ns", .hide = WORDS("sleep")};
    require(profile_select(profile, &selection, NULL, NULL));

    assert_int_equal(profile->samples.rows, 1);
    struct sample cut = samples_get(&profile->samples, 0);
    assert_int_equal(cut.time_ns, 350);
    assert_int_equal(cut.duration_ns, 250);
    assert_int_equal(cut.weight, 250);
    assert_int_equal(cut.stack, profile_stack_leaf(profile, 0, STATE_BLOCKED));
}

static int64_t moment(const struct profile *profile, const char *text)
{
    struct time_range range;
    require(time_range_parse(profile, text, NULL, &range, NULL));
    return range.from_ns / NS_PER_MS;
}

TEST(clock_times_count_from_the_start)
{
    AUTO(profile) *profile = new_profile();
    struct error err;
    assert_false(
        time_range_parse(profile, "2025-03-01T23:59:00Z", NULL, &(struct time_range){0}, &err));
    assert_contains(err.message, "when it began");

    profile->wall_start_ns = 1740873540 * NS_PER_SECOND; /* 2025-03-01T23:59:00Z */
    profile->duration_ns = 600 * NS_PER_SECOND;
    setenv("TZ", "TEST-2", 1);
    assert_int_equal(moment(profile, "1.5s"), 1500);
    assert_int_equal(moment(profile, "2025-03-01T23:59:01.25Z"), 1250);
    assert_int_equal(moment(profile, "2025-03-01T18:29:02-05:30"), 2000);
    assert_int_equal(moment(profile, "20250301T235903Z"), 3000);
    assert_int_equal(moment(profile, "2025-03-02 02:00"), 60000);
    assert_int_equal(moment(profile, "01:59:30"), 30000);
    assert_int_equal(moment(profile, "00:01Z"), 120000);
    assert_int_equal(moment(profile, "23:58Z"), -60000);
    static const char *const WRONG[] = {"soon",   "-1s",   "2025-02-30",  "2025-03-01T25:00",
                                        "12:00x", "5 ago", "5 miles ago", "5m agony"};
    for (size_t i = 0; i < COUNT_OF(WRONG); i++) {
        assert_false(time_range_parse(profile, WRONG[i], NULL, &(struct time_range){0}, &err));
        assert_int_equal(err.kind, ERROR_USAGE);
    }
}

TEST(of_several_days_a_time_of_day_means_the_last)
{
    enum { HOUR_S = 3600 };
    AUTO(profile) *profile = new_profile();
    setenv("TZ", "TEST-1SUMMER,M3.5.0,M10.5.0/3", 1);              /* March 30 has 23 hours */
    profile->wall_start_ns = 1743116400 * NS_PER_SECOND;           /* 2025-03-28 00:00 */
    profile->duration_ns = (2 * 24 + 13) * NS_PER_SECOND * HOUR_S; /* until the 30th, 14:00 */
    static const struct {
        const char *from, *to;
        int from_h, to_h;
    } RANGES[] = {{"12:00", "13:00", 59, 60},
                  {"13:00", "15:00", 60, 62},
                  {"15:00", "16:00", 39, 40},
                  {"23:00", "04:00", 47, 51},
                  {"2025-03-28 09:00", "10:00", 9, 10}};
    for (size_t i = 0; i < COUNT_OF(RANGES); i++) {
        struct time_range range;
        require(time_range_parse(profile, RANGES[i].from, RANGES[i].to, &range, NULL));
        assert_int_equal(range.from_ns / NS_PER_SECOND, RANGES[i].from_h * HOUR_S);
        assert_int_equal(range.to_ns / NS_PER_SECOND, RANGES[i].to_h * HOUR_S);
    }
}

TEST(within_a_day_a_range_may_end_after_the_recording)
{
    AUTO(profile) *profile = new_profile();
    setenv("TZ", "TEST0", 1);
    profile->wall_start_ns = 1743156000 * NS_PER_SECOND; /* 10:00 */
    profile->duration_ns = NS_PER_SECOND * 20 * 3600;    /* until 06:00 */
    struct time_range range;
    require(time_range_parse(profile, "23:00", "09:00", &range, NULL));
    assert_int_equal(range.from_ns / NS_PER_SECOND, 13 * 3600);
    assert_int_equal(range.to_ns / NS_PER_SECOND, 23 * 3600);
    require(time_range_parse(profile, "23:00", "22:00", &range, NULL));
    assert_true(range.to_ns < range.from_ns);
}

TEST(events_of_one_unit_are_added_and_others_never)
{
    AUTO(profile) *profile = new_profile();
    static const char *const EVENTS[][2] = {
        {"allocated", UNIT_BYTES}, {"running", UNIT_NANOSECONDS}, {"waiting", UNIT_NANOSECONDS}};
    for (size_t i = 0; i < COUNT_OF(EVENTS); i++)
        add_function(profile, "f", "", "",
                     (struct sample){.weight = 1 << i,
                                     .event = add_event(profile, EVENTS[i][0], EVENTS[i][1])});
    struct error err;
    assert_false(profile_select(profile, &(struct selection){WORDS("cycles")}, NULL, &err));
    assert_contains(err.message, "allocated, running, waiting");
    assert_false(profile_select(profile, &(struct selection){WORDS("*")}, NULL, &err));
    assert_contains(err.message, "cannot be added");

    require(profile_select(profile, &(struct selection){WORDS("running", "waiting")}, NULL, &err));
    SCOPED(groups) groups = {0};
    require(groups_add(&groups, profile, NULL));
    assert_int_equal(groups.whole.weight, 6);
}

static int64_t time_waited(uint64_t seed, const char *from, const char *to)
{
    AUTO(profile) *profile = new_profile();
    random_profile_grow(profile, &seed, 2000);
    require(profile_select(profile, &(struct selection){.from = from, .to = to}, NULL, NULL));
    int64_t sum = 0;
    for (size_t row = 0; row < profile->samples.rows; row++)
        sum += profile->samples.duration_ns[row];
    return sum;
}

TEST(ranges_that_meet_add_up_to_the_whole)
{
    for (uint64_t seed = 1; seed <= 5; seed++)
        assert_int_equal(time_waited(seed, NULL, "300us") + time_waited(seed, "300us", "0.7ms") +
                             time_waited(seed, "0.7ms", NULL),
                         time_waited(seed, NULL, NULL));
}

TEST(each_of_several_namesakes_can_be_picked)
{
    AUTO(profile) *profile = new_profile();
    struct function superseded = {.full_name = profile_intern_string(profile, "init"),
                                  .file = profile_intern_string(profile, "a.c")};
    profile_intern_function(profile, superseded);
    const struct {
        function_id function;
        const char *spelling;
    } CASES[] = {
        {add(profile, "init", "/bin/app", "src/a.c"), "init@a.c"},
        {add(profile, "init", "/bin/app", "src/b.c"), "init@b.c"},
        {add(profile, "init", "/lib/libz.so", ""), "init@libz.so"},
        {add(profile, "init", "/bin/app", ""), "init#4"},
        {add(profile, "operator*", "/bin/app", ""), "operator*"},
        {add(profile, "operator+", "/bin/app", ""), "operator+"},
        {add(profile, "strlen@plt", "/bin/app", ""), "strlen@plt"},
    };
    struct error err;
    function_id found;
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        SCOPED(buffer) spelling = {0};
        pattern_spell_function(profile, CASES[i].function, &spelling);
        assert_string_equal(buffer_text(&spelling), CASES[i].spelling);
        require(pattern_resolve_function(profile, CASES[i].spelling, &found, NULL));
        assert_int_equal(found, CASES[i].function);
    }
    require(pattern_resolve_function(profile, "ini?@src/b.c", &found, NULL));
    assert_int_equal(found, CASES[1].function);
    assert_false(pattern_resolve_function(profile, "init", &found, &err));
    assert_contains(err.message, "matches 4 functions");
    assert_contains(err.message, "'init#4'");
    assert_false(pattern_resolve_function(profile, "init#5", &found, &err));
}

TEST(functions_match_across_a_rebuild)
{
    AUTO(profile) *before = new_profile();
    AUTO(profile) *after = new_profile();
    static const char *const SAME[][2][3] = {
        {{"main", "/old/app", "main.c"}, {"main", "/new/app2", "main.c"}},
        {{"moved", "/old/app", "a.c"}, {"moved", "/new/libx.so", "b.c"}},
        {{"init", "/old/app", "/v1/a.c"}, {"init", "/new/app2", "/v2/a.c"}},
        {{"init", "/old/app", "/v1/b.c"}, {"init", "/new/app2", "/v2/b.c"}},
        {{"init", "/lib/libz.so.1.2", ""}, {"init", "/lib/libz.so.1.3", ""}},
        {{"f.isra.0", "/old/app", ""}, {"f.llvm.123", "/new/app2", ""}},
        {{"a::b::h0123456789abcdef", "/old/app", ""}, {"a::b::hfedcba9876543210", "/new/app2", ""}},
        {{"libq.so+0x10", "/lib/libq.so", ""}, {"libq.so+0x20", "/lib/libq.so", ""}},
    };
    for (size_t i = 0; i < COUNT_OF(SAME); i++) {
        add(before, SAME[i][0][0], SAME[i][0][1], SAME[i][0][2]);
        add(after, SAME[i][1][0], SAME[i][1][1], SAME[i][1][2]);
    }
    SCOPED(diff_runs) runs = {0};
    SCOPED(function_match) match = {0};
    require(diff_runs_add(&runs, BEFORE, TAKE(before), "old", NULL) &&
            diff_runs_add(&runs, AFTER, TAKE(after), "new", NULL) &&
            function_match_init(&match, &runs, NULL));
    assert_int_equal(match.rows.count, COUNT_OF(SAME) + 1);
    for (function_id id = 1; id <= COUNT_OF(SAME); id++)
        assert_int_equal(match.row_of.items[BEFORE][id], match.row_of.items[AFTER][id]);
    assert_string_equal(string_pool_text(&match.names, match.rows.items[COUNT_OF(SAME)].name),
                        "[libq.so]");
}

RUN_TESTS(cmocka_unit_test(a_wait_is_cut_to_the_range_and_keeps_its_marker),
          cmocka_unit_test(of_several_days_a_time_of_day_means_the_last),
          cmocka_unit_test(within_a_day_a_range_may_end_after_the_recording),
          cmocka_unit_test(clock_times_count_from_the_start),
          cmocka_unit_test(events_of_one_unit_are_added_and_others_never),
          cmocka_unit_test(ranges_that_meet_add_up_to_the_whole),
          cmocka_unit_test(each_of_several_namesakes_can_be_picked),
          cmocka_unit_test(functions_match_across_a_rebuild));

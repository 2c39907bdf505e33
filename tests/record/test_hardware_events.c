/* Hardware events, against a made-up sysfs and made-up PMUs. */
#include <stdio.h>
#include <sys/stat.h>

#include "base/numbers.h"
#include "record/linux/events/event_parse.h"
#include "record/linux/events/evsel.h"
#include "record/linux/events/multiplexing.h"
#include "record/linux/events/pmu.h"
#include "support/c/unit.h"

#define DEVICES "made_up_pmus"

enum { CORE_TYPE = 4, ATOM_TYPE = 10, CORE_CPU = 1, ATOM_CPU = 2 };

static void make_devices(void)
{
    static const char *const FOLDERS[] = {DEVICES, DEVICES "/cpu_core", DEVICES "/cpu_atom",
                                          DEVICES "/cpu_atom/format", DEVICES "/cpu_atom/events"};
    static const char *const FILES[][2] = {
        {DEVICES "/cpu_core/type", "4"},
        {DEVICES "/cpu_core/cpus", "0-1"},
        {DEVICES "/cpu_atom/type", "10"},
        {DEVICES "/cpu_atom/cpus", "2-3"},
        {DEVICES "/cpu_atom/format/event", "config:0-7,32-35"},
        {DEVICES "/cpu_atom/format/umask", "config:8-15"},
        {DEVICES "/cpu_atom/format/edge", "config:18"},
        {DEVICES "/cpu_atom/events/stalls", "event=0xa3,umask=0x01"},
    };
    for (size_t i = 0; i < COUNT_OF(FOLDERS); i++)
        mkdir(FOLDERS[i], 0777);
    for (size_t i = 0; i < COUNT_OF(FILES); i++) {
        FILE *file = fopen(FILES[i][0], "w");
        require(file && fprintf(file, "%s\n", FILES[i][1]) > 0 && fclose(file) == 0);
    }
}

static struct perf_event_attr parsed(const char *name)
{
    make_devices();
    struct perf_event_attr attr = {0};
    require(event_from_name(&attr, name, DEVICES, NULL));
    return attr;
}

TEST(terms_fill_the_bits_that_sysfs_gives_them)
{
    struct perf_event_attr attr = parsed("cpu_atom/event=0x13c,umask=2,edge/u");
    assert_int_equal(attr.type, ATOM_TYPE);
    assert_int_equal(attr.config, 0x10004023c);
    assert_true(attr.exclude_kernel && !attr.exclude_user);
    assert_int_equal(parsed("cpu_atom/stalls/").config, 0x1a3);
    assert_int_equal(parsed("r01c2:pp").config, 0x1c2);
    assert_int_equal(parsed("r01c2:pp").precise_ip, 2);
}

TEST(a_wrong_term_is_refused_with_a_near_one)
{
    make_devices();
    struct error err = {0}, too_large = {0};
    assert_false(event_from_name(&(struct perf_event_attr){0}, "cpu_atom/umsk=1/", DEVICES, &err));
    assert_contains(err.message, "umask");
    assert_false(
        event_from_name(&(struct perf_event_attr){0}, "cpu_atom/umask=256/", DEVICES, &too_large));
    assert_contains(too_large.message, "cannot be '256'");
}

TEST(each_kind_of_core_gets_its_own_event)
{
    make_devices();
    SCOPED(core_pmus) pmus = {0};
    core_pmus_init(&pmus, DEVICES);
    struct perf_event_attr on_core = parsed("instructions"), on_atom = on_core, raw = parsed("r3c");
    assert_true(core_pmus_adapt(&pmus, &on_core, false, CORE_CPU));
    assert_true(core_pmus_adapt(&pmus, &on_atom, false, ATOM_CPU));
    assert_int_equal(on_core.config, (uint64_t)CORE_TYPE << 32 | PERF_COUNT_HW_INSTRUCTIONS);
    assert_int_equal(on_atom.config, (uint64_t)ATOM_TYPE << 32 | PERF_COUNT_HW_INSTRUCTIONS);
    assert_true(core_pmus_adapt(&pmus, &raw, false, ATOM_CPU));
    assert_int_equal(raw.type, ATOM_TYPE);

    struct perf_event_attr named = parsed("cpu_core/config=0x3c/");
    assert_true(core_pmus_adapt(&pmus, &named, true, CORE_CPU));
    assert_false(core_pmus_adapt(&pmus, &named, true, ATOM_CPU));
}

static bool needs_guests_excluded(const struct perf_event_attr *attr)
{
    return attr->exclude_guest && attr->precise_ip <= 2;
}

static bool cannot_exclude(const struct perf_event_attr *attr)
{
    return !attr->exclude_guest && !attr->precise_ip;
}

TEST(the_most_precise_sampling_that_opens_is_taken)
{
    struct perf_event_attr precise = parsed("cycles"), plain = precise,
                           asked = parsed("cycles:ppp");
    assert_true(evsel_negotiate(&precise, needs_guests_excluded));
    assert_int_equal(precise.precise_ip, 2);
    assert_true(evsel_negotiate(&plain, cannot_exclude));
    assert_false(evsel_negotiate(&asked, needs_guests_excluded));
}

TEST(an_event_that_takes_turns_is_scaled)
{
    assert_true(multiplexing_scale((struct counter_times){1000, 250}, 1) == 4);
    assert_true(multiplexing_scale((struct counter_times){4000, 1000}, 4) == 1);
    assert_true(multiplexing_scale((struct counter_times){1000, 0}, 1) == 1);
}

RUN_TESTS(cmocka_unit_test(terms_fill_the_bits_that_sysfs_gives_them),
          cmocka_unit_test(a_wrong_term_is_refused_with_a_near_one),
          cmocka_unit_test(each_kind_of_core_gets_its_own_event),
          cmocka_unit_test(the_most_precise_sampling_that_opens_is_taken),
          cmocka_unit_test(an_event_that_takes_turns_is_scaled));

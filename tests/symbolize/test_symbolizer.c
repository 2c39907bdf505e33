#include "support/c/unit.h"

#include "symbolize/frames/location_batch.h"
#include "symbolize/kernel/kallsyms.h"
#include "symbolize/short_names.h"

static function_id function_at_location(const struct profile *profile, location_id location)
{
    return profile->frames.items[profile->locations.items[location].frame].function;
}

static const char *name_at(const struct profile *profile, location_id location)
{
    return profile_function_name(profile, function_at_location(profile, location));
}

static location_id add_called(struct profile *profile, const char *linkage_name)
{
    return profile_intern_named_location(
        profile, (struct location){.frame = symbolize_linkage_name(profile, 0, linkage_name)});
}

TEST(names_grow_only_until_they_differ)
{
    const char *const cases[][2] = {
        {"_ZN2ns5aloneEi", "ns::alone"},
        {"_Z4readi", "read(int)"},
        {"read", "read"},
        {"_ZN1A3getEv", "A::get()"},
        {"_ZNK1A3getEv", "A::get() const"},
        {"_ZN1AC1Ev", "A::A"},
        {"_ZN1AC2Ev", "A::A"},
        {"_Z1fISt6vectorIiSaIiEEEvv", "f<std::vector<int, std::allocator<int> > >"},
        {"_Z1fISt6vectorIlSaIlEEEvv", "f<std::vector<long, std::allocator<long> > >"},
        {"_ZN3app1g17h0123456789abcdefE", "app::g::h0123"},
        {"_ZN3app1g17hfedcba9876543210E", "app::g::hfedc"},
        {"_ZN3app1h17h0123456789abcdefE", "app::h"},
    };
    AUTO(profile) *profile = profile_new(NULL);
    require(profile);
    symbolize_linkage_name(profile, 0, "_ZN2ns5aloneEd"); /* no location has it any more */
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++)
        add_called(profile, cases[i][0]);
    require(profile_shorten_names(profile, NULL));
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++)
        assert_string_equal(name_at(profile, (location_id)i + 1), cases[i][1]);
}

static void name_kernel(struct profile *profile, const struct symbols *symbols)
{
    module_id module = profile_intern_module(profile, (struct module){.kind = CODE_KERNEL});
    location_id ids[4];
    for (size_t i = 0; i < 4; i++)
        ids[i] = profile_intern_location(
            profile, (struct location){0x1008 + i * 0x10, module, .kind = CODE_KERNEL});
    require(symbolize_kernel_code(profile, (struct location_batch){module, ids, 4}, symbols, NULL));
}

TEST(the_kernels_namesakes_are_two_functions_and_its_parts_are_one)
{
    const char text[] = "1000 t show\n1010 t show\n1020 T vfs_read\n1030 t vfs_read.cold\n";
    SCOPED(symbols) symbols = {0};
    AUTO(profile) *profile = profile_new(NULL);
    require(profile && kallsyms_parse(&symbols, text, strlen(text), NULL));
    name_kernel(profile, &symbols);
    assert_string_equal(name_at(profile, 1), "show");
    assert_string_equal(name_at(profile, 2), "show");
    assert_int_not_equal(function_at_location(profile, 1), function_at_location(profile, 2));
    assert_int_equal(function_at_location(profile, 3), function_at_location(profile, 4));
}

TEST(without_symbols_the_kernel_is_one_function)
{
    AUTO(profile) *profile = profile_new(NULL);
    require(profile);
    name_kernel(profile, NULL);
    assert_string_equal(name_at(profile, 1), "[kernel]");
    assert_int_equal(function_at_location(profile, 1), function_at_location(profile, 4));
}

RUN_TESTS(cmocka_unit_test(names_grow_only_until_they_differ),
          cmocka_unit_test(the_kernels_namesakes_are_two_functions_and_its_parts_are_one),
          cmocka_unit_test(without_symbols_the_kernel_is_one_function));

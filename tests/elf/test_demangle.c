#include "support/c/unit.h"

#include "base/cleanup.h"
#include "base/limits.h"
#include "elf/symbols/demangle.h"
#include "elf/symbols/simplify_name.h"

static void assert_demangles(const char *name, const char *expected)
{
    SCOPED(buffer) text = {0};
    demangle(&text, name);
    assert_string_equal(buffer_text(&text), expected);
}

TEST(cpp_and_rust_names_are_demangled_and_others_are_not)
{
    assert_demangles("_ZN6shapes4areaEd", "shapes::area(double)");
    assert_demangles("_D4work3midFlZv", "work.mid(long)");
    assert_demangles("camlStdlib__$40_92", "Stdlib.@_92");
    assert_demangles("__engine_MOD_spin", "engine::spin");
    assert_demangles("_Znwm@plt", "operator new(unsigned long)@plt");
    assert_demangles("_ZN4core3ptr13drop_in_place17h0123456789abcdefE",
                     "core::ptr::drop_in_place::h0123456789abcdef");
    assert_demangles("_RINvCs1_3app1fAhj2_EB2_", "app::f::<[u8; 2]>");
    assert_demangles("_$LT$a..B$u20$as$u20$c..D$GT$::f::h0123456789abcdef (.llvm.12)",
                     "<a::B as c::D>::f::h0123456789abcdef");
    assert_demangles("a::f::_$u7b$$u7b$closure$u7d$$u7d$", "a::f::{{closure}}");
    assert_demangles("a $LT$ b", "a $LT$ b");
    assert_demangles("_Zebra", "_Zebra");
    assert_demangles("i", "i");
}

TEST(a_name_that_doubles_at_each_step_stays_mangled)
{
    SCOPED(buffer) name = {0};
    buffer_put_text(&name, "_Z1f1aIiE");
    for (const char *id = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXY"; *id; id++)
        buffer_printf(&name, "S_IS%c_S%c_E", *id, *id);
    assert_demangles(buffer_text(&name), buffer_text(&name));
}

TEST(only_a_compilers_endings_are_cut)
{
    const char *const clones[] = {"f.cold",    "f.part.0",     "f.isra.0.cold", "f.constprop.12",
                                  "f.llvm.77", "f.lto_priv.0", "f.cold.1"};
    for (size_t i = 0; i < COUNT_OF(clones); i++)
        assert_int_equal(name_length_without_clone(clones[i]), 1);
    const char *const others[] = {"main.main", "f._omp_fn.0", "parser.part.Read", ".cold",
                                  "f.0",       "mime.part",   "main.llvm"};
    for (size_t i = 0; i < COUNT_OF(others); i++)
        assert_int_equal(name_length_without_clone(others[i]), strlen(others[i]));
}

static const char *const SHORTENED[][2] = {
    {"ns::f(int, char const*) const", "ns::f"},
    {"std::vector<int, std::allocator<int> >::size() const", "std::vector<...>::size"},
    {"std::function<void (int)>::operator()(int) const", "std::function<void (int)>::operator()"},
    {"std::pair<int, int> ns::make<int>(int)", "ns::make<int>"},
    {"decltype (({parm#1}<(1))) f<int>(int)", "f<int>"},
    {"bool operator< <int>(A<int>, A<int>)", "operator< <int>"},
    {"A::operator->() const", "A::operator->"},
    {"A::operator unsigned long() const", "A::operator unsigned long"},
    {"operator new[](unsigned long)@plt", "operator new[]@plt"},
    {"(anonymous namespace)::f(int)", "(anonymous namespace)::f"},
    {"void (anonymous namespace)::f<int>(int)", "(anonymous namespace)::f<int>"},
    {"A::run(int) const::{lambda(char)#2}::operator()(char) const",
     "A::run::{lambda#2}::operator()"},
    {"void f<int>(int)::{lambda(auto:1)#1}::operator()<int>(int) const",
     "f<int>::{lambda#1}::operator()<int>"},
    {"std::__cxx11::to_string[abi:cxx11](int)", "std::to_string"},
    {"non-virtual thunk to A::f(int)", "non-virtual thunk to A::f"},
    {"<alloc::vec::Vec<T> as core::ops::Drop>::drop::h0123456789abcdef",
     "<alloc::vec::Vec<T> as core::ops::Drop>::drop"},
    {"core::ptr::drop_in_place<alloc::vec::Vec<fn(u8) -> u8>>::h0123456789abcdef",
     "core::ptr::drop_in_place<...>"},
    {"app::main::{{closure}}::h0123456789abcdef", "app::main::{{closure}}"},
    {"app::f::<[u8; 2]>", "app::f::<[u8; 2]>"},
    {"broken<(name", "broken<(name"},
};

TEST(short_names_keep_what_a_programmer_wrote)
{
    for (size_t i = 0; i < COUNT_OF(SHORTENED); i++) {
        SCOPED(buffer) text = {0};
        name_shorten(&text, SHORTENED[i][0], DETAIL_LEAST);
        assert_string_equal(buffer_text(&text), SHORTENED[i][1]);
    }
}

TEST(any_text_can_be_shortened_and_gets_no_longer)
{
    const char *const pieces[] = {"<",     ">", "(",      ")",       "{lambda(", "}",
                                  "[abi:", "]", " const", "::",      "operator", " ",
                                  "f",     "-", "@plt",   "::__1::", "{"};
    uint64_t seed = 5;
    for (size_t round = 0; round < 50000; round++) {
        SCOPED(buffer) name = {0};
        SCOPED(buffer) text = {0};
        for (uint64_t left = random_below(&seed, 12); left; left--)
            buffer_put_text(&name, pieces[random_below(&seed, COUNT_OF(pieces))]);
        AUTO_FREE char *exact = strdup(buffer_text(&name));
        require(exact);
        name_shorten(&text, exact, (enum name_detail)random_below(&seed, DETAIL_WHOLE));
        assert_in_range(text.size, 0, name.size);
    }
}

RUN_TESTS(cmocka_unit_test(cpp_and_rust_names_are_demangled_and_others_are_not),
          cmocka_unit_test(a_name_that_doubles_at_each_step_stays_mangled),
          cmocka_unit_test(only_a_compilers_endings_are_cut),
          cmocka_unit_test(short_names_keep_what_a_programmer_wrote),
          cmocka_unit_test(any_text_can_be_shortened_and_gets_no_longer));

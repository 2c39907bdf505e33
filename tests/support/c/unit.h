/* What every unit test includes, in place of <cmocka.h>. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include "base/error.h"

/* Both cmocka and Cairn have a fail(); the tests mean Cairn's. */
#pragma push_macro("fail")
#undef fail
#include <cmocka.h>
#undef fail_msg
#pragma pop_macro("fail")

#define TEST(name) static void name(void **state __attribute__((unused)))

/* `RUN_TESTS(cmocka_unit_test(a), cmocka_unit_test(b))` is the file's main(). */
#define RUN_TESTS(...)                                    \
    int main(void)                                        \
    {                                                     \
        const struct CMUnitTest tests[] = {__VA_ARGS__};  \
        return cmocka_run_group_tests(tests, NULL, NULL); \
    }                                                     \
    struct CMUnitTest

/* Like assert_true(), and analysers know that it does not return on failure. */
#define require(condition) ((condition) ? (void)0 : unit_stop(#condition, __FILE__, __LINE__))
#define assert_contains(text, part) unit_contains(text, part, __FILE__, __LINE__)

_Noreturn void unit_stop(const char *what, const char *file, int line);
void unit_contains(const char *text, const char *part, const char *file, int line);

/* The same numbers on every run, from a seed of the test's choosing. */
uint64_t random_next(uint64_t *seed);
uint64_t random_below(uint64_t *seed, uint64_t end);

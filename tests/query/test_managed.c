/* Managed frames in the model, and which native frames are shown beside them. */
#include "base/buffer.h"
#include "base/numbers.h"
#include "profile/managed.h"
#include "profile/pseudo_frames.h"
#include "query/filter/select.h"

#include "support/c/unit.h"

static location_id python(struct profile *profile, const char *name, uint32_t first_line,
                          uint32_t line)
{
    const struct managed_frame frame = {name, NULL, "/srv/app.py", first_line, line};
    return profile_managed_location(profile, LANGUAGE_PYTHON, &frame, 1, false);
}

static location_id native(struct profile *profile, const char *module, const char *name)
{
    struct location location = {
        .module = profile_intern_module(profile,
                                        (struct module){profile_intern_string(profile, module)})};
    location.frame = profile_plain_frame(profile, location.module, name);
    return profile_intern_named_location(profile, location);
}

static function_id function_at(const struct profile *profile, location_id location)
{
    return profile->frames.items[profile->locations.items[location].frame].function;
}

TEST(a_function_is_told_by_its_name_file_and_first_line)
{
    AUTO(profile) *profile = profile_new(NULL);
    require(profile);
    location_id a = python(profile, "<lambda>", 3, 3), b = python(profile, "<lambda>", 3, 4);
    location_id other = python(profile, "<lambda>", 9, 9);
    assert_int_not_equal(a, b);
    assert_int_equal(function_at(profile, a), function_at(profile, b));
    assert_int_not_equal(function_at(profile, a), function_at(profile, other));
}

/* The names of two stacks, innermost first: one under Python code, and one of its start-up. */
static void expect_shown(struct selection selection, const char *expected)
{
    AUTO(profile) *profile = profile_new(NULL);
    require(profile);
    const location_id stack[] = {
        native(profile, "/lib/_multiarray.so", "PyArray_Sort"),
        native(profile, "/bin/python3.11", "python3.11+0x1234"),
        python(profile, "train", 1, 2),
        native(profile, "/bin/python3.11", "_PyEval_EvalFrameDefault"),
        native(profile, "/bin/python3.11", "_start"),
    };
    for (size_t first = 0; first <= 3; first += 3) {
        struct sample sample = {.weight = 1, .count = 1};
        sample.stack = profile_build_stack(profile, stack + first, COUNT_OF(stack) - first,
                                           &sample.end, STATE_RUNNING);
        profile_add_sample(profile, &sample);
    }
    require(profile_finalize(profile, NULL) && profile_select(profile, &selection, NULL, NULL));
    SCOPED(buffer) names = {0};
    for (size_t row = 0; row < profile->samples.rows; row++) {
        for (stack_id id = profile->samples.stack[row]; id; id = profile->stacks.items[id].caller) {
            function_id function = function_at(profile, profile->stacks.items[id].location);
            buffer_printf(&names, "%s ", profile_function_name(profile, function));
        }
        buffer_put_text(&names, "| ");
    }
    assert_string_equal(buffer_text(&names), expected);
}

TEST(plumbing_is_hidden_only_beside_managed_frames)
{
    expect_shown((struct selection){0},
                 "PyArray_Sort train _start | _PyEval_EvalFrameDefault _start | ");
    expect_shown((struct selection){.interpreter_frames = true},
                 "PyArray_Sort python3.11+0x1234 train _PyEval_EvalFrameDefault _start | "
                 "_PyEval_EvalFrameDefault _start | ");
    expect_shown((struct selection){.no_native = true}, "train | [no stack] | ");
}

RUN_TESTS(cmocka_unit_test(a_function_is_told_by_its_name_file_and_first_line),
          cmocka_unit_test(plumbing_is_hidden_only_beside_managed_frames));

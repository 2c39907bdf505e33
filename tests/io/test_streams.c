#include <stdio.h>

#include "base/numbers.h"
#include "base/quantity.h"
#include "base/text.h"
#include "io/input.h"
#include "io/json.h"
#include "support/c/unit.h"

TEST(numbers_come_back_through_a_cursor_in_either_byte_order)
{
    uint64_t seed = 1;
    for (int i = 0; i < 1000; i++) {
        uint64_t value = random_next(&seed) >> i % 64;
        SCOPED(buffer) bytes = {.big_endian = i % 2};
        buffer_put_uleb(&bytes, value);
        buffer_put_uint(&bytes, value, 4);
        struct cursor in = cursor_over(bytes.bytes, bytes.size);
        in.big_endian = bytes.big_endian;
        assert_int_equal(cursor_uleb(&in), value);
        assert_int_equal(cursor_u32(&in), (uint32_t)value);
        assert_false(in.failed);
        assert_int_equal(cursor_u8(&in), 0);
        assert_true(in.failed);
    }
}

TEST(signed_numbers_are_read_as_in_dwarfs_own_examples)
{
    struct cursor in = cursor_over("\x02\x7e\xff\x00\x81\x7f\x80\x01\xff\x7e", 10);
    const int64_t values[] = {2, -2, 127, -127, 128, -129};
    for (size_t i = 0; i < COUNT_OF(values); i++)
        assert_int_equal(cursor_sleb(&in), values[i]);
    assert_true(!in.failed && !cursor_left(&in));
}

TEST(a_cursor_fails_for_good_on_what_does_not_end)
{
    struct cursor in = cursor_over("\x80\x80", 2);
    assert_int_equal(cursor_uleb(&in), 0);
    cursor_seek(&in, 0);
    assert_true(in.failed && !cursor_left(&in));

    in = cursor_over("abc", 3);
    assert_string_equal(cursor_string(&in), "");
    assert_true(in.failed);

    in = cursor_over("abc", 3);
    assert_true(cursor_slice(&in, UINT64_MAX).failed);
}

static void append_gzip(struct buffer *packed, const struct buffer *plain)
{
    AUTO(output) *out = output_to_memory(packed, NULL);
    require(out);
    output_start_gzip(out);
    output_buffer(out, plain);
    require(output_commit(out, NULL));
}

static void fill(struct buffer *plain)
{
    for (uint64_t seed = 0; plain->size < 600 * KIB;)
        buffer_put_uleb(plain, random_below(&seed, 1000));
}

TEST(gzip_of_several_members_reads_as_one_stream)
{
    SCOPED(buffer) plain = {0};
    SCOPED(buffer) packed = {0};
    SCOPED(buffer) read = {0};
    fill(&plain);
    append_gzip(&packed, &plain);
    append_gzip(&packed, &plain);
    AUTO(input) *input = input_from_memory("test", packed.bytes, packed.size, NULL);
    require(input && input_read_all(input, &read, GIB, NULL));
    assert_int_equal(read.size, 2 * plain.size);
    assert_memory_equal(read.bytes + plain.size, plain.bytes, plain.size);
    assert_false(input_is_truncated(input));
}

TEST(gzip_that_is_cut_damaged_or_too_large_says_so)
{
    SCOPED(buffer) plain = {0};
    SCOPED(buffer) packed = {0};
    SCOPED(buffer) read = {0};
    struct error err;
    fill(&plain);
    append_gzip(&packed, &plain);

    AUTO(input) *cut = input_from_memory("test", packed.bytes, packed.size / 2, NULL);
    require(cut && input_read_all(cut, &read, GIB, NULL));
    assert_true(input_is_truncated(cut) && read.size > plain.size / 3);
    assert_memory_equal(read.bytes, plain.bytes, read.size);

    AUTO(input) *large = input_from_memory("test", packed.bytes, packed.size, NULL);
    require(large && !input_read_all(large, &read, 400 * KIB, &err));
    assert_contains(err.message, "--max-expansion");

    packed.bytes[packed.size / 2] ^= 1;
    AUTO(input) *damaged = input_from_memory("test", packed.bytes, packed.size, NULL);
    require(damaged && !input_read_all(damaged, &read, GIB, &err));
    assert_contains(err.message, "damaged gzip");
}

TEST(json_holds_any_text_and_exact_fractions)
{
    SCOPED(buffer) text = {0};
    AUTO(output) *out = output_to_memory(&text, NULL);
    struct json json = {.out = out};
    json_array(&json, NULL);
    json_string(&json, NULL, "\"\\\033\xff\xc3\xa9");
    json_decimal(&json, NULL, -50, 1000);
    json_decimal(&json, NULL, 3000, 1000);
    json_int(&json, NULL, INT64_MIN);
    json_end_array(&json);
    require(output_commit(out, NULL));
    assert_string_equal(buffer_text(&text),
                        "[\"\\\"\\\\\\u001b\\ufffd\xc3\xa9\",-0.05,3,-9223372036854775808]\n");
}

TEST(text_that_could_steer_a_terminal_is_spelled_out)
{
    SCOPED(buffer) text = {0};
    text_put_safe(&text, "a\033[2J\n\xc2\x9b\xe2\x80\xae\xc0\x80\xe2\x82\xac\xe2");
    assert_string_equal(buffer_text(&text),
                        "a\\x1b[2J\\x0a\\xc2\\x9b\\xe2\\x80\\xae\\xc0\\x80\xe2\x82\xac\\xe2");
}

TEST(each_byte_is_judged_alike_at_each_place_of_a_long_text)
{
    for (int byte = 1; byte <= UINT8_MAX; byte++) {
        for (int place = 0; place < 20; place++) {
            char text[] = "~~~~~~~~~~          ", expected[32];
            text[place] = (char)byte;
            snprintf(expected, sizeof expected,
                     byte >= ' ' && byte <= '~' ? "%.*s%c%s" : "%.*s\\x%02x%s", place, text, byte,
                     text + place + 1);
            SCOPED(buffer) safe = {0};
            text_put_safe(&safe, text);
            assert_string_equal(buffer_text(&safe), expected);
        }
    }
}

TEST(quantities_read_and_print_as_people_write_them)
{
    int64_t duration_ns;
    uint64_t bytes;
    assert_true(quantity_parse_duration("1.5", &duration_ns) && duration_ns == 1500 * NS_PER_MS);
    assert_true(quantity_parse_duration("2m", &duration_ns) && duration_ns == 120 * NS_PER_SECOND);
    assert_true(quantity_parse_size("1.5KiB", &bytes) && bytes == 1536);
    const char *wrong[] = {"", ".", "-1", "1e3", "1,5", "1 s", "1.2.3", "99999999999999d"};
    for (size_t i = 0; i < COUNT_OF(wrong); i++)
        assert_false(quantity_parse_duration(wrong[i], &duration_ns));

    assert_string_equal(quantity_count(-1234567).text, "-1,234,567");
    assert_string_equal(quantity_duration(999700000).text, "1.00 s");
    assert_string_equal(quantity_share(99999, 100000).text, ">99.9%");
    assert_string_equal(quantity_share(1, 100000).text, "<0.1%");
}

RUN_TESTS(cmocka_unit_test(numbers_come_back_through_a_cursor_in_either_byte_order),
          cmocka_unit_test(signed_numbers_are_read_as_in_dwarfs_own_examples),
          cmocka_unit_test(a_cursor_fails_for_good_on_what_does_not_end),
          cmocka_unit_test(gzip_of_several_members_reads_as_one_stream),
          cmocka_unit_test(gzip_that_is_cut_damaged_or_too_large_says_so),
          cmocka_unit_test(json_holds_any_text_and_exact_fractions),
          cmocka_unit_test(text_that_could_steer_a_terminal_is_spelled_out),
          cmocka_unit_test(each_byte_is_judged_alike_at_each_place_of_a_long_text),
          cmocka_unit_test(quantities_read_and_print_as_people_write_them));

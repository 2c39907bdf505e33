#include "support/c/unit.h"

#include <sys/mman.h>

#include "base/buffer.h"
#include "runtime/jit/jit.h"

/* Gives a descriptor to write through. */
static int attach(struct jit *jit, enum jit_source source)
{
    int fd = memfd_create("jit", 0);
    require(jit && fd >= 0);
    jit_attach(jit, source, dup(fd), "the-file");
    return fd;
}

static void append(int fd, const void *bytes, size_t size)
{
    require(write(fd, bytes, size) == (ssize_t)size);
}

static void append_text(int fd, const char *text)
{
    append(fd, text, strlen(text));
}

static struct jit_code code_at(const struct jit *jit, uint64_t address, int64_t time_ns)
{
    struct jit_code code;
    return jit_find(jit, address, time_ns, &code) ? code : (struct jit_code){.name = ""};
}

TEST(a_map_line_counts_once_it_is_whole)
{
    AUTO(jit) *jit = jit_new(NULL);
    AUTO_FD fd = attach(jit, JIT_PERF_MAP);
    append_text(fd, "1000 20 JS:*a b; c\r\nrubbish\n0x2000 0x10 f\n3000 10 lo");
    require(jit_refresh(jit, 1, NULL));
    assert_string_equal(code_at(jit, 0x101f, 1).name, "JS:*a b; c");
    assert_string_equal(code_at(jit, 0x1020, 1).name, "");
    assert_string_equal(code_at(jit, 0x2000, 1).name, "f");
    assert_string_equal(code_at(jit, 0x3000, 1).name, "");
    append_text(fd, "ng\n4000 10 last");
    require(jit_refresh(jit, 0, NULL));
    assert_string_equal(code_at(jit, 0x3000, 1).name, "long");
    assert_string_equal(code_at(jit, 0x4000, 1).name, "last");
}

TEST(a_reused_address_in_a_map_is_named_by_when_its_line_came)
{
    AUTO(jit) *jit = jit_new(NULL);
    AUTO_FD fd = attach(jit, JIT_PERF_MAP);
    append_text(fd, "1000 20 old\n");
    require(jit_refresh(jit, 100, NULL));
    append_text(fd, "ff0 10000 new\n");
    require(jit_refresh(jit, 200, NULL));
    assert_string_equal(code_at(jit, 0x1000, 50).name, "old");
    assert_string_equal(code_at(jit, 0x1000, 150).name, "new");
    assert_string_equal(code_at(jit, 0x5000, 50).name, "new");
    assert_int_not_equal(code_at(jit, 0x1000, 50).serial, code_at(jit, 0x1000, 150).serial);
}

static void put_header(struct buffer *dump)
{
    const uint32_t words[] = {0x4a695444, 1, 40, 62, 0, 77, 0, 0, 0, 0};
    for (size_t i = 0; i < 10; i++)
        buffer_put_uint(dump, words[i], 4);
}

static void start_record(struct buffer *dump, uint32_t kind, size_t body_size, int64_t time_ns)
{
    buffer_put_uint(dump, kind, 4);
    buffer_put_uint(dump, 16 + body_size, 4);
    buffer_put_uint(dump, (uint64_t)time_ns, 8);
}

static void put_load(struct buffer *dump, int64_t time_ns, uint64_t start, uint64_t size,
                     const char *name)
{
    start_record(dump, 0, 40 + strlen(name) + 1 + size, time_ns);
    const uint64_t words[] = {0, start, start, size, 0};
    for (size_t i = 0; i < 5; i++)
        buffer_put_uint(dump, words[i], 8);
    buffer_put_text(dump, name);
    buffer_put_zeros(dump, 1 + size);
}

static void put_line(struct buffer *dump, uint64_t address, uint32_t line, const char *file)
{
    buffer_put_uint(dump, address, 8);
    buffer_put_uint(dump, line, 4);
    buffer_put_zeros(dump, 4);
    buffer_put(dump, file, strlen(file) + 1);
}

static void put_story(struct buffer *dump)
{
    put_header(dump);
    start_record(dump, 2, 16 + 21 + 18, 10);
    buffer_put_uint(dump, 0x1000, 8);
    buffer_put_uint(dump, 2, 8);
    put_line(dump, 0x1000, 3, "a.js");
    put_line(dump, 0x1010, 4, "\xff");
    put_load(dump, 10, 0x1000, 0x20, "first");
    start_record(dump, 1, 48, 20);
    const uint64_t move[] = {0, 0x5000, 0x1000, 0x5000, 0x20, 0};
    for (size_t i = 0; i < 6; i++)
        buffer_put_uint(dump, move[i], 8);
    start_record(dump, 99, 0, 25);
    put_load(dump, 30, 0x1000, 0x20, "second");
}

TEST(a_dump_in_either_byte_order_may_arrive_a_byte_at_a_time)
{
    for (int order = 0; order < 2; order++) {
        AUTO(jit) *jit = jit_new(NULL);
        AUTO_FD fd = attach(jit, JIT_DUMP);
        SCOPED(buffer) dump = {.big_endian = order};
        put_story(&dump);
        for (size_t i = 0; i < dump.size; i++) {
            append(fd, dump.bytes + i, 1);
            require(jit_refresh(jit, 1, NULL));
        }
        assert_string_equal(code_at(jit, 0x1004, 29).name, "first");
        assert_int_equal(code_at(jit, 0x1004, 29).line, 3);
        assert_string_equal(code_at(jit, 0x1004, 30).name, "second");
        assert_null(code_at(jit, 0x1004, 30).file);
        assert_string_equal(code_at(jit, 0x5014, 40).name, "first");
        assert_string_equal(code_at(jit, 0x5014, 40).file, "a.js");
        assert_int_equal(code_at(jit, 0x5014, 40).line, 4);
    }
}

TEST(code_is_named_while_its_writer_still_holds_the_instructions_back)
{
    AUTO(jit) *jit = jit_new(NULL);
    AUTO_FD fd = attach(jit, JIT_DUMP);
    SCOPED(buffer) dump = {0};
    put_header(&dump);
    put_load(&dump, 10, 0x1000, 0x20, "hot");
    size_t named_size = dump.size - 0x20;
    append(fd, dump.bytes, named_size - 1);
    require(jit_refresh(jit, 1, NULL));
    assert_string_equal(code_at(jit, 0x1000, 10).name, "");
    append(fd, "", 1);
    require(jit_refresh(jit, 2, NULL));
    const struct jit_code early = code_at(jit, 0x1000, 10);
    assert_string_equal(early.name, "hot");
    put_load(&dump, 10, 0x2000, 0x20, "next");
    append(fd, dump.bytes + named_size, dump.size - named_size);
    require(jit_refresh(jit, 3, NULL));
    assert_int_equal(code_at(jit, 0x1000, 10).serial, early.serial);
    assert_string_equal(code_at(jit, 0x2000, 10).name, "next");
}

TEST(v8s_lines_are_shifted_back_and_those_without_a_file_are_dropped)
{
    AUTO(jit) *jit = jit_new(NULL);
    AUTO_FD fd = attach(jit, JIT_DUMP);
    SCOPED(buffer) dump = {0};
    put_header(&dump);
    memcpy(dump.bytes + 16, "\xef\xbe\xad\xde", 4);
    for (uint64_t start = 0x1000; start <= 0x2000; start += 0x1000) {
        start_record(&dump, 2, 16 + 21, 10);
        buffer_put_uint(&dump, start, 8);
        buffer_put_uint(&dump, 1, 8);
        put_line(&dump, start + 0x40, 3, start == 0x1000 ? "a.js" : "\xe2\x05\x04)");
        put_load(&dump, 10, start, 0x80, "f");
    }
    append(fd, dump.bytes, dump.size);
    require(jit_refresh(jit, 0, NULL));
    assert_int_equal(code_at(jit, 0x1000, 10).line, 3);
    assert_string_equal(code_at(jit, 0x2050, 10).name, "f");
    assert_null(code_at(jit, 0x2050, 10).file);
}

TEST(damage_is_told_once_and_what_came_before_serves)
{
    AUTO(jit) *jit = jit_new(NULL);
    AUTO_FD fd = attach(jit, JIT_DUMP);
    SCOPED(buffer) dump = {0};
    put_header(&dump);
    put_load(&dump, 10, 0x1000, 700000, "larger than one read");
    buffer_put_zeros(&dump, 64);
    append(fd, dump.bytes, dump.size);
    struct error err;
    assert_false(jit_refresh(jit, 0, &err));
    assert_contains(err.message, "the-file is damaged");
    assert_true(jit_refresh(jit, 0, &err));
    assert_string_equal(code_at(jit, 0x90000, 10).name, "larger than one read");
}

TEST(overlapping_code_is_found_as_a_plain_search_finds_it)
{
    enum { PIECES = 300, SPACE = 1 << 18 };
    uint64_t seed = 3, starts[PIECES], sizes[PIECES];
    AUTO(jit) *jit = jit_new(NULL);
    AUTO_FD fd = attach(jit, JIT_PERF_MAP);
    for (size_t i = 0; i < PIECES; i++) {
        starts[i] = random_below(&seed, SPACE);
        sizes[i] = 1 + random_below(&seed, UINT64_C(1) << random_below(&seed, 17));
        SCOPED(buffer) line = {0};
        buffer_printf(&line, "%zx %zx %zu\n", (size_t)starts[i], (size_t)sizes[i], i + 1);
        append_text(fd, buffer_text(&line));
        require(jit_refresh(jit, (int64_t)i + 1, NULL));
    }
    for (size_t round = 0; round < 5000; round++) {
        uint64_t address = random_below(&seed, SPACE), time_ns = random_below(&seed, PIECES);
        size_t expected = 0;
        for (size_t i = 0; i < PIECES; i++)
            if (address - starts[i] < sizes[i] && (i <= time_ns || !expected))
                expected = i + 1;
        assert_int_equal(strtoul(code_at(jit, address, (int64_t)time_ns).name, NULL, 10), expected);
    }
}

RUN_TESTS(cmocka_unit_test(a_map_line_counts_once_it_is_whole),
          cmocka_unit_test(a_reused_address_in_a_map_is_named_by_when_its_line_came),
          cmocka_unit_test(a_dump_in_either_byte_order_may_arrive_a_byte_at_a_time),
          cmocka_unit_test(code_is_named_while_its_writer_still_holds_the_instructions_back),
          cmocka_unit_test(v8s_lines_are_shifted_back_and_those_without_a_file_are_dropped),
          cmocka_unit_test(damage_is_told_once_and_what_came_before_serves),
          cmocka_unit_test(overlapping_code_is_found_as_a_plain_search_finds_it));

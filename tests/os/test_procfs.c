#include <sys/prctl.h>

#include "base/cleanup.h"
#include "os/procfs.h"
#include "support/c/unit.h"

TEST(a_name_does_not_shift_the_fields_of_stat)
{
    int64_t number = -1;
    assert_true(stat_text_number("7 (a) 1 2 (b) S 4 5 6 7 8 99 10", STAT_FLAGS, &number));
    assert_int_equal(number, 99);
    assert_false(stat_text_number("7 (a) S 4 5 6 7 8 9 10", STAT_START_TICKS, &number));
    assert_int_equal(number, 99);
}

TEST(a_key_of_status_counts_only_at_the_start_of_a_line)
{
    static const char TEXT[] = "Name:\tUid:\t1\nUid:\t2\t3\nnonvoluntary:\t4\nvoluntary:\t5";
    int64_t number;
    assert_true(status_text_number(TEXT, "Uid:", &number));
    assert_int_equal(number, 3);
    assert_true(status_text_number(TEXT, "voluntary:", &number));
    assert_int_equal(number, 5);
    assert_false(status_text_number(TEXT, "NSpid:", &number));
}

TEST(a_file_replaces_the_text_before_it)
{
    SCOPED(buffer) text = {0};
    int64_t pid;
    require(prctl(PR_SET_NAME, "\nTgid:\t0") == 0);
    require(process_file_read(&text, getpid(), "status"));
    assert_true(status_text_number(buffer_text(&text), "Tgid:", &pid));
    assert_int_equal(pid, getpid());
    require(thread_file_read(&text, getpid(), gettid(), "comm"));
    assert_string_equal((char *)text.bytes, "\nTgid:\t0\n");
}

RUN_TESTS(cmocka_unit_test(a_name_does_not_shift_the_fields_of_stat),
          cmocka_unit_test(a_key_of_status_counts_only_at_the_start_of_a_line),
          cmocka_unit_test(a_file_replaces_the_text_before_it));

/* A aggregate stays bounded whatever comes, and gives up the least that it can. */
#include <stdio.h>
#include <unistd.h>

#include "query/rolling/rolling_aggregate.h"
#include "support/c/unit.h"

enum { HOT = 0, HOT_WEIGHT = 1000, NO_SUCH_PID = 1 << 30 };

static struct subject function_numbered(uint64_t number)
{
    return (struct subject){2 * number + 1, "f", "f", "", "f", ""};
}

static void charge(struct aggregate *aggregate, subject_id process, subject_id function,
                   struct cost cost)
{
    struct tally_key key = entry_key_pack((struct entry_key){process, 0, function});
    tally_add(&aggregate->entries, (struct tally_row){key, .self = cost, .total = cost});
}

/* The process runs the hot function, and `count` others from `first` on for one unit each. */
static void run(struct aggregate *aggregate, struct subject process, uint64_t first, size_t count)
{
    subject_id owner = aggregate_intern(aggregate, &process);
    const struct cost whole = {HOT_WEIGHT + (int64_t)count, 1};
    charge(aggregate, owner, 0, whole);
    cost_add(&aggregate->totals.whole, whole);
    for (size_t i = 0; i <= count; i++) {
        const struct subject function = function_numbered(i ? first + i : HOT);
        const struct cost cost = {i ? 1 : HOT_WEIGHT, 1};
        charge(aggregate, owner, aggregate_intern(aggregate, &function), cost);
    }
    aggregate_compact(aggregate);
    assert_false(aggregate->entries.failed);
}

static int64_t weight_of(const struct aggregate *aggregate, struct subject subject)
{
    subject_id id = aggregate_find(aggregate, subject.key);
    int64_t weight = 0;
    for (size_t i = 0; id && i < aggregate->entries.rows.count; i++) {
        const struct tally_row *entry = &aggregate->entries.rows.items[i];
        weight += (entry_key_of(entry).function ? entry_key_of(entry).function
                                                : entry_key_of(entry).process) == id
                      ? entry->total.weight
                      : 0;
    }
    return weight;
}

static void assert_processes_add_up(const struct aggregate *aggregate)
{
    int64_t weight = 0;
    for (size_t i = 0; i < aggregate->entries.rows.count; i++)
        weight += entry_key_of(&aggregate->entries.rows.items[i]).function
                      ? 0
                      : aggregate->entries.rows.items[i].total.weight;
    assert_int_equal(weight, aggregate->totals.whole.weight);
}

static void run_visitor(struct aggregate *aggregate, int turn, uint64_t first, size_t count)
{
    char name[32];
    snprintf(name, sizeof name, "visitor-%d", turn);
    run(aggregate, subject_of_process(name, NO_SUCH_PID + turn, 0), first, count);
}

TEST(joining_processes_keeps_every_function_right)
{
    enum { TURNS = 200 };
    SCOPED(aggregate) aggregate = {0};
    for (int turn = 0; turn < TURNS; turn++)
        run_visitor(&aggregate, turn, 0, 1000);
    assert_true(aggregate.totals.trimmed);
    assert_int_equal(weight_of(&aggregate, function_numbered(1)), TURNS);
    assert_processes_add_up(&aggregate);
}

TEST(endless_new_binaries_leave_it_level_and_the_living_whole)
{
    enum { TURNS = 2000, OWN = 100 };
    SCOPED(aggregate) aggregate = {0};
    const struct subject server = subject_of_process("server", getpid(), 0);
    run(&aggregate, server, 0, OWN);
    for (int turn = 1; turn < TURNS; turn++) {
        run_visitor(&aggregate, turn, (uint64_t)turn * OWN, OWN);
        assert_in_range(aggregate.entries.rows.count, 0, 8 * MOST_BUCKET_ENTRIES / 5);
        assert_in_range(aggregate.subjects.count, 0, aggregate.entries.rows.count);
    }
    assert_int_equal(weight_of(&aggregate, server), HOT_WEIGHT + OWN);
    assert_int_equal(weight_of(&aggregate, function_numbered(1)), 1);
    assert_int_equal(weight_of(&aggregate, function_numbered(HOT)), TURNS * HOT_WEIGHT);
    assert_processes_add_up(&aggregate);
}

TEST(a_vast_process_loses_its_lightest_sums_and_keeps_its_row)
{
    SCOPED(aggregate) aggregate = {0};
    const struct subject small = subject_of_process("small", getpid(), 0);
    const struct subject vast = subject_of_process("vast", getpid(), 0);
    run(&aggregate, small, 0, 0);
    run(&aggregate, vast, 0, MOST_COMPACTED_ENTRIES);
    assert_true(aggregate.totals.trimmed);
    assert_in_range(aggregate.entries.rows.count, 0, MOST_COMPACTED_ENTRIES);
    assert_int_equal(weight_of(&aggregate, small), HOT_WEIGHT);
    assert_int_equal(weight_of(&aggregate, vast), HOT_WEIGHT + MOST_COMPACTED_ENTRIES);
    assert_int_equal(weight_of(&aggregate, function_numbered(HOT)), 2 * HOT_WEIGHT);
}

TEST(a_thread_that_has_left_a_living_process_counts_as_exited)
{
    SCOPED(aggregate) aggregate = {0};
    const struct subject living = subject_of_process("worker", getpid(), gettid());
    const struct subject gone = subject_of_process("worker", getpid(), NO_SUCH_PID);
    run(&aggregate, living, 0, 0);
    run(&aggregate, gone, 0, MOST_BUCKET_ENTRIES / 2);
    assert_int_equal(weight_of(&aggregate, living), HOT_WEIGHT);
    assert_int_equal(weight_of(&aggregate, gone), 0);
    assert_processes_add_up(&aggregate);
}

RUN_TESTS(cmocka_unit_test(joining_processes_keeps_every_function_right),
          cmocka_unit_test(endless_new_binaries_leave_it_level_and_the_living_whole),
          cmocka_unit_test(a_vast_process_loses_its_lightest_sums_and_keeps_its_row),
          cmocka_unit_test(a_thread_that_has_left_a_living_process_counts_as_exited));

#include <fcntl.h>
#include <stdio.h>

#include "base/numbers.h"
#include "process/process_code.h"
#include "support/c/unit.h"

static void ignore_change(void *context, const struct live_process *process,
                          const struct live_thread *thread)
{
    (void)context, (void)process, (void)thread;
}

static void count_release(void *count, struct live_process *process)
{
    (void)process;
    ++*(size_t *)count;
}

static void start(struct process_table *table, size_t *released)
{
    process_table_init(
        table, &(struct source_options){.live = true},
        (struct process_observer){ignore_change, count_release, .context = released});
}

static void sweep(struct dso_cache *cache)
{
    SCOPED(dso_list) unused = {0};
    require(dso_cache_sweep(cache, &unused));
    for (size_t i = 0; i < unused.files.count; i++)
        dso_cache_release(cache, unused.files.items[i]);
}

TEST(what_has_exited_is_let_go_with_its_files)
{
    size_t released = 0;
    SCOPED(process_table) table;
    start(&table, &released);
    for (int32_t pid = 5000000; pid < 5050000; pid++) {
        char path[32];
        snprintf(path, sizeof path, "[file %d]", pid);
        struct task task = {4 * NS_PER_MS * pid, pid, pid};
        process_table_fork(&table, task, 1, 1);
        process_table_exec(&table, task, "tool");
        struct dso *file = process_hold_file(&table, task, &(struct mmap_event){.path = path});
        process_map(&table, process_table_find(&table, pid),
                    (struct mapping){0x1000, 0x2000, 0, file});
        process_table_exit(&table, task);
        if (pid % 100 == 0)
            sweep(&table.files);
    }
    assert_false(table.failed);
    assert_in_range(table.processes.count, 1, 200);
    assert_in_range(table.exited.count, 1, 400);
    assert_in_range(table.files.by_hash.count, 1, 600);
    assert_int_equal(released + table.processes.count, 2 * 50000);
}

TEST(a_file_that_could_not_be_held_is_tried_again)
{
    SCOPED(dso_cache) cache;
    dso_cache_init(&cache, &(struct source_options){.live = true});
    char path[] = "/tmp/cairn-held-XXXXXX";
    AUTO_FD fd = mkstemp(path);
    require(fd >= 0 && unlink(path) == 0);
    const struct mmap_event mapping = {0x1000, 0x1000, 0, path};
    const struct dso *missed = dso_cache_hold(&cache, getpid(), &mapping);
    assert_ptr_equal(dso_cache_hold(&cache, getpid(), &mapping), missed);

    AUTO_FD again = open(path, O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, 0600);
    const struct dso *held = dso_cache_hold(&cache, getpid(), &mapping);
    unlink(path);
    assert_true(missed->held.fd < 0 && held->held.fd >= 0);
}

RUN_TESTS(cmocka_unit_test(what_has_exited_is_let_go_with_its_files),
          cmocka_unit_test(a_file_that_could_not_be_held_is_tried_again));

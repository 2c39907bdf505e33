/* The trace on made-up events, whose files do not exist: frames are then named by file offsets. */
#include <fcntl.h>
#include <linux/perf_event.h>
#include <stdio.h>

#include "base/numbers.h"
#include "query/sums.h"
#include "support/unit.h"
#include "pipeline/state.h"

struct rig {
    struct profile *profile;
    struct trace *trace;
    int64_t now_ns;
    struct buffer text;
};

static void rig_fini(struct rig *rig)
{
    trace_free(rig->trace);
    profile_free(rig->profile);
    buffer_fini(&rig->text);
}

static struct rig rig_new(bool live)
{
    struct profile *profile = profile_new(NULL);
    require(profile);
    profile_intern_event(profile, (struct event){0});
    struct trace *trace = trace_new(profile, &(struct trace_options){.live = live}, NULL);
    require(trace);
    return (struct rig){profile, trace};
}

static struct trace_task task(struct rig *rig, int32_t pid, int32_t tid)
{
    return (struct trace_task){rig->now_ns += NS_PER_MS, pid, tid};
}

static void map_file(struct rig *rig, int32_t pid, const char *path)
{
    trace_map(rig->trace, task(rig, pid, pid), &(struct trace_mapping){0x1000, 0x1000, 0, path});
}

static void start_program(struct rig *rig, int32_t pid, const char *name, const char *path)
{
    trace_exec(rig->trace, task(rig, pid, pid), name);
    map_file(rig, pid, path);
}

/* "process/thread frame frame", innermost first. */
static const char *spell_last(struct rig *rig)
{
    struct profile *profile = rig->profile;
    require(trace_name(rig->trace, NAME_WITH_LINES, NULL) && profile_settle(profile, NULL));
    struct sample sample = samples_get(&profile->samples, profile->samples.rows - 1);
    const struct thread *thread = &profile->threads.items[sample.thread];
    buffer_clear(&rig->text);
    buffer_printf(&rig->text, "%s/%s",
                  profile_text(profile, profile->processes.items[thread->process].name),
                  profile_text(profile, thread->name));
    SCOPED(stack_steps) steps = {0};
    require(stack_steps_read(&steps, profile, sample.stack));
    for (size_t i = 0; i < steps.rows.count; i++) {
        function_id function = profile->frames.items[steps.rows.items[i].frame].function;
        buffer_printf(&rig->text, " %s", profile_function_name(profile, function));
    }
    return buffer_text(&rig->text);
}

static const char *sample(struct rig *rig, int32_t pid, int32_t tid)
{
    trace_sample(rig->trace, &(struct trace_sample){task(rig, pid, tid), .has_address = true,
                                                    .address = 0x1010});
    return spell_last(rig);
}

TEST(a_fork_inherits_the_mappings_and_an_exec_clears_them)
{
    SCOPED(rig) rig = rig_new(false);
    start_program(&rig, 10, "shell", "/absent/shell");
    trace_fork(rig.trace, task(&rig, 11, 11), 10, 10);
    assert_string_equal(sample(&rig, 11, 11), "shell/shell shell+0x10");
    trace_exec(rig.trace, task(&rig, 11, 11), "tool");
    assert_string_equal(sample(&rig, 11, 11), "tool/tool 0x1010");
    assert_string_equal(sample(&rig, 10, 10), "shell/shell shell+0x10");
}

TEST(each_sample_is_named_by_what_was_mapped_at_its_time)
{
    SCOPED(rig) rig = rig_new(false);
    start_program(&rig, 10, "host", "/absent/first.so");
    assert_string_equal(sample(&rig, 10, 10), "host/host first.so+0x10");
    map_file(&rig, 10, "/absent/second.so");
    assert_string_equal(sample(&rig, 10, 10), "host/host second.so+0x10");
}

TEST(threads_outlive_the_main_one)
{
    SCOPED(rig) rig = rig_new(false);
    start_program(&rig, 10, "server", "/absent/server");
    trace_fork(rig.trace, task(&rig, 10, 12), 10, 10);
    trace_rename(rig.trace, task(&rig, 10, 12), "worker");
    trace_exit(rig.trace, task(&rig, 10, 10));
    rig.now_ns += 60 * NS_PER_SECOND;
    assert_string_equal(sample(&rig, 10, 12), "server/worker server+0x10");
}

TEST(a_pid_used_twice_is_two_processes)
{
    SCOPED(rig) rig = rig_new(false);
    start_program(&rig, 10, "shell", "/absent/shell");
    for (int i = 0; i < 2; i++) {
        trace_fork(rig.trace, task(&rig, 11, 11), 10, 10);
        sample(&rig, 11, 11);
        trace_exit(rig.trace, task(&rig, 11, 11));
        assert_string_equal(sample(&rig, 11, 11), "shell/shell shell+0x10");
    }
    const struct process *rows = rig.profile->processes.items;
    assert_int_equal(rig.profile->processes.count, 3);
    assert_true(rows[1].pid == 11 && rows[2].pid == 11 && rows[1].end_ns < rows[2].start_ns);
}

TEST(a_process_keeps_its_name_through_a_long_exit)
{
    SCOPED(rig) rig = rig_new(false);
    start_program(&rig, 10, "large", "/absent/large");
    trace_exit(rig.trace, task(&rig, 10, 10));
    for (int i = 0; i < 30; i++, rig.now_ns += 100 * NS_PER_MS)
        assert_string_equal(sample(&rig, 10, 10), "large/large large+0x10");
    rig.now_ns += NS_PER_SECOND;
    start_program(&rig, 20, "next", "/absent/next");
    assert_int_equal(rig.trace->processes.count, 1);
}

TEST(what_has_exited_is_let_go_with_its_files)
{
    SCOPED(rig) rig = rig_new(true);
    for (int32_t pid = 5000000; pid < 5050000; pid++) {
        char path[32];
        snprintf(path, sizeof path, "[file %d]", pid);
        trace_fork(rig.trace, task(&rig, pid, pid), 1, 1);
        start_program(&rig, pid, "tool", path);
        trace_exit(rig.trace, task(&rig, pid, pid));
        if (pid % 100 == 0)
            require(trace_name(rig.trace, NAME_BY_SYMBOLS, NULL));
    }
    assert_in_range(rig.trace->processes.count, 1, 200);
    assert_in_range(rig.trace->exited.count, 1, 400);
    assert_in_range(rig.trace->files.by_hash.count, 1, 600);
}

TEST(a_file_that_could_not_be_held_is_tried_again)
{
    SCOPED(rig) rig = rig_new(true);
    char path[] = "/tmp/cairn-held-XXXXXX";
    AUTO_FD fd = mkstemp(path);
    require(fd >= 0 && unlink(path) == 0);
    const struct trace_mapping mapping = {0x1000, 0x1000, 0, path};
    const struct code_file *missed = code_files_hold(&rig.trace->files, getpid(), &mapping);
    assert_ptr_equal(code_files_hold(&rig.trace->files, getpid(), &mapping), missed);

    AUTO_FD again = open(path, O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, 0600);
    const struct code_file *held = code_files_hold(&rig.trace->files, getpid(), &mapping);
    unlink(path);
    assert_true(missed->held.fd < 0 && held->held.fd >= 0);
}

TEST(a_chain_has_a_kernel_part_and_a_user_part)
{
    SCOPED(rig) rig = rig_new(false);
    const char symbols[] = "ffffffff81000000 T first\nffffffff81000100 T second\n"
                           "ffffffff81000200 T third\n";
    trace_set_kernel_symbols(rig.trace, symbols, strlen(symbols));
    trace_add_symbol(rig.trace, 10, 0x1000, 0x1020, "given", CODE_USER);
    start_program(&rig, 10, "tool", "/absent/tool");
    const uint64_t chain[] = {PERF_CONTEXT_KERNEL,
                              0xffffffff81000100,
                              0xffffffff81000100,
                              PERF_CONTEXT_USER,
                              0x1020,
                              0x1020};
    struct trace_sample told = {task(&rig, 10, 10), .chain = chain, .chain_length = 6};
    assert_int_equal(trace_sample(rig.trace, &told), WALK_UNKNOWN);
    assert_string_equal(spell_last(&rig), "tool/tool second first tool+0x20 given");

    told.chain_length = 3;
    assert_int_equal(trace_sample(rig.trace, &told), WALK_KERNEL_ONLY);
}

TEST(a_trace_carries_on_in_another_profile)
{
    SCOPED(rig) rig = rig_new(false);
    start_program(&rig, 10, "first", "/absent/first");
    start_program(&rig, 20, "second", "/absent/second");
    sample(&rig, 10, 10);
    sample(&rig, 20, 20);

    AUTO(profile) *earlier = rig.profile;
    rig.profile = profile_new(NULL);
    require(rig.profile);
    profile_intern_event(rig.profile, (struct event){0});
    trace_switch_profile(rig.trace, rig.profile, 0);
    assert_string_equal(sample(&rig, 20, 20), "second/second second+0x10");
    assert_int_equal(rig.profile->processes.count, 2);
}

RUN_TESTS(cmocka_unit_test(a_trace_carries_on_in_another_profile),
          cmocka_unit_test(a_fork_inherits_the_mappings_and_an_exec_clears_them),
          cmocka_unit_test(each_sample_is_named_by_what_was_mapped_at_its_time),
          cmocka_unit_test(threads_outlive_the_main_one),
          cmocka_unit_test(a_pid_used_twice_is_two_processes),
          cmocka_unit_test(a_process_keeps_its_name_through_a_long_exit),
          cmocka_unit_test(what_has_exited_is_let_go_with_its_files),
          cmocka_unit_test(a_file_that_could_not_be_held_is_tried_again),
          cmocka_unit_test(a_chain_has_a_kernel_part_and_a_user_part));

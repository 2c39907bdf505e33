/* The pipeline on made-up events, whose files do not exist: frames are then named by file offsets.
 */
#include <linux/perf_event.h>
#include <stdio.h>

#include "base/numbers.h"
#include "pipeline/pipeline.h"
#include "query/stacks.h"
#include "support/c/unit.h"

struct rig {
    struct profile *profile;
    struct pipeline *pipeline;
    int64_t now_ns;
    struct buffer text;
};

static void rig_fini(struct rig *rig)
{
    pipeline_free(rig->pipeline);
    profile_free(rig->profile);
    buffer_fini(&rig->text);
}

static struct rig rig_new(void)
{
    struct profile *profile = profile_new(NULL);
    require(profile);
    profile_intern_event(profile, (struct event){0});
    struct pipeline *pipeline = pipeline_new(profile, &(struct pipeline_options){0}, NULL);
    require(pipeline);
    return (struct rig){profile, pipeline};
}

static struct task task(struct rig *rig, int32_t pid, int32_t tid)
{
    return (struct task){rig->now_ns += NS_PER_MS, pid, tid};
}

static void map_file(struct rig *rig, int32_t pid, const char *path)
{
    pipeline_map(rig->pipeline, task(rig, pid, pid), &(struct mmap_event){0x1000, 0x1000, 0, path});
}

static void start_program(struct rig *rig, int32_t pid, const char *name, const char *path)
{
    pipeline_exec(rig->pipeline, task(rig, pid, pid), name);
    map_file(rig, pid, path);
}

/* "process/thread frame frame", innermost first. */
static const char *spell_last(struct rig *rig)
{
    struct profile *profile = rig->profile;
    require(pipeline_symbolize(rig->pipeline, SYMBOLIZE_LINES, NULL) &&
            profile_finalize(profile, NULL));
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
    pipeline_add_sample(
        rig->pipeline,
        &(struct raw_sample){task(rig, pid, tid), .has_address = true, .address = 0x1010});
    return spell_last(rig);
}

TEST(a_fork_inherits_the_mappings_and_an_exec_clears_them)
{
    SCOPED(rig) rig = rig_new();
    start_program(&rig, 10, "shell", "/absent/shell");
    pipeline_fork(rig.pipeline, task(&rig, 11, 11), 10, 10);
    assert_string_equal(sample(&rig, 11, 11), "shell/shell shell+0x10");
    pipeline_exec(rig.pipeline, task(&rig, 11, 11), "tool");
    assert_string_equal(sample(&rig, 11, 11), "tool/tool 0x1010");
    assert_string_equal(sample(&rig, 10, 10), "shell/shell shell+0x10");
}

TEST(each_sample_is_named_by_what_was_mapped_at_its_time)
{
    SCOPED(rig) rig = rig_new();
    start_program(&rig, 10, "host", "/absent/first.so");
    assert_string_equal(sample(&rig, 10, 10), "host/host first.so+0x10");
    map_file(&rig, 10, "/absent/second.so");
    assert_string_equal(sample(&rig, 10, 10), "host/host second.so+0x10");
}

TEST(threads_outlive_the_main_one)
{
    SCOPED(rig) rig = rig_new();
    start_program(&rig, 10, "server", "/absent/server");
    pipeline_fork(rig.pipeline, task(&rig, 10, 12), 10, 10);
    pipeline_rename(rig.pipeline, task(&rig, 10, 12), "worker");
    pipeline_exit(rig.pipeline, task(&rig, 10, 10));
    rig.now_ns += 60 * NS_PER_SECOND;
    assert_string_equal(sample(&rig, 10, 12), "server/worker server+0x10");
}

TEST(a_pid_used_twice_is_two_processes)
{
    SCOPED(rig) rig = rig_new();
    start_program(&rig, 10, "shell", "/absent/shell");
    for (int i = 0; i < 2; i++) {
        pipeline_fork(rig.pipeline, task(&rig, 11, 11), 10, 10);
        sample(&rig, 11, 11);
        pipeline_exit(rig.pipeline, task(&rig, 11, 11));
        assert_string_equal(sample(&rig, 11, 11), "shell/shell shell+0x10");
    }
    const struct process *rows = rig.profile->processes.items;
    assert_int_equal(rig.profile->processes.count, 3);
    assert_true(rows[1].pid == 11 && rows[2].pid == 11 && rows[1].end_ns < rows[2].start_ns);
}

TEST(a_process_keeps_its_name_through_a_long_exit)
{
    SCOPED(rig) rig = rig_new();
    start_program(&rig, 10, "large", "/absent/large");
    pipeline_exit(rig.pipeline, task(&rig, 10, 10));
    for (int i = 0; i < 30; i++, rig.now_ns += 100 * NS_PER_MS)
        assert_string_equal(sample(&rig, 10, 10), "large/large large+0x10");
    rig.now_ns += NS_PER_SECOND;
    start_program(&rig, 20, "next", "/absent/next");
    assert_null(pipeline_process(rig.pipeline, 10));
}

TEST(a_lock_above_jit_code_in_a_memfd_has_no_name)
{
    SCOPED(rig) rig = rig_new();
    start_program(&rig, 10, "jit", "/memfd:code (deleted)");
    assert_false(pipeline_name_data(rig.pipeline, 10, 0x8000, &rig.text));
}

TEST(a_chain_has_a_kernel_part_and_a_user_part)
{
    SCOPED(rig) rig = rig_new();
    const char symbols[] = "ffffffff81000000 T first\nffffffff81000100 T second\n"
                           "ffffffff81000200 T third\n";
    pipeline_set_kernel_symbols(rig.pipeline, symbols, strlen(symbols));
    pipeline_add_symbol(rig.pipeline, 10, 0x1000, 0x1020, "given", CODE_USER);
    start_program(&rig, 10, "tool", "/absent/tool");
    const uint64_t chain[] = {PERF_CONTEXT_KERNEL,
                              0xffffffff81000100,
                              0xffffffff81000100,
                              PERF_CONTEXT_USER,
                              0x1020,
                              0x1020};
    struct raw_sample told = {task(&rig, 10, 10), .callchain = chain, .callchain_length = 6};
    assert_int_equal(pipeline_add_sample(rig.pipeline, &told), WALK_UNKNOWN);
    assert_string_equal(spell_last(&rig), "tool/tool second first tool+0x20 given");

    told.callchain_length = 3;
    assert_int_equal(pipeline_add_sample(rig.pipeline, &told), WALK_KERNEL_ONLY);
}

TEST(a_trace_carries_on_in_another_profile)
{
    SCOPED(rig) rig = rig_new();
    start_program(&rig, 10, "first", "/absent/first");
    start_program(&rig, 20, "second", "/absent/second");
    sample(&rig, 10, 10);
    sample(&rig, 20, 20);

    AUTO(profile) *earlier = rig.profile;
    rig.profile = profile_new(NULL);
    require(rig.profile);
    profile_intern_event(rig.profile, (struct event){0});
    pipeline_rotate(rig.pipeline, rig.profile, 0);
    assert_string_equal(sample(&rig, 20, 20), "second/second second+0x10");
    assert_int_equal(rig.profile->processes.count, 2);
}

RUN_TESTS(cmocka_unit_test(a_trace_carries_on_in_another_profile),
          cmocka_unit_test(a_fork_inherits_the_mappings_and_an_exec_clears_them),
          cmocka_unit_test(each_sample_is_named_by_what_was_mapped_at_its_time),
          cmocka_unit_test(threads_outlive_the_main_one),
          cmocka_unit_test(a_pid_used_twice_is_two_processes),
          cmocka_unit_test(a_process_keeps_its_name_through_a_long_exit),
          cmocka_unit_test(a_lock_above_jit_code_in_a_memfd_has_no_name),
          cmocka_unit_test(a_chain_has_a_kernel_part_and_a_user_part));

#include "pipeline/pipeline.h"

#include <string.h>

#include "base/numbers.h"
#include "os/clock.h"
#include "pipeline/overhead.h"
#include "pipeline/pauses.h"
#include "pipeline/stack_intern.h"
#include "pipeline/task_rows.h"
#include "pipeline/unwind_queue.h"
#include "process/inner_elf.h"
#include "process/moved_code.h"
#include "process/variable_names.h"
#include "process/vdso32.h"
#include "profile/pseudo_frames.h"
#include "runtime/registry.h"

/* A live recording goes through the queue only above this many frames in a period of the samples'
 * time, which is about a quarter of one core's work. Below that, helper threads would only take CPU
 * time from the target. */
#define LOAD_PERIOD_NS (100 * NS_PER_MS)
enum { HEAVY_LOAD_FRAMES = 1000000, FRAMES_A_SAMPLE_IS_WORTH = 30 };

/* How long a runtime's `most_lag_ns` applies: after its latest sample, and after its file is
 * mapped. */
#define LAG_LIMIT_AFTER_SAMPLE_NS (2 * NS_PER_SECOND)
#define LAG_LIMIT_AFTER_MAPPING_NS (200 * NS_PER_MS)

struct pipeline {
    struct source_options source;
    bool symbols_only;
    struct profile *profile; /* NULL while the pipeline is being freed */

    struct process_table table;
    struct jit_discovery jit;
    struct runtime_capturer capturer;
    struct instruments instruments;
    struct task_rows rows;
    struct symbolizer symbolizer;
    struct walker walker;
    struct unwind_queue *queue;
    struct sample_frames frames;

    int64_t load_since_ns;
    uint64_t load_frames;
    bool is_heavily_loaded;

    _Atomic int64_t most_lag_ns, lag_limit_until_ns;

    struct pauses pauses;
    struct variable_names variables;
    struct stack_cache stacks;
};

static void check_memory(struct pipeline *pipeline, bool ok)
{
    if (!ok || pipeline->table.failed)
        pipeline->profile->failure = PROFILE_NO_MEMORY;
}

static void task_changed(void *context, const struct live_process *process,
                         const struct live_thread *thread)
{
    struct pipeline *pipeline = context;
    task_rows_update(&pipeline->rows, process, thread);
}

static void process_released(void *context, struct live_process *process)
{
    struct pipeline *pipeline = context;
    if (pipeline->profile)
        jit_frames_release(&pipeline->symbolizer.jit, pipeline->profile, process);
    jit_process_free(process->jit);
    runtimes_release(process);
    moved_code_release(process);
}

static struct source_host describe_host(void *context)
{
    const struct pipeline *pipeline = context;
    const struct profile *profile = pipeline->profile;
    struct source_host host = {profile->arch, profile_property(profile, PROPERTY_FACT, FACT_KERNEL),
                               profile->wall_start_ns};
    if (host.wall_start_ns && pipeline->rows.has_origin)
        host.wall_minus_clock_ns = add_saturating(host.wall_start_ns, -pipeline->rows.origin_ns);
    return host;
}

static struct process_view view_of(struct pipeline *pipeline, struct live_process *process)
{
    return (struct process_view){&pipeline->table, process, process->space, pipeline->table.now_ns};
}

static void limit_lag(struct pipeline *pipeline, int64_t lag_ns, int64_t now_ns, int64_t for_ns)
{
    if (!lag_ns)
        return;
    pipeline->most_lag_ns = MIN(lag_ns, pipeline_most_lag_ns(pipeline, now_ns));
    pipeline->lag_limit_until_ns =
        MAX(pipeline->lag_limit_until_ns, add_saturating(now_ns, for_ns));
}

int64_t pipeline_most_lag_ns(const struct pipeline *pipeline, int64_t now_ns)
{
    return now_ns < pipeline->lag_limit_until_ns ? pipeline->most_lag_ns : INT64_MAX;
}

static struct process_view view_for_sample(struct pipeline *pipeline, struct live_process *process)
{
    moved_code_check(&pipeline->table, process);
    struct process_view view = view_of(pipeline, process);
    view.jitdump = jit_process_has_dump(process->jit) ? process->jit : NULL;
    check_memory(pipeline, runtimes_attach(&view, pipeline->source.monitor, pipeline->capturer));
    limit_lag(pipeline, runtimes_most_lag_ns(view.runtimes), view.now_ns,
              LAG_LIMIT_AFTER_SAMPLE_NS);
    return view;
}

void pipeline_set_capturer(struct pipeline *pipeline, struct runtime_capturer capturer)
{
    pipeline->capturer = capturer;
}

struct instruments *pipeline_instruments(struct pipeline *pipeline)
{
    return &pipeline->instruments;
}

void pipeline_attach_runtimes(struct pipeline *pipeline, int32_t pid)
{
    struct live_process *process = process_table_find(&pipeline->table, pid);
    if (process)
        view_for_sample(pipeline, process);
}

/* Applies the thread name that a runtime gave with the latest frames. */
static void name_thread(struct pipeline *pipeline, struct live_process *process, int32_t tid)
{
    const char *name = TAKE(pipeline->frames.merger.hosted.thread_name);
    if (name)
        process_table_give_name(&pipeline->table, process, tid, name);
}

static thread_id thread_row(struct pipeline *pipeline, const struct process_view *view,
                            const struct live_thread *thread)
{
    struct profile *profile = pipeline->profile;
    thread_id id = task_rows_thread(&pipeline->rows, view->process, thread);
    process_id process = profile->threads.items[id].process;
    if (process && !profile->processes.items[process].program) /* it may be mapped only by now */
        profile->processes.items[process].program = symbolizer_program(&pipeline->symbolizer, view);
    return id;
}

/* The first stage: all that depends on the process table as it is now. */
static bool place(struct pipeline *pipeline, const struct raw_sample *raw,
                  struct placed_sample *sample)
{
    if (!pipeline->rows.has_origin)
        pipeline_set_origin(pipeline, raw->task.time_ns);
    struct live_process *process = process_table_require(&pipeline->table, raw->task);
    const struct live_thread *thread = process_table_sampled(&pipeline->table, process, raw->task);
    check_memory(pipeline, thread);
    if (!thread)
        return false;
    *sample = (struct placed_sample){*raw, view_for_sample(pipeline, process), 0, thread->exited};
    sample->thread = thread_row(pipeline, &sample->view, thread);
    return true;
}

/* Unlike a worker, this loads the files that the walk meets. */
static const struct unwind_frames *unwind(struct pipeline *pipeline, const struct raw_sample *raw,
                                          struct process_view *view)
{
    pipeline->walker.space = process_unwind_space(view);
    return unwind_sample(&pipeline->walker, raw, view);
}

static void note_load(struct pipeline *pipeline, int64_t now_ns, size_t frames)
{
    pipeline->load_frames += frames + FRAMES_A_SAMPLE_IS_WORTH;
    int64_t periods = (now_ns - pipeline->load_since_ns) / LOAD_PERIOD_NS;
    if (periods > 0 || pipeline->load_frames >= HEAVY_LOAD_FRAMES) {
        pipeline->is_heavily_loaded = periods <= 0;
        pipeline->load_since_ns = now_ns;
        pipeline->load_frames = 0;
    }
}

/* Adds the parts of it that are not paused. `time_ns` is its start on the source's clock. */
static void add_unpaused(struct pipeline *pipeline, int64_t time_ns, struct sample rest)
{
    for (int64_t until_ns;; time_ns = until_ns) {
        bool is_paused = pauses_at(&pipeline->pauses, time_ns, &until_ns);
        bool is_last = add_saturating(time_ns, rest.duration_ns) <= until_ns;
        struct sample part = rest;
        part.time_ns = task_rows_time(&pipeline->rows, time_ns);
        part.duration_ns = is_last ? rest.duration_ns : until_ns - time_ns;
        part.weight =
            is_last ? rest.weight : prorate(rest.weight, part.duration_ns, rest.duration_ns);
        if (!is_paused)
            profile_add_sample(pipeline->profile, &part);
        if (is_last)
            return;
        rest.duration_ns -= part.duration_ns;
        rest.weight -= part.weight;
    }
}

/* Fills `pipeline->frames`, and unwinds the sample if no worker has. */
static bool find_frames(struct pipeline *pipeline, struct placed_sample *sample)
{
    struct raw_sample *raw = &sample->raw;
    if (raw->regs && !raw->walked)
        raw->walked = unwind(pipeline, raw, &sample->view);
    pipeline->walker.space = process_unwind_space(&sample->view);
    raw->walker = &pipeline->walker;
    bool found = sample_frames_find(&pipeline->frames, sample, &pipeline->symbolizer.kernel);
    if (found)
        name_thread(pipeline, sample->view.process, raw->task.tid);
    check_memory(pipeline, found);
    return found;
}

static struct sample row_without_stack(const struct pipeline *pipeline,
                                       const struct placed_sample *sample)
{
    const struct raw_sample *raw = &sample->raw;
    return (struct sample){
        .time_ns = task_rows_time(&pipeline->rows, raw->task.time_ns),
        .weight = raw->weight,
        .duration_ns = raw->duration_ns,
        .thread = sample->thread,
        .labels = raw->labels,
        .count = raw->count ? raw->count : 1,
        .event = raw->event,
        .cpu = raw->cpu,
        .state = raw->state,
    };
}

static struct sample row_with_frames(struct pipeline *pipeline, const struct placed_sample *sample)
{
    const struct sample_frames *frames = &pipeline->frames;
    struct sample row = row_without_stack(pipeline, sample);
    row.stack = stack_intern(&pipeline->stacks, &pipeline->symbolizer, sample, frames);
    row.end = frames->user.end;
    row.guessed = frames->user.guessed;
    check_memory(pipeline, true);
    return row;
}

static struct sample overhead_row(struct pipeline *pipeline, const struct placed_sample *sample)
{
    struct profile *profile = pipeline->profile;
    struct sample row = row_without_stack(pipeline, sample);
    stack_id stack = profile_intern_stack(profile, 0, profile_marker(profile, MARKER_OVERHEAD));
    row.stack = profile_stack_leaf(profile, stack, row.state);
    row.end = WALK_COMPLETE;
    return row;
}

/* The last stage. */
static enum walk_end intern(struct pipeline *pipeline, struct placed_sample *sample)
{
    const struct sample_frames *frames = &pipeline->frames;
    struct kernel_frames *kernel = &pipeline->symbolizer.kernel;
    if (!find_frames(pipeline, sample))
        return WALK_UNKNOWN;
    struct sample row = sample_is_overhead(sample, frames, &pipeline->instruments, kernel)
                            ? overhead_row(pipeline, sample)
                            : row_with_frames(pipeline, sample);
    pipeline->profile->has_times |= sample->raw.task.time_ns != 0;
    add_unpaused(pipeline, sample->raw.task.time_ns, row);
    /* Reading kallsyms on this thread would make a runtime's samples too late. */
    if (frames->kernel.count && sample->view.runtimes)
        kernel_frames_read_ahead(kernel);
    note_load(pipeline, sample->view.now_ns, frames->user.count);
    return row.end;
}

static void release_view(struct process_view view)
{
    address_space_release(view.space);
    process_table_release(view.table, view.process);
}

static void commit(void *context, struct placed_sample *sample)
{
    struct pipeline *pipeline = context;
    if (pipeline->profile)
        intern(pipeline, sample);
    release_view(sample->view);
}

enum walk_end pipeline_add_sample(struct pipeline *pipeline, const struct raw_sample *sample)
{
    struct placed_sample placed;
    return place(pipeline, sample, &placed) ? intern(pipeline, &placed) : WALK_UNKNOWN;
}

bool pipeline_describe_sample(struct pipeline *pipeline, const struct raw_sample *sample,
                              struct sample *row)
{
    struct placed_sample placed;
    if (!place(pipeline, sample, &placed) || !find_frames(pipeline, &placed))
        return false;
    *row = row_with_frames(pipeline, &placed);
    return true;
}

int64_t pipeline_profile_time(const struct pipeline *pipeline, int64_t time_ns)
{
    return task_rows_time(&pipeline->rows, time_ns);
}

thread_id pipeline_thread_row(struct pipeline *pipeline, struct task task)
{
    struct live_process *process = process_table_find(&pipeline->table, task.pid);
    if (!process)
        return 0;
    const struct process_view view = view_of(pipeline, process);
    return thread_row(pipeline, &view, process_find_thread(process, task.tid));
}

/* A sample that needs no worker still keeps its place behind those that wait. */
static bool goes_through_queue(const struct pipeline *pipeline, const struct raw_sample *sample)
{
    if (sample->walked || (sample->stack && sample->stack->read))
        return false;
    return !unwind_queue_is_empty(pipeline->queue) ||
           (sample->regs && (!pipeline->source.live || pipeline->is_heavily_loaded));
}

void pipeline_submit(struct pipeline *pipeline, const struct raw_sample *sample)
{
    struct placed_sample placed;
    if (!place(pipeline, sample, &placed))
        return;
    if (!goes_through_queue(pipeline, sample)) {
        intern(pipeline, &placed);
        return;
    }
    placed.view.process->users++;
    address_space_share(placed.view.space);
    if (!unwind_queue_push(pipeline->queue, &placed)) {
        release_view(placed.view);
        check_memory(pipeline, false);
    }
}

uint8_t *pipeline_buffer(struct pipeline *pipeline, size_t size)
{
    return unwind_queue_buffer(pipeline->queue, size);
}

uint64_t pipeline_mark(const struct pipeline *pipeline)
{
    return unwind_queue_pushed(pipeline->queue);
}

void pipeline_flush_to(struct pipeline *pipeline, uint64_t mark)
{
    unwind_queue_drain(pipeline->queue, mark);
}

void pipeline_flush(struct pipeline *pipeline)
{
    pipeline_flush_to(pipeline, UINT64_MAX);
}

const struct unwind_frames *pipeline_unwind(struct pipeline *pipeline,
                                            const struct raw_sample *sample)
{
    struct unwind_frames *frames = &pipeline->frames.user;
    *frames = (struct unwind_frames){0};
    struct live_process *process = process_table_require(&pipeline->table, sample->task);
    if (process) {
        struct process_view view = view_for_sample(pipeline, process);
        *frames = *unwind(pipeline, sample, &view);
        check_memory(pipeline, runtimes_merge_frames(view.runtimes, sample,
                                                     &pipeline->frames.merger, frames));
        name_thread(pipeline, process, sample->task.tid);
    }
    check_memory(pipeline, true);
    return frames;
}

void pipeline_add_row(struct pipeline *pipeline, struct task task, struct sample row)
{
    const struct live_process *process = process_table_find(&pipeline->table, task.pid);
    if (!task.tid && process && process->threads.count == 1)
        task.tid = task.pid;
    row.thread = pipeline_thread_row(pipeline, task);
    row.time_ns = task_rows_time(&pipeline->rows, task.time_ns);
    pipeline->profile->has_times = true;
    profile_add_sample(pipeline->profile, &row);
}

void pipeline_add_not_sampled(struct pipeline *pipeline, struct task task, event_id event,
                              int64_t weight)
{
    struct profile *profile = pipeline->profile;
    stack_id stack = profile_intern_stack(profile, 0, profile_marker(profile, MARKER_NOT_SAMPLED));
    if (!pipeline_is_paused(pipeline, task.time_ns))
        pipeline_add_row(
            pipeline, task,
            (struct sample){.weight = weight, .stack = stack, .event = event, .cpu = CPU_UNKNOWN});
}

void pipeline_set_paused(struct pipeline *pipeline, int64_t time_ns, bool is_paused)
{
    check_memory(pipeline, pauses_set(&pipeline->pauses, time_ns, is_paused));
}

bool pipeline_is_paused(const struct pipeline *pipeline, int64_t time_ns)
{
    return pauses_at(&pipeline->pauses, time_ns, &(int64_t){0});
}

bool pipeline_has_paused(const struct pipeline *pipeline)
{
    return pipeline->pauses.changes.count;
}

bool pipeline_name_data(struct pipeline *pipeline, int32_t pid, uint64_t runtime_addr,
                        struct buffer *name)
{
    struct live_process *process = process_table_find(&pipeline->table, pid);
    if (!process)
        return false;
    const struct process_view view = view_of(pipeline, process);
    const char *known = variable_names_at(&pipeline->variables, &view, runtime_addr);
    buffer_put_text(name, known);
    return *known;
}

void pipeline_add_loss(struct pipeline *pipeline, struct loss loss)
{
    loss.time_ns = MAX(task_rows_time(&pipeline->rows, loss.time_ns), 0);
    profile_add_loss(pipeline->profile, loss);
}

/* Side-band records. */

void pipeline_fork(struct pipeline *pipeline, struct task child, int32_t parent_pid,
                   int32_t parent_tid)
{
    struct live_process *process =
        process_table_fork(&pipeline->table, child, parent_pid, parent_tid);
    const struct live_process *parent = process_table_find(&pipeline->table, parent_pid);
    if (process) {
        jit_process_inherit(&pipeline->jit, process);
        moved_code_inherit(&pipeline->table, process, parent);
    }
    check_memory(pipeline, !process || runtimes_inherit(process, parent));
}

void pipeline_exec(struct pipeline *pipeline, struct task task, const char *name)
{
    process_table_exec(&pipeline->table, task, name);
    check_memory(pipeline, true);
}

void pipeline_rename(struct pipeline *pipeline, struct task task, const char *name)
{
    process_table_rename(&pipeline->table, task, name);
    check_memory(pipeline, true);
}

void pipeline_set_command_line(struct pipeline *pipeline, struct task task,
                               const char *command_line)
{
    process_table_set_command_line(&pipeline->table, task, command_line);
    check_memory(pipeline, true);
}

void pipeline_set_container(struct pipeline *pipeline, struct task task, const char *container)
{
    process_table_set_container(&pipeline->table, task, container);
    check_memory(pipeline, true);
}

void pipeline_exit(struct pipeline *pipeline, struct task task)
{
    process_table_exit(&pipeline->table, task);
    check_memory(pipeline, true);
}

const struct live_process *pipeline_process(const struct pipeline *pipeline, int32_t pid)
{
    return process_table_find(&pipeline->table, pid);
}

static bool map(struct pipeline *pipeline, struct live_process *process, struct task task,
                const struct mmap_event *event)
{
    struct mapping mapping = {event->start,
                              event->start + MIN(event->size, UINT64_MAX - event->start),
                              event->file_offset};
    if (mapping.end == mapping.start)
        return true;
    if (mmap_is_anonymous(event)) {
        if (pipeline->source.live) /* its owner must be learned while it is still there */
            jit_process_of(&pipeline->jit, process);
    } else if (is_jitdump_path(event->path)) {
        jit_process_add_dump(&pipeline->jit, process, event);
        return true;
    } else if (!(mapping.file = process_hold_file(&pipeline->table, task, event)) ||
               !(mapping.file =
                     inner_elf_at(&pipeline->table.files, mapping.file, &mapping.file_offset))) {
        return false;
    }
    moved_code_note(&pipeline->table, process, mapping);
    process_map(&pipeline->table, process, mapping);
    moved_code_check(&pipeline->table, process);
    return runtimes_note_mapping(process, &mapping);
}

void pipeline_map(struct pipeline *pipeline, struct task task, const struct mmap_event *mapping)
{
    if (task.pid == KERNEL_PID)
        return;
    struct live_process *process = process_table_require(&pipeline->table, task);
    const struct mmap_event named = vdso32_told_apart(mapping, pipeline->profile->arch);
    check_memory(pipeline, process && map(pipeline, process, task, &named));
}

bool pipeline_hold_file(struct pipeline *pipeline, int32_t pid, const struct mmap_event *mapping)
{
    if (pid == KERNEL_PID)
        return false;
    const struct mmap_event named = vdso32_told_apart(mapping, arch_of_host());
    if (mmap_is_anonymous(mapping))
        seen_owners_note(&pipeline->jit.owners, pid);
    else
        dso_cache_hold(&pipeline->table.files, pid, &named);
    if (pipeline->source.live)
        limit_lag(pipeline, runtimes_most_lag_by_name_ns(mapping->path), clock_monotonic_ns(),
                  LAG_LIMIT_AFTER_MAPPING_NS);
    return moved_code_is_likely(mapping);
}

bool pipeline_map_image(struct pipeline *pipeline, struct task task, const char *elf_path,
                        struct error *err)
{
    struct dso *file = process_map_image(&pipeline->table, task, elf_path, err);
    if (!file)
        return false;
    dso_frames_module(&pipeline->symbolizer.files, pipeline->profile, file);
    struct live_process *process = process_table_find(&pipeline->table, task.pid);
    check_memory(pipeline, runtimes_note_mapping(
                               process, &(struct mapping){process->program_addr, .file = file}));
    return profile_check(pipeline->profile, err);
}

void pipeline_expect_build_id(struct pipeline *pipeline, const char *path, const uint8_t *build_id,
                              size_t size)
{
    check_memory(pipeline, dso_cache_expect(&pipeline->table.files, path, build_id, size));
}

/* Symbolization. */

void pipeline_set_kernel_symbols(struct pipeline *pipeline, const char *text, size_t size)
{
    pipeline_flush(pipeline);
    check_memory(pipeline, kernel_frames_set_symbols(&pipeline->symbolizer.kernel, text, size));
}

void pipeline_add_symbol(struct pipeline *pipeline, int32_t pid, uint64_t start, uint64_t end,
                         const char *name, enum code_kind kind)
{
    const struct embedded_symbol symbol = {pid, start, end, name, kind};
    pipeline_flush(pipeline);
    check_memory(pipeline, embedded_symbols_add(&pipeline->symbolizer.embedded, symbol));
}

void pipeline_read_symbols_ahead(struct pipeline *pipeline)
{
    pipeline_flush(pipeline);
    dso_frames_read_symbols_ahead(&pipeline->symbolizer.files);
}

bool pipeline_symbolize(struct pipeline *pipeline, enum symbolize_depth depth, struct error *err)
{
    /* A file that the sweep evicts gets no later chance to have its lines read. */
    enum symbolize_depth last_depth =
        pipeline->symbols_only ? SYMBOLIZE_FUNCTIONS : SYMBOLIZE_LINES;
    pipeline_flush(pipeline);
    return symbolizer_run(&pipeline->symbolizer, depth, err) &&
           (!pipeline->source.live ||
            symbolizer_sweep(&pipeline->symbolizer, &pipeline->table.files, last_depth, err)) &&
           profile_check(pipeline->profile, err);
}

/* Creating, freeing and rotating. */

struct pipeline *pipeline_new(struct profile *profile, const struct pipeline_options *options,
                              struct error *err)
{
    AUTO(pipeline) *pipeline = calloc(1, sizeof *pipeline);
    if (!pipeline)
        return as_null(fail_memory(err));
    struct source_options *source = &pipeline->source;
    *source = (struct source_options){options->live, options->continuous, options->search,
                                      options->monitor, runtimes_extend};
    pipeline->symbols_only = options->symbols_only;
    pipeline->profile = profile;
    process_table_init(
        &pipeline->table, source,
        (struct process_observer){task_changed, process_released, describe_host, pipeline});
    pipeline->jit =
        (struct jit_discovery){&pipeline->table, source, .owners.lock = PTHREAD_MUTEX_INITIALIZER};
    pipeline->rows = (struct task_rows){profile, &pipeline->table};
    pipeline->symbolizer =
        (struct symbolizer){profile, &pipeline->jit, {source, options->stores_checksums}, {source}};
    pipeline->queue = unwind_queue_new(options->most_workers, &pipeline->walker, commit, pipeline);
    return pipeline->queue && walker_init(&pipeline->walker) ? TAKE(pipeline)
                                                             : as_null(fail_memory(err));
}

void pipeline_free(struct pipeline *pipeline)
{
    if (!pipeline)
        return;
    pipeline->profile = NULL;
    unwind_queue_free(pipeline->queue);
    walker_fini(&pipeline->walker);
    sample_frames_fini(&pipeline->frames);
    symbolizer_fini(&pipeline->symbolizer);
    pauses_fini(&pipeline->pauses);
    instruments_fini(&pipeline->instruments);
    variable_names_fini(&pipeline->variables);
    task_rows_fini(&pipeline->rows);
    process_table_fini(&pipeline->table);
    free(pipeline);
}

struct profile *pipeline_profile(const struct pipeline *pipeline)
{
    return pipeline->profile;
}

void pipeline_set_origin(struct pipeline *pipeline, int64_t time_ns)
{
    pipeline->rows.has_origin = true;
    pipeline->rows.origin_ns = time_ns;
}

void pipeline_rotate(struct pipeline *pipeline, struct profile *next, int64_t origin_ns)
{
    pipeline_flush(pipeline);
    /* Merging identifies a process by the wall-clock time of its start. So time that the source's
     * clock missed, as during a suspend, is added to each process's age. */
    int64_t missed_ns = next->wall_start_ns - pipeline->profile->wall_start_ns -
                        task_rows_time(&pipeline->rows, origin_ns);
    process_table_backdate(&pipeline->table, MAX(missed_ns, 0));
    pipeline_set_origin(pipeline, origin_ns);
    pipeline->profile = pipeline->rows.profile = next;
    task_rows_fini(&pipeline->rows);
    symbolizer_rotate(&pipeline->symbolizer, next);
    runtimes_rotate(&pipeline->table);
    pauses_forget_before(&pipeline->pauses, origin_ns - NS_PER_SECOND);
    variable_names_fini(&pipeline->variables);
    memset(&pipeline->stacks, 0, sizeof pipeline->stacks);
    if (pipeline->source.live)
        process_table_reap_dead_threads(&pipeline->table, origin_ns);
    check_memory(pipeline, true);
}

/* A profile as a capture: its samples in time order, then the mappings and names that they use. */
#include "base/numbering.h"
#include "base/numbers.h"
#include "base/text.h"
#include "format/syscap/addresses.h"
#include "format/syscap/syscap.h"
#include "profile/heap_events.h"

/* The capture's clock starts here, since a start of 0 means that it is not known. */
#define START_NS NS_PER_SECOND

enum {
    LONGEST_TEXT = 60000, /* leaves room in a frame for the other fields */
    LONGEST_HEX = 2 * LONGEST_BUILD_ID,
    FIRST_MADE_UP_PID = 1 << 22, /* above any that Linux gives */
    MOST_SAMPLES = 100 * 1000 * 1000,
};

struct capture_writer {
    const struct profile *profile;
    struct output *out;
    struct buffer frame;
    struct exported_addresses addresses;
    uint64_t allocations;
    struct heap_events heap;
    struct map unfreed; /* by cohort_key(): the bytes of inuse_space that are still to be written */
};

static void capture_writer_free(struct capture_writer *writer)
{
    if (writer) {
        buffer_fini(&writer->frame);
        map_fini(&writer->unfreed);
        exported_addresses_fini(&writer->addresses);
    }
    free(writer);
}
DEFINE_AUTO(capture_writer);

static int64_t capture_time(int64_t time_ns)
{
    return add_saturating(START_NS, MAX(time_ns, 0));
}

static int32_t capture_pid(const struct profile *profile, process_id process)
{
    int32_t pid = profile->processes.items[process].pid;
    return pid > 0 ? pid : (int32_t)((FIRST_MADE_UP_PID + process) & INT32_MAX);
}

static void begin(struct capture_writer *writer, enum frame_type type, int32_t pid, int64_t time_ns)
{
    struct task task = {capture_time(time_ns), pid};
    capture_frame_begin(&writer->frame, type, task, CPU_UNKNOWN);
}

static void put_string(struct buffer *to, const char *text, size_t longest)
{
    buffer_put(to, text, strnlen(text, longest));
    buffer_put_byte(to, 0);
}

static void send(struct capture_writer *writer)
{
    capture_frame_end(&writer->frame);
    output_buffer(writer->out, &writer->frame);
}

static void write_processes(struct capture_writer *writer)
{
    const struct profile *profile = writer->profile;
    for (process_id id = 1; id < profile->processes.count; id++) {
        const struct process *process = &profile->processes.items[id];
        string_id text = process->command_line ? process->command_line : process->name;
        begin(writer, FRAME_PROCESS, capture_pid(profile, id), process->start_ns);
        put_string(&writer->frame, profile_text(profile, text), LONGEST_TEXT);
        send(writer);
    }
}

static bool is_in_bytes(const struct profile *profile, const struct event *event)
{
    return text_equal(profile_text(profile, event->unit), UNIT_BYTES);
}

/* A capture has one kind of allocation, so an event in bytes that is shown goes before the rest. */
static bool is_allocation(const struct capture_writer *writer, event_id id)
{
    const struct profile *profile = writer->profile;
    const struct event *event = &profile->events.items[id];
    if (id == writer->heap.ids[ALLOC_SPACE])
        return event->shown || !is_in_bytes(profile, profile_shown_event(profile));
    return is_in_bytes(profile, event) &&
           (event->shown || text_equal(profile_text(profile, event->name), ALLOCATIONS_EVENT));
}

/* Sysprof pairs an allocation with its free by the address. A free has no size and no stack. */
static void write_block(struct capture_writer *writer, struct task task, uint16_t cpu,
                        int64_t bytes)
{
    struct buffer *frame = &writer->frame;
    size_t depth = bytes ? writer->addresses.depth : 0;
    writer->allocations += bytes != 0;
    capture_frame_begin(frame, FRAME_ALLOCATION, task, cpu);
    buffer_put_uint(frame, writer->allocations, sizeof(uint64_t));
    buffer_put_uint(frame, (uint64_t)bytes, sizeof bytes);
    buffer_put_uint(frame, (uint32_t)task.tid, sizeof task.tid);
    buffer_put_uint(frame, depth, sizeof(uint32_t));
    for (size_t i = 0; i < depth; i++)
        buffer_put_uint(frame, writer->addresses.stack[i], sizeof(uint64_t));
    send(writer);
}

static uint64_t cohort_key(const struct samples *samples, size_t row)
{
    return hash_mix(hash_mix(0, id_pair(samples->stack[row], samples->thread[row])),
                    (uint64_t)samples->time_ns[row]);
}

static bool note_unfreed(struct capture_writer *writer)
{
    const struct samples *samples = &writer->profile->samples;
    for (size_t row = 0; row < samples->rows; row++) {
        if (samples->event[row] != writer->heap.ids[INUSE_SPACE] || samples->weight[row] <= 0)
            continue;
        struct map_entry *unfreed = map_put(&writer->unfreed, cohort_key(samples, row));
        if (!unfreed)
            return false;
        unfreed->number += (uint64_t)samples->weight[row];
    }
    return true;
}

/* The part of the heap's row that is not in use is freed at once, so Sysprof finds the leaks. */
static void write_allocation(struct capture_writer *writer, size_t row, struct task task,
                             int64_t bytes)
{
    const struct samples *samples = &writer->profile->samples;
    int64_t kept = bytes;
    if (samples->event[row] == writer->heap.ids[ALLOC_SPACE]) {
        struct map_entry *unfreed = map_find(&writer->unfreed, cohort_key(samples, row));
        kept = unfreed ? (int64_t)MIN(unfreed->number, (uint64_t)bytes) : 0;
        if (unfreed)
            unfreed->number -= (uint64_t)kept;
    }
    if (kept)
        write_block(writer, task, samples->cpu[row], kept);
    if (kept == bytes)
        return;
    write_block(writer, task, samples->cpu[row], bytes - kept);
    write_block(writer, task, samples->cpu[row], 0);
}

static void write_sample(struct capture_writer *writer, size_t row)
{
    const struct profile *profile = writer->profile;
    const struct sample sample = samples_get(&profile->samples, row);
    const struct event *event = &profile->events.items[sample.event];
    const struct thread *thread = &profile->threads.items[sample.thread];
    bool allocates = is_allocation(writer, sample.event);
    int64_t bytes = sample.weight / (int64_t)event->scale;
    if (allocates ? bytes <= 0 : !event->shown)
        return;
    struct task task = {capture_time(sample.time_ns), capture_pid(profile, thread->process)};
    task.tid = thread->tid > 0 ? thread->tid : task.pid;
    exported_addresses_of_stack(&writer->addresses, task.pid, sample.stack);
    if (allocates) {
        write_allocation(writer, row, task, bytes);
        return;
    }
    capture_sample_put(&writer->frame, task, sample.cpu, writer->addresses.stack,
                       writer->addresses.depth);
    for (int64_t left = profile_equivalent_count(profile, row); left && !output_failed(writer->out);
         left--)
        output_buffer(writer->out, &writer->frame);
}

static void write_mappings(struct capture_writer *writer)
{
    const struct profile *profile = writer->profile;
    struct buffer *frame = &writer->frame;
    for (struct map_entry *use = NULL; (use = map_next(&writer->addresses.modules, use));) {
        module_id id = pair_low(use->key);
        const struct module *module = &profile->modules.items[id];
        begin(writer, FRAME_MAP, (int32_t)pair_high(use->key), 0);
        buffer_put_uint(frame, exported_module_start(id), sizeof(uint64_t));
        buffer_put_uint(frame, exported_module_start(id) + MODULE_RANGE_BYTES, sizeof(uint64_t));
        buffer_put_zeros(frame, 2 * sizeof(uint64_t)); /* file offset, inode */
        put_string(frame, profile_text(profile, module->path), LONGEST_TEXT);
        buffer_put_byte(frame, '@');
        put_string(frame, profile_text(profile, module->build_id), LONGEST_HEX);
        send(writer);
    }
}

static void write_jit_names(struct capture_writer *writer)
{
    for (struct map_entry *use = NULL; (use = map_next(&writer->addresses.functions, use));) {
        if (pair_high(use->key) != CODE_JIT)
            continue;
        function_id id = pair_low(use->key);
        begin(writer, FRAME_JITMAP, -1, 0);
        buffer_put_uint(&writer->frame, 1, sizeof(uint32_t));
        buffer_put_uint(&writer->frame, exported_jit_token(id), sizeof(uint64_t));
        put_string(&writer->frame, profile_function_name(writer->profile, id), LONGEST_TEXT);
        send(writer);
    }
}

static void write_file(struct capture_writer *writer, const char *path, const struct buffer *file)
{
    struct buffer *frame = &writer->frame;
    for (size_t done = 0, size; done < file->size; done += size) {
        size = MIN(file->size - done, LONGEST_TEXT);
        begin(writer, FRAME_FILE_CHUNK, -1, 0);
        buffer_put_uint(frame, done + size == file->size, sizeof(uint16_t));
        buffer_put_uint(frame, size, sizeof(uint16_t));
        buffer_put_text(frame, path);
        buffer_put_zeros(frame, FILE_PATH_BYTES - strlen(path));
        buffer_put(frame, file->bytes + done, size);
        send(writer);
    }
}

static bool write_names(struct capture_writer *writer, struct error *err)
{
    SCOPED(buffer) kernel = {0}, user = {0};
    exported_kernel_symbols(&writer->addresses, &kernel);
    exported_user_symbols(&writer->addresses, &user);
    if (kernel.failed || user.failed || writer->addresses.out_of_memory)
        return fail_memory(err);
    write_mappings(writer);
    write_jit_names(writer);
    write_file(writer, KERNEL_SYMBOLS_FILE, &kernel);
    write_file(writer, SYMBOLS_FILE, &user);
    return true;
}

/* A capture's samples have no weights. That matters when over a tenth of the weight would move. */
static bool check_weights(const struct profile *profile, const struct write_options *options,
                          struct error *err)
{
    const struct samples *samples = &profile->samples;
    double weight = 0, count = 0, misplaced = 0;
    if (is_in_bytes(profile, profile_shown_event(profile)))
        return true;
    for (size_t row = 0; row < samples->rows; row++) {
        weight += profile_shows_sample(profile, row) ? (double)samples->weight[row] : 0;
        count += profile_shows_sample(profile, row) ? profile_equivalent_count(profile, row) : 0;
    }
    if (count > MOST_SAMPLES)
        return fail(err,
                    "%.0f samples are more than the limit of %d for a Sysprof capture, which "
                    "stores each by itself; select fewer, or use another format",
                    count, MOST_SAMPLES);
    for (size_t row = 0; row < samples->rows; row++) {
        double excess = share_of((double)samples->weight[row], weight) -
                        share_of(profile_equivalent_count(profile, row), count);
        misplaced += profile_shows_sample(profile, row) && excess > 0 ? excess : 0;
    }
    if (misplaced > 0.1 && !options->count)
        monitor_warn(options->monitor, "the samples differ in weight, and a Sysprof capture counts "
                                       "each as 1; pprof and folded stacks keep weights");
    return true;
}

bool syscap_write(const struct profile *profile, struct output *out,
                  const struct write_options *options, struct error *err)
{
    if (!check_weights(profile, options, err))
        return false;
    AUTO_FREE uint32_t *rows = samples_time_order(&profile->samples);
    AUTO(capture_writer) *writer = calloc(1, sizeof *writer);
    if (!rows || !writer)
        return fail_memory(err);
    writer->profile = writer->addresses.profile = profile;
    writer->out = out;
    writer->heap = heap_events_find(profile);
    if (!note_unfreed(writer))
        return fail_memory(err);
    struct capture_header header = {.wall_start_ns = profile->wall_start_ns,
                                    .start_ns = START_NS,
                                    .end_ns = capture_time(profile->duration_ns)};
    capture_header_put(&writer->frame, &header);
    output_buffer(out, &writer->frame);
    write_processes(writer);
    for (size_t i = 0; i < profile->samples.rows && !output_failed(out); i++)
        write_sample(writer, rows[i]);
    return write_names(writer, err);
}

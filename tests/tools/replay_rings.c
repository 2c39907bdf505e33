/*
 * replay_rings PERF_PIPE WORKERS SAMPLES OUTPUT
 * Plays the kernel of a machine with 256 CPUs, which samples one process of 4,096 threads at 1,000
 * Hz. The stacks are those of PERF_PIPE, from `perf record -o - --sample-cpu --call-graph dwarf`,
 * drawn at random and written into the rings as BPF's copies are. The recorder's own code takes
 * them from there to the file OUTPUT. Prints, as JSON, the time that each stage took.
 */
#include <inttypes.h>
#include <stdio.h>

#include "os/clock.h"
#include "perf_event/sample.h"
#include "pipeline/perf_feed.h"
#include "record/linux/demux.h"
#include "record/linux/ring/ring_reader.h"
#include "record/linux/target/known_processes.h"
#include "store/cairn_file.h"

enum { CPUS = 256, THREADS = 4096, RING_BYTES = 1 << 20, WAKEUP_BYTES = RING_BYTES / 8 };
enum { PIPE_HEADER_BYTES = 16, RECORD_ATTR = 64, WRITER_ID = 99 };
#define STORE_INTERVAL_NS (700 * NS_PER_MS)

/* The records that one tick writes into a ring: a capture's chunks, and then the sample. */
struct tick {
    size_t start, sample_start, end; /* in `records` */
};

struct machine {
    struct evlist evlist;
    struct cpu_rings cpus[CPUS];
    struct perf_event_mmap_page controls[CPUS][2];
    uint8_t rings[CPUS][RING_BYTES];
    struct buffer records;
    VECTOR(struct tick) ticks;
    struct perf_sample decoded;
    int32_t pid;
    int64_t now_ns;
    uint64_t samples, random;
};

struct times {
    int64_t reader_ns, wall_ns, owner_cpu_ns, all_cpu_ns;
};

static void put_chunk(struct buffer *to, enum chunk_type type, const void *head, size_t head_size,
                      const void *bytes, size_t size)
{
    const struct chunk_header chunk = {type, head_size + size};
    size_t used = 2 * sizeof(uint64_t) + sizeof(uint32_t) + sizeof chunk + chunk.size;
    const struct perf_event_header header = {PERF_RECORD_SAMPLE, 0, align_up(used, 8)};
    buffer_put(to, &header, sizeof header);
    buffer_put_uint(to, WRITER_ID, sizeof(uint64_t));
    buffer_put_uint(to, sizeof chunk + chunk.size, sizeof(uint32_t));
    buffer_put(to, &chunk, sizeof chunk);
    buffer_put(to, head, head_size);
    buffer_put(to, bytes, size);
    buffer_put_zeros(to, header.size - used);
}

static bool add_tick(struct machine *machine, struct perf_record record)
{
    const struct perf_layout *layout = &machine->evlist.evsels->layout;
    const struct stack_memory *stack = &machine->decoded.stack;
    struct buffer *records = &machine->records;
    if (!perf_sample_decode(&machine->decoded, layout, arch_of_host(), record) ||
        !machine->decoded.sample.regs || machine->decoded.sample.task.pid != machine->pid)
        return true;
    struct tick tick = {records->size};
    for (uint64_t done = 0; done < stack->size; done += MOST_CHUNK_BYTES)
        put_chunk(records, CHUNK_STACK, &(uint64_t){stack->start + done}, sizeof(uint64_t),
                  stack->bytes + done, MIN(stack->size - done, MOST_CHUNK_BYTES));
    put_chunk(records, CHUNK_SUMMARY, &(struct capture_summary){0}, sizeof(struct capture_summary),
              NULL, 0);
    tick.sample_start = records->size;
    const struct perf_event_header header = {PERF_RECORD_SAMPLE, record.misc,
                                             perf_sample_stack_span(layout, record).offset};
    buffer_put(records, &header, sizeof header);
    buffer_put(records, record.bytes + sizeof header, header.size - 2 * sizeof(uint64_t));
    buffer_put_zeros(records, sizeof(uint64_t)); /* the size of the kernel's own copy */
    tick.end = records->size;
    return !records->failed && vector_push(&machine->ticks, tick);
}

/* The process is the first to map user code. */
static bool take_record(struct machine *machine, struct pipeline *pipeline,
                        struct perf_record record)
{
    struct perf_layout *layout = &machine->evlist.evsels->layout;
    struct perf_side_band told;
    if (record.type == RECORD_ATTR && !layout->sample_type) {
        struct cursor attr = perf_record_body(record);
        *layout = perf_layout_read(cursor_slice(&attr, cursor_left(&attr)));
    } else if (record.type == PERF_RECORD_MMAP2 && perf_record_side_band(layout, record, &told) &&
               told.mapping.size && told.task.pid > 0) {
        machine->pid = machine->pid ? machine->pid : told.task.pid;
        pipeline_map(pipeline, (struct task){0, told.task.pid, told.task.pid}, &told.mapping);
    }
    return record.type != PERF_RECORD_SAMPLE || add_tick(machine, record);
}

static bool load(struct machine *machine, struct pipeline *pipeline, const char *path,
                 struct error *err)
{
    AUTO(input) *input = input_open(path, err);
    if (!input)
        return false;
    for (size_t size = PIPE_HEADER_BYTES; size && input_skip(input, size);) {
        struct cursor in = input_peek(input, LONGEST_PERF_RECORD);
        if (cursor_left(&in) < sizeof(struct perf_event_header))
            break;
        struct perf_record record = perf_record_at(in.next, false);
        size = record.size;
        if (size <= cursor_left(&in) && !take_record(machine, pipeline, record))
            return fail_memory(err);
    }
    return (machine->ticks.count && machine->evlist.evsels->layout.in_sample.cpu) ||
           fail(err, "%s has no sample with a stack copy and a CPU", path);
}

static void set_up(struct machine *machine, struct pipeline *pipeline)
{
    for (int i = 0; i < CPUS; i++) {
        struct ring samples = {-1, WRITER_ID, machine->controls[i], machine->rings[i], RING_BYTES};
        struct ring side_band = samples;
        side_band.control++;
        machine->cpus[i] = (struct cpu_rings){i, .samples = samples, .side_band = side_band};
    }
    machine->evlist.rings.cpus.items = machine->cpus;
    machine->evlist.rings.cpus.count = CPUS;
    machine->evlist.evsel_count = machine->evlist.duty_divisor = 1;
    machine->evlist.evsels->attr.type = PERF_TYPE_RAW; /* no clock, whose time is accounted for */
    for (int32_t i = 0; i < THREADS; i++)
        pipeline_rename(pipeline, (struct task){0, machine->pid, machine->pid + i}, "replayed");
}

static void write_tick(struct machine *machine, uint32_t cpu)
{
    const struct perf_places *places = &machine->evlist.evsels->layout.in_sample;
    machine->random = hash_mix(0, ++machine->samples);
    const struct tick *tick = &machine->ticks.items[(machine->random >> 32) % machine->ticks.count];
    uint8_t *sample = machine->records.bytes + tick->sample_start;
    int32_t tid = machine->pid + (int32_t)(cpu + machine->random % (THREADS / CPUS) * CPUS);
    int64_t time_ns = machine->now_ns + (int64_t)(hash_mix(0, cpu) % NS_PER_MS);
    memcpy(sample + places->time - sizeof tid, &tid, sizeof tid);
    memcpy(sample + places->time, &time_ns, sizeof time_ns);
    memcpy(sample + places->cpu, &cpu, sizeof cpu);

    const struct ring *ring = &machine->cpus[cpu].samples;
    __u64 *head = &ring->control->data_head;
    for (size_t from = tick->start; from < tick->end;) {
        struct ring_span span = ring_span(ring, *head, *head + tick->end - from);
        memcpy(machine->rings[cpu] + span.offset, machine->records.bytes + from, span.size);
        from += span.size;
        *head += span.size;
    }
}

/* Until a ring would wake its reader. */
static void fill_rings(struct machine *machine, uint64_t samples)
{
    for (bool wakes = false; !wakes && machine->samples < samples;) {
        machine->now_ns += NS_PER_MS;
        for (uint32_t cpu = 0; cpu < CPUS; cpu++) {
            const struct ring *ring = &machine->cpus[cpu].samples;
            write_tick(machine, cpu);
            wakes |= ring_head(ring) - ring_tail(ring) >= WAKEUP_BYTES;
        }
    }
}

/* Call it with -1 before the main thread's work, and with 1 after. */
static void add_clocks(struct times *times, int sign)
{
    times->wall_ns += sign * clock_monotonic_ns();
    times->owner_cpu_ns += sign * clock_read_ns(CLOCK_THREAD_CPUTIME_ID);
    times->all_cpu_ns += sign * clock_read_ns(CLOCK_PROCESS_CPUTIME_ID);
}

static bool replay(struct machine *machine, struct pipeline *pipeline, struct profile *profile,
                   struct profile_writer *writer, uint64_t samples, struct times *times,
                   struct error *err)
{
    AUTO(ring_reader) *reader = ring_reader_new(&machine->evlist, pipeline, err);
    struct probes probes = {0};
    AUTO(demux) *demux = demux_new(&machine->evlist, pipeline, 0, NULL, NULL, &probes, err);
    SCOPED(batch) batch = {0};
    if (!reader || !demux)
        return false;
    known_processes_add(demux_known_processes(demux), machine->pid);
    for (int64_t stored_ns = 0; machine->samples < samples;) {
        fill_rings(machine, samples);
        times->reader_ns -= clock_read_ns(CLOCK_THREAD_CPUTIME_ID);
        ring_reader_read(reader, &batch);
        times->reader_ns += clock_read_ns(CLOCK_THREAD_CPUTIME_ID);

        add_clocks(times, -1);
        ring_reader_hand_over(reader);
        batch_sort(&batch);
        if (!demux_batch(demux, &batch, err))
            return false;
        batch_clear(&batch);
        ring_reader_take_back(reader);
        if (machine->now_ns - stored_ns >= STORE_INTERVAL_NS) {
            stored_ns = machine->now_ns;
            if (!pipeline_symbolize(pipeline, SYMBOLIZE_FUNCTIONS, err) ||
                !profile_writer_append(writer, err))
                return false;
            profile->samples.rows = 0;
        }
        add_clocks(times, 1);
    }
    return pipeline_symbolize(pipeline, SYMBOLIZE_FUNCTIONS, err);
}

static bool run(struct machine *machine, char **arguments, struct error *err)
{
    AUTO(profile) *profile = profile_new(err);
    AUTO(output) *out = output_create(arguments[4], err);
    if (!profile || !out)
        return false;
    profile->arch = arch_of_host();
    profile_intern_event(profile,
                         (struct event){.name = profile_intern_string(profile, "cpu-clock"),
                                        .unit = profile_intern_string(profile, UNIT_NANOSECONDS),
                                        .scale = 1});
    const struct pipeline_options options = {.most_workers = strtoul(arguments[2], NULL, 10)};
    AUTO(pipeline) *pipeline = pipeline_new(profile, &options, err);
    AUTO(profile_writer) *writer = profile_writer_new(profile, out, err);
    if (!pipeline || !writer || !load(machine, pipeline, arguments[1], err))
        return false;
    set_up(machine, pipeline);
    struct times times = {0};
    if (!replay(machine, pipeline, profile, writer, strtoull(arguments[3], NULL, 10), &times,
                err) ||
        !profile_writer_finish(writer, err) || !output_commit(out, err))
        return false;
    printf(
        "{\"samples\": %" PRIu64 ", \"copies\": %zu, \"copy_bytes\": %zu, \"reader_ns\": %" PRId64
        ", \"wall_ns\": %" PRId64 ", \"owner_cpu_ns\": %" PRId64 ", \"all_cpu_ns\": %" PRId64 "}\n",
        machine->samples, machine->ticks.count, machine->records.size / machine->ticks.count,
        times.reader_ns, times.wall_ns, times.owner_cpu_ns, times.all_cpu_ns);
    return true;
}

int main(int count, char **arguments)
{
    struct error err = {0};
    AUTO_FREE struct machine *machine = count == 5 ? calloc(1, sizeof *machine) : NULL;
    if (!machine)
        return 2;
    bool ok = run(machine, arguments, &err);
    if (!ok)
        fprintf(stderr, "%s\n", err.message);
    buffer_fini(&machine->records);
    vector_fini(&machine->ticks);
    return !ok;
}

#include "store/row_reader.h"

#include "base/numbers.h"
#include "store/column_codec.h"

static uint32_t checked_below(struct row_reader *reader, int64_t value, uint64_t end)
{
    reader->damaged |= (uint64_t)value >= end;
    return reader->damaged ? 0 : (uint32_t)value;
}

static uint32_t u32(struct row_reader *reader, int64_t value)
{
    return checked_below(reader, value, UINT32_MAX + UINT64_C(1));
}

/* No value of an open enum is damage. One that the model has no room for stays unknown. */
static uint8_t open_enum(int64_t value, uint8_t largest)
{
    return (uint8_t)MIN((uint64_t)value, largest);
}

static uint32_t resolve(struct row_reader *reader, enum chunk_kind table, int64_t file_id)
{
    uint32_t checked = checked_below(reader, file_id, reader->ids[table].count);
    return reader->damaged ? 0 : reader->ids[table].items[checked];
}

static uint32_t resolve_not_none(struct row_reader *reader, enum chunk_kind table, int64_t file_id)
{
    reader->damaged |= !file_id;
    return resolve(reader, table, file_id);
}

/* The row that is `back` rows before the one being read. */
static uint32_t resolve_back(struct row_reader *reader, enum chunk_kind table, int64_t back)
{
    return resolve(reader, table, (int64_t)(reader->ids[table].count - (uint64_t)back));
}

/* Stacks keep the file's ids, which spares each sample a look into the largest table. */
static stack_id stack(struct row_reader *reader, uint64_t file_id)
{
    return checked_below(reader, (int64_t)file_id, reader->profile->stacks.count);
}

static string_id string(struct row_reader *reader, int64_t file_id)
{
    return resolve(reader, CHUNK_STRINGS, file_id);
}

static bool is_next(const struct row_reader *reader, enum chunk_kind table, int64_t file_id)
{
    return (uint64_t)file_id == reader->ids[table].count;
}

static void map_next_id(struct row_reader *reader, enum chunk_kind table, uint32_t id)
{
    if (!vector_push(&reader->ids[table], id))
        reader->profile->failure = PROFILE_NO_MEMORY;
}

static bool is_ok(const struct row_reader *reader)
{
    return !reader->damaged && !reader->profile->failure;
}

static void read_profile(struct row_reader *reader, const int64_t *values)
{
    reader->profile->wall_start_ns = values[0];
    reader->profile->duration_ns = values[1];
    reader->profile->has_times = values[2];
    reader->profile->arch = open_enum(values[3], UINT8_MAX);
}

static void read_property(struct row_reader *reader, const int64_t *values)
{
    struct profile *profile = reader->profile;
    if ((uint64_t)values[0] < PROPERTY_KIND_COUNT)
        profile_set_property(profile, (enum property_kind)values[0],
                             profile_text(profile, string(reader, values[1])),
                             profile_text(profile, string(reader, values[2])));
}

static bool is_power_of_ten(int64_t value)
{
    while (value > 1 && value % 10 == 0)
        value /= 10;
    return value == 1;
}

static void read_event(struct row_reader *reader, const int64_t *values)
{
    struct event event = {string(reader, values[1]),
                          string(reader, values[2]),
                          (uint64_t)values[3],
                          values[4],
                          values[5],
                          values[6]};
    reader->damaged |= !is_power_of_ten(values[3]);
    if (is_next(reader, CHUNK_EVENTS, values[0]))
        map_next_id(reader, CHUNK_EVENTS, profile_intern_event(reader->profile, event));
    uint32_t id = resolve(reader, CHUNK_EVENTS, values[0]);
    if (is_ok(reader))
        reader->profile->events.items[id] = event;
}

static void read_module(struct row_reader *reader, const int64_t *values)
{
    struct module module = {
        .path = string(reader, values[1]),
        .build_id = string(reader, values[2]),
        .problem = string(reader, values[3]),
        .kind = open_enum(values[4], UINT8_MAX),
        .arch = open_enum(values[5], UINT8_MAX),
        .flags = (uint8_t)values[6],
        .elf_minus_offset = (uint64_t)values[7],
    };
    if (is_next(reader, CHUNK_MODULES, values[0]))
        map_next_id(reader, CHUNK_MODULES, profile_intern_module(reader->profile, module));
    module_id id = resolve_not_none(reader, CHUNK_MODULES, values[0]);
    if (is_ok(reader))
        reader->profile->modules.items[id] = module;
}

static void read_function(struct row_reader *reader, const int64_t *values)
{
    struct function function = {
        .linkage_name = string(reader, values[0]),
        .full_name = string(reader, values[1]),
        .module = resolve(reader, CHUNK_MODULES, values[2]),
        .file = string(reader, values[3]),
        .line = u32(reader, values[4]),
        .variant = u32(reader, values[5]),
    };
    map_next_id(reader, CHUNK_FUNCTIONS, profile_intern_function(reader->profile, function));
}

static void read_frame(struct row_reader *reader, const int64_t *values)
{
    struct frame frame = {
        .function = resolve_not_none(reader, CHUNK_FUNCTIONS, values[0]),
        .file = string(reader, values[1]),
        .line = u32(reader, values[2]),
        .outer = values[3] ? resolve_back(reader, CHUNK_FRAMES, values[3]) : 0,
        .inlined = values[4],
    };
    map_next_id(reader, CHUNK_FRAMES, profile_intern_frame(reader->profile, frame));
}

static void read_location(struct row_reader *reader, const int64_t *values)
{
    struct location location = {
        .address = (uint64_t)values[0],
        .module = resolve(reader, CHUNK_MODULES, values[1]),
        .kind = open_enum(values[2], UINT8_MAX),
        .flags = (uint8_t)values[3],
        /* Two rows may differ only in their names, which come later. Counting down keeps these
         * apart from the variants of profile_intern_named_location(). */
        .variant = UINT32_MAX - (uint32_t)reader->ids[CHUNK_LOCATIONS].count,
    };
    map_next_id(reader, CHUNK_LOCATIONS, profile_intern_location(reader->profile, location));
}

static void read_name(struct row_reader *reader, const int64_t *values)
{
    location_id location = resolve_not_none(reader, CHUNK_LOCATIONS, values[0]);
    frame_id frame = resolve(reader, CHUNK_FRAMES, values[1]);
    if (is_ok(reader))
        reader->profile->locations.items[location].frame = frame;
}

static void read_stack(struct row_reader *reader, const int64_t *values)
{
    stack_id caller = stack(reader, reader->profile->stacks.count - (uint64_t)values[0]);
    location_id location = resolve_not_none(reader, CHUNK_LOCATIONS, values[1]);
    profile_add_stack(reader->profile, caller, location);
}

static void read_process(struct row_reader *reader, const int64_t *values)
{
    struct process process = {
        .pid = (int32_t)values[1],
        .parent_pid = (int32_t)values[2],
        .name = string(reader, values[3]),
        .command_line = string(reader, values[4]),
        .program = resolve(reader, CHUNK_MODULES, values[5]),
        .start_ns = values[6],
        .end_ns = values[7],
    };
    if (is_next(reader, CHUNK_PROCESSES, values[0]))
        map_next_id(reader, CHUNK_PROCESSES, profile_add_process(reader->profile, process));
    process_id id = resolve_not_none(reader, CHUNK_PROCESSES, values[0]);
    if (is_ok(reader))
        reader->profile->processes.items[id] = process;
}

static void read_thread(struct row_reader *reader, const int64_t *values)
{
    struct thread thread = {(int32_t)values[1],
                            resolve(reader, CHUNK_PROCESSES, values[2]),
                            string(reader, values[3]),
                            values[4],
                            values[5],
                            {(uint64_t)values[6], (uint64_t)values[7], values[8]}};
    if (is_next(reader, CHUNK_THREADS, values[0]))
        map_next_id(reader, CHUNK_THREADS, profile_add_thread(reader->profile, thread));
    thread_id id = resolve_not_none(reader, CHUNK_THREADS, values[0]);
    if (is_ok(reader))
        reader->profile->threads.items[id] = thread;
}

static void read_label(struct row_reader *reader, const int64_t *values)
{
    struct sample_label label = {
        .next = resolve_back(reader, CHUNK_LABELS, values[0]),
        .key = string(reader, values[1]),
        .kind = open_enum(values[2], UINT8_MAX),
        .text = string(reader, values[3]),
        .number = values[4],
    };
    map_next_id(reader, CHUNK_LABELS, profile_intern_label(reader->profile, label));
}

static void read_loss(struct row_reader *reader, const int64_t *values)
{
    struct loss loss = {
        .time_ns = values[0],
        .kind = open_enum(values[1], UINT8_MAX),
        .cpu = (uint16_t)values[2],
        .count = (uint64_t)values[3],
        .duration_ns = values[4],
    };
    profile_add_loss(reader->profile, loss);
}

static void read_sample(struct row_reader *reader, const int64_t *values)
{
    struct sample sample = {
        .time_ns = values[0],
        .weight = values[1],
        .stack = stack(reader, (uint64_t)values[2]),
        .thread = resolve(reader, CHUNK_THREADS, values[3]),
        .count = u32(reader, values[4]),
        .event = (event_id)resolve(reader, CHUNK_EVENTS, values[5]),
        .cpu = (uint16_t)values[6],
        .end = open_enum(values[7], LARGEST_WALK_END),
        .guessed = values[8],
        .state = open_enum(values[9], LARGEST_STATE),
        .duration_ns = values[10],
        .labels = resolve(reader, CHUNK_LABELS, values[11]),
    };
    profile_add_sample(reader->profile, &sample);
    reader->samples++;
    reader->first_start_ns = MIN(reader->first_start_ns, sample.time_ns);
    reader->last_start_ns = MAX(reader->last_start_ns, sample.time_ns);
    reader->last_end_ns =
        MAX(reader->last_end_ns, add_saturating(sample.time_ns, MAX(sample.duration_ns, 1)));
}

static void (*const ROW_READERS[CHUNK_KIND_COUNT])(struct row_reader *, const int64_t *) = {
    [CHUNK_PROFILE] = read_profile,    [CHUNK_PROPERTIES] = read_property,
    [CHUNK_EVENTS] = read_event,       [CHUNK_MODULES] = read_module,
    [CHUNK_FUNCTIONS] = read_function, [CHUNK_FRAMES] = read_frame,
    [CHUNK_LOCATIONS] = read_location, [CHUNK_NAMES] = read_name,
    [CHUNK_STACKS] = read_stack,       [CHUNK_PROCESSES] = read_process,
    [CHUNK_THREADS] = read_thread,     [CHUNK_LOSSES] = read_loss,
    [CHUNK_SAMPLES] = read_sample,     [CHUNK_LABELS] = read_label,
};

static void read_strings(struct row_reader *reader, struct cursor content)
{
    reader->expanded_bytes += cursor_left(&content);
    while (cursor_left(&content) && is_ok(reader)) {
        const char *text = cursor_string(&content);
        reader->damaged |= content.failed || !*text;
        map_next_id(reader, CHUNK_STRINGS, profile_intern_string(reader->profile, text));
    }
}

static void read_rows(struct row_reader *reader, enum chunk_kind kind, struct cursor content)
{
    enum { MOST_UNFOLDED_ROWS = 4096 };
    struct column_reader columns;
    reader->damaged |= !column_reader_init(&columns, content);
    for (size_t i = 0; i < columns.rows && is_ok(reader); i++) {
        reader->damaged |= !column_reader_next(&columns);
        ROW_READERS[kind](reader, columns.row.values);
        reader->expanded_bytes += BYTES_PER_ROW;
        bool is_due = (i + 1) % MOST_UNFOLDED_ROWS == 0 || i + 1 == columns.rows;
        if (kind == CHUNK_SAMPLES && is_due && is_ok(reader))
            folding_update(&reader->folding, reader->profile);
    }
}

void row_reader_init(struct row_reader *reader, struct profile *profile)
{
    *reader = (struct row_reader){profile, .first_start_ns = INT64_MAX, .last_start_ns = INT64_MIN,
                                  .last_end_ns = INT64_MIN};
    for (size_t table = 0; table < CHUNK_KIND_COUNT; table++)
        if (table != CHUNK_EVENTS)
            map_next_id(reader, table, 0);
}

void row_reader_fini(struct row_reader *reader)
{
    for (size_t table = 0; table < CHUNK_KIND_COUNT; table++)
        vector_fini(&reader->ids[table]);
    folding_fini(&reader->folding);
}

void row_reader_take(struct row_reader *reader, uint32_t kind, struct cursor content)
{
    if (kind == CHUNK_STRINGS)
        read_strings(reader, content);
    else if (kind < CHUNK_KIND_COUNT && ROW_READERS[kind])
        read_rows(reader, kind, content);
}

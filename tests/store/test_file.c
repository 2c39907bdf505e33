#include "base/limits.h"
#include "base/text.h"
#include "profile/pseudo_frames.h"
#include "query/stacks.h"
#include "store/cairn_file.h"
#include "store/chunk.h"
#include "store/column_codec.h"
#include "support/c/random_profile.h"
#include "support/c/unit.h"

enum { APPENDS = 3 };

/* A file that was written in steps, as a recorder writes it. */
struct recorded {
    struct buffer file;
    struct buffer spelled;
    size_t size_after[APPENDS];
};

static void recorded_fini(struct recorded *recorded)
{
    buffer_fini(&recorded->file);
    buffer_fini(&recorded->spelled);
}

static void record(struct recorded *recorded, uint64_t seed, size_t samples_each)
{
    AUTO(profile) *profile = profile_new(NULL);
    AUTO(output) *out = output_to_memory(&recorded->file, NULL);
    AUTO(profile_writer) *writer = profile_writer_new(profile, out, NULL);
    require(profile && writer);
    profile->wall_start_ns = 1700000000 * NS_PER_SECOND;
    for (size_t i = 0; i < APPENDS; i++) {
        random_profile_grow(profile, &seed, samples_each);
        spell_samples(profile, &recorded->spelled);
        require(profile_writer_append(writer, NULL));
        profile->samples.rows = 0;
        recorded->size_after[i] = recorded->file.size;
    }
    require(profile_writer_finish(writer, NULL));
    assert_int_equal(profile_writer_size(writer), recorded->file.size);
}

struct reading {
    struct profile *profile;
    struct error err;
    struct buffer spelled;
    unsigned warnings;
};

static void reading_fini(struct reading *reading)
{
    profile_free(reading->profile);
    buffer_fini(&reading->spelled);
}

static void count_warning(void *context, const char *message)
{
    assert_contains(message, "cut short");
    ((struct reading *)context)->warnings++;
}

static bool read_limited(struct reading *reading, const uint8_t *bytes, size_t size, uint64_t limit)
{
    struct monitor monitor = {.warn = count_warning, .context = reading};
    AUTO(input) *input = input_from_memory("test", bytes, size, NULL);
    reading->profile = profile_new(NULL);
    require(input && reading->profile);
    if (!profile_file_read(reading->profile, input, limit, &monitor, &reading->err))
        return false;
    require(profile_finalize(reading->profile, NULL));
    spell_samples(reading->profile, &reading->spelled);
    return true;
}

static bool read_back(struct reading *reading, const struct buffer *file)
{
    return read_limited(reading, file->bytes, file->size, DEFAULT_EXPANSION_BYTES);
}

TEST(every_sample_comes_back_as_it_was_written)
{
    for (uint64_t seed = 0; seed < 20; seed++) {
        SCOPED(recorded) recorded = {0};
        record(&recorded, seed << 32, 1 + seed * 10);
        SCOPED(reading) reading = {0};
        require(read_back(&reading, &recorded.file));
        assert_string_equal(buffer_text(&reading.spelled), buffer_text(&recorded.spelled));
        assert_int_equal(reading.warnings, 0);
    }
}

TEST(a_file_cut_at_any_byte_gives_its_whole_chunks_and_a_warning)
{
    SCOPED(recorded) recorded = {0};
    record(&recorded, 1, 3);
    for (size_t size = 0; size < recorded.file.size; size++) {
        size_t whole = 0;
        while (whole < APPENDS && recorded.size_after[whole] <= size)
            whole++;
        SCOPED(reading) reading = {0};
        bool ok = read_limited(&reading, recorded.file.bytes, size, DEFAULT_EXPANSION_BYTES);
        assert_int_equal(ok, whole > 0);
        assert_int_equal(reading.warnings, ok);
        assert_int_equal(reading.profile->samples.rows, whole * 3);
        assert_true(
            text_starts_with(buffer_text(&recorded.spelled), buffer_text(&reading.spelled)));
    }
}

TEST(a_flipped_bit_is_found_wherever_it_is)
{
    SCOPED(recorded) recorded = {0};
    record(&recorded, 2, 2);
    for (size_t place = 0; place < 8 * recorded.file.size; place++) {
        size_t byte = place / 8;
        uint8_t bit = (uint8_t)(1U << place % 8);
        recorded.file.bytes[byte] ^= bit;
        SCOPED(reading) reading = {0};
        assert_false(read_back(&reading, &recorded.file));
        assert_contains(reading.err.message, "damaged");
        recorded.file.bytes[byte] ^= bit;
    }
}

TEST(later_names_and_rows_supersede_earlier_ones)
{
    SCOPED(buffer) file = {0};
    AUTO(profile) *profile = profile_new(NULL);
    AUTO(output) *out = output_to_memory(&file, NULL);
    AUTO(profile_writer) *writer = profile_writer_new(profile, out, NULL);
    require(profile && writer);
    location_id location = profile_intern_location(profile, (struct location){.address = 16});
    profile->locations.items[location].frame = profile_plain_frame(profile, 0, "early");
    process_id process = profile_add_process(profile, (struct process){.pid = 7});
    struct sample sample = {
        .stack = profile_intern_stack(profile, 0, location),
        .thread = profile_add_thread(profile, (struct thread){.process = process}),
        .event = profile_intern_event(profile, (struct event){0}),
    };
    profile_add_sample(profile, &sample);
    profile_set_property(profile, PROPERTY_FACT, "method", "old");
    require(profile_writer_append(writer, NULL));

    profile->samples.rows = 0;
    profile->locations.items[location].frame = profile_plain_frame(profile, 0, "late");
    profile->processes.items[process].name = profile_intern_string(profile, "renamed");
    profile->events.items[0].counted = 99;
    profile_set_property(profile, PROPERTY_FACT, "method", "new");
    profile_add_loss(profile, (struct loss){5, 6, 7, 8, LOSS_THROTTLED});
    require(profile_writer_finish(writer, NULL));

    SCOPED(reading) reading = {0};
    require(read_back(&reading, &file));
    assert_contains(buffer_text(&reading.spelled), "renamed/7");
    assert_contains(buffer_text(&reading.spelled), "[late late");
    assert_int_equal(reading.profile->events.items[0].counted, 99);
    assert_string_equal(profile_property(reading.profile, PROPERTY_FACT, "method"), "new");
    const struct loss *loss = reading.profile->losses.items;
    assert_true(loss->time_ns == 5 && loss->duration_ns == 6 && loss->count == 7 &&
                loss->cpu == 8 && loss->kind == LOSS_THROTTLED);
}

/* Puts a chunk with right checksums before the end of a file. */
static void insert_chunk(struct buffer *file, uint32_t kind, const struct buffer *content)
{
    enum { END_CHUNK_BYTES = 20 };
    file->size -= END_CHUNK_BYTES;
    AUTO(output) *out = output_to_memory(file, NULL);
    SCOPED(chunk_writer) chunks = {.out = out};
    chunk_write(&chunks, kind, content);
    chunk_write(&chunks, CHUNK_END, &(struct buffer){0});
    require(output_flush(out, NULL));
}

static void insert_row(struct buffer *file, uint32_t kind, struct row row)
{
    SCOPED(column_writer) columns = {.count = MOST_COLUMNS, .codings = "------------"};
    SCOPED(buffer) content = {0};
    column_writer_add(&columns, &row);
    column_writer_take(&columns, &content);
    insert_chunk(file, kind, &content);
}

TEST(unknown_chunks_and_columns_are_passed_over)
{
    SCOPED(recorded) recorded = {0};
    record(&recorded, 3, 5);
    SCOPED(buffer) content = {0};
    buffer_put_text(&content, "from a later version");
    insert_chunk(&recorded.file, 1000, &content);
    insert_row(&recorded.file, CHUNK_LOSSES, (struct row){{1, 0, 0, 42, 0, 9, 9, 9}});

    SCOPED(reading) reading = {0};
    require(read_back(&reading, &recorded.file));
    assert_string_equal(buffer_text(&reading.spelled), buffer_text(&recorded.spelled));
    assert_int_equal(reading.profile->losses.items[0].count, 42);
}

TEST(rows_that_refer_to_nothing_are_damage_despite_their_checksums)
{
    static const struct {
        enum chunk_kind kind;
        struct row row;
    } CASES[] = {
        {CHUNK_STACKS, {{0, 1}}},        {CHUNK_STACKS, {{1, 0}}},
        {CHUNK_STACKS, {{-1, 1}}},       {CHUNK_FRAMES, {{1, 0, 0, 99999}}},
        {CHUNK_SAMPLES, {{0, 0, 9999}}}, {CHUNK_SAMPLES, {{0, 0, 0, 0, 1, 7}}},
        {CHUNK_NAMES, {{0, 1}}},         {CHUNK_THREADS, {{9999}}},
        {CHUNK_EVENTS, {{0, 1, 1, 0}}},  {CHUNK_MODULES, {{1, 99999}}},
        {CHUNK_LABELS, {{0, 1}}},        {CHUNK_SAMPLES, {{[11] = 9999}}},
    };
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        SCOPED(recorded) recorded = {0};
        record(&recorded, 4, 5);
        insert_row(&recorded.file, CASES[i].kind, CASES[i].row);
        SCOPED(reading) reading = {0};
        assert_false(read_back(&reading, &recorded.file));
        assert_contains(reading.err.message, "save the 15 samples before it");
    }
}

TEST(expansion_past_the_limit_is_refused_by_name)
{
    SCOPED(recorded) recorded = {0};
    record(&recorded, 5, 50);
    SCOPED(reading) reading = {0};
    assert_false(read_limited(&reading, recorded.file.bytes, recorded.file.size, 1000));
    assert_contains(reading.err.message, "--max-expansion");
}

TEST(a_table_longer_than_one_chunk_comes_back_whole)
{
    SCOPED(buffer) file = {0};
    AUTO(profile) *profile = profile_new(NULL);
    AUTO(output) *out = output_to_memory(&file, NULL);
    AUTO(profile_writer) *writer = profile_writer_new(profile, out, NULL);
    require(profile && writer);
    event_id event = profile_intern_event(profile, (struct event){0});
    for (int64_t i = 0; i < MOST_ROWS + 2; i++)
        profile_add_sample(profile, &(struct sample){.time_ns = i * i, .event = event});
    require(profile_writer_finish(writer, NULL));

    SCOPED(reading) reading = {0};
    require(read_back(&reading, &file));
    assert_int_equal(reading.profile->samples.rows, MOST_ROWS + 2);
    assert_memory_equal(reading.profile->samples.time_ns, profile->samples.time_ns,
                        (MOST_ROWS + 2) * sizeof(int64_t));
}

/* Under `top`, a stack of each depth from `least` to `most`, whose frame N has the address N. */
static void write_deep(struct buffer *file, enum marker top, size_t least, size_t most,
                       enum thread_state state)
{
    AUTO(profile) *profile = profile_new(NULL);
    AUTO(output) *out = output_to_memory(file, NULL);
    AUTO(profile_writer) *writer = profile_writer_new(profile, out, NULL);
    require(profile && writer);
    struct sample sample = {.event = profile_intern_event(profile, (struct event){0}),
                            .end = top ? WALK_BROKEN : WALK_COMPLETE,
                            .state = state};
    stack_id stack = 0;
    if (top) { /* as from folded stacks, below a process */
        stack = profile_intern_stack(profile, 0,
                                     profile_intern_location(profile, (struct location){0}));
        stack = profile_intern_stack(profile, stack, profile_marker(profile, top));
    }
    for (size_t depth = 1; depth <= most; depth++) {
        stack = profile_intern_stack(
            profile, stack, profile_intern_location(profile, (struct location){.address = depth}));
        sample.stack = profile_stack_leaf(profile, stack, state);
        if (depth >= least)
            profile_add_sample(profile, &sample);
    }
    require(profile_writer_finish(writer, NULL));
}

static void assert_cut_at_the_limit(enum marker top, enum thread_state state)
{
    SCOPED(buffer) file = {0};
    write_deep(&file, top, LIMIT_FRAMES, LIMIT_FRAMES + 1, state);
    SCOPED(reading) reading = {0};
    require(read_back(&reading, &file));
    const struct profile *profile = reading.profile;
    size_t waits = state != STATE_RUNNING;
    SCOPED(stack_steps) steps = {0};
    require(stack_steps_read(&steps, profile, profile->samples.stack[0]));
    assert_int_equal(profile->samples.status[0].end, top ? WALK_BROKEN : WALK_COMPLETE);
    assert_int_equal(steps.rows.count, waits + LIMIT_FRAMES + (top ? 2 : 0));

    require(stack_steps_read(&steps, profile, profile->samples.stack[1]));
    assert_int_equal(profile->samples.status[1].end, WALK_TRUNCATED);
    assert_int_equal(steps.rows.count, waits + LIMIT_FRAMES + 1);
    const struct stack_step *frames = steps.rows.items + waits;
    assert_int_equal(profile->locations.items[frames[0].location].address, LIMIT_FRAMES + 1);
    assert_int_equal(profile_marker_at(profile, frames[LIMIT_FRAMES].location), MARKER_TRUNCATED);
}

TEST(a_stack_is_whole_at_the_limit_and_truncated_past_it)
{
    assert_cut_at_the_limit(MARKER_NONE, STATE_RUNNING);
    assert_cut_at_the_limit(MARKER_BROKEN, STATE_BLOCKED);
}

TEST(cutting_many_deep_stacks_counts_as_expansion)
{
    SCOPED(buffer) file = {0};
    write_deep(&file, MARKER_NONE, 1, (size_t)2 * LIMIT_FRAMES, STATE_RUNNING);
    SCOPED(reading) reading = {0};
    assert_false(read_back(&reading, &file));
    assert_contains(reading.err.message, "--max-expansion");
}

RUN_TESTS(cmocka_unit_test(every_sample_comes_back_as_it_was_written),
          cmocka_unit_test(a_file_cut_at_any_byte_gives_its_whole_chunks_and_a_warning),
          cmocka_unit_test(a_flipped_bit_is_found_wherever_it_is),
          cmocka_unit_test(later_names_and_rows_supersede_earlier_ones),
          cmocka_unit_test(unknown_chunks_and_columns_are_passed_over),
          cmocka_unit_test(rows_that_refer_to_nothing_are_damage_despite_their_checksums),
          cmocka_unit_test(expansion_past_the_limit_is_refused_by_name),
          cmocka_unit_test(a_table_longer_than_one_chunk_comes_back_whole),
          cmocka_unit_test(a_stack_is_whole_at_the_limit_and_truncated_past_it),
          cmocka_unit_test(cutting_many_deep_stacks_counts_as_expansion));

/* Folding and summaries give the answer of the samples, whatever happens to a folder. */
#include <fcntl.h>
#include <glob.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/stat.h>

#include "engine/open.h"
#include "os/clock.h"
#include "store/cairn_file.h"
#include "store/retention.h"
#include "store/summary.h"
#include "support/c/random_profile.h"
#include "support/c/unit.h"

/* Three hours around a midnight, with nine intervals in each. */
enum { INTERVALS = 27, ROWS = 40, SEEDS = 6, STEPS = 12 };
#define LENGTH_NS (400 * NS_PER_SECOND)
#define START_NS (1740783600 * NS_PER_SECOND)

struct folder {
    char path[32];
    uint64_t seed;
};

struct path {
    char text[128];
};

static struct path path_in(const struct folder *folder, const char *name)
{
    struct path path;
    snprintf(path.text, sizeof path.text, "%s/%s", folder->path, name);
    return path;
}

static struct interval_span span_of(uint64_t number)
{
    return (struct interval_span){START_NS + (int64_t)number * LENGTH_NS, LENGTH_NS};
}

static struct path interval_path(const struct folder *folder, uint64_t number)
{
    return path_in(folder, interval_name_of(span_of(number)).text);
}

/* All intervals draw on the same few stacks. Some waits reach into the intervals around. */
static struct profile *random_interval(uint64_t *seed, struct interval_span span)
{
    AUTO(profile) *profile = profile_new(NULL);
    require(profile);
    random_profile_grow(profile, &(uint64_t){1 + random_below(seed, 2)}, 12);
    profile->wall_start_ns = span.wall_start_ns;
    profile->duration_ns = span.length_ns;
    for (size_t id = 1; id < profile->processes.count; id++)
        profile->processes.items[id].start_ns = 0;
    for (size_t kinds = profile->samples.rows; profile->samples.rows < ROWS;) {
        struct sample sample = samples_get(&profile->samples, random_below(seed, kinds));
        sample.time_ns = (int64_t)random_below(seed, LENGTH_NS);
        sample.duration_ns = sample.state ? (int64_t)random_below(seed, LENGTH_NS / 4) : 0;
        sample.time_ns -= sample.duration_ns / 2;
        sample.weight = (int64_t)random_below(seed, 1000) - 100;
        sample.count = (uint32_t)random_below(seed, 3);
        sample.thread = (thread_id)random_below(seed, profile->threads.count);
        profile_add_sample(profile, &sample);
    }
    return TAKE(profile);
}

/* In place, so that the file keeps its inode. */
static void write_interval(struct folder *folder, uint64_t number)
{
    AUTO(profile) *profile = random_interval(&folder->seed, span_of(number));
    AUTO_FD fd = open(interval_path(folder, number).text, O_WRONLY | O_CREAT | O_TRUNC, 0600);
    AUTO(output) *out = output_to_fd(fd, "interval", NULL);
    AUTO(profile_writer) *writer = out ? profile_writer_new(profile, out, NULL) : NULL;
    require(writer);
    profile_writer_mark_interval(writer);
    require(profile_writer_finish(writer, NULL));
}

/* No summary is made of a file that changed in the clock's present tick. */
static void let_files_settle(void)
{
    for (int64_t now_ns = clock_wall_ns(); clock_read_ns(CLOCK_REALTIME_COARSE) <= now_ns;)
        usleep(500);
}

static struct folder new_folder(uint64_t seed)
{
    struct folder folder = {"/tmp/cairn-summaries-XXXXXX", seed};
    require(mkdtemp(folder.path));
    for (uint64_t number = 0; number < INTERVALS; number++)
        write_interval(&folder, number);
    let_files_settle();
    return folder;
}

struct matches {
    glob_t found;
};

static void matches_fini(struct matches *matches)
{
    globfree(&matches->found);
}

static struct matches find(const struct folder *folder, const char *pattern)
{
    struct matches matches = {0};
    glob(path_in(folder, pattern).text, 0, NULL, &matches.found);
    return matches;
}

static size_t count_of(const struct folder *folder, const char *pattern)
{
    SCOPED(matches) matches = find(folder, pattern);
    return matches.found.gl_pathc;
}

static uint64_t bytes_of(const struct folder *folder, const char *pattern)
{
    SCOPED(matches) matches = find(folder, pattern);
    uint64_t bytes = 0;
    struct stat status;
    for (size_t i = 0; i < matches.found.gl_pathc; i++)
        bytes += stat(matches.found.gl_pathv[i], &status) == 0 ? (uint64_t)status.st_size : 0;
    return bytes;
}

static void remove_all(const struct folder *folder, const char *pattern)
{
    SCOPED(matches) matches = find(folder, pattern);
    for (size_t i = 0; i < matches.found.gl_pathc; i++)
        require(unlink(matches.found.gl_pathv[i]) == 0);
}

static void folder_fini(struct folder *folder)
{
    remove_all(folder, ".cairn-*");
    remove_all(folder, "*");
    rmdir(folder->path);
}

struct answer {
    struct buffer rows, warnings;
    uint64_t totals; /* a checksum of the weight and count of each key */
    size_t parts;    /* files and summaries that were read */
};

static void answer_fini(struct answer *answer)
{
    buffer_fini(&answer->rows);
    buffer_fini(&answer->warnings);
}

static void keep_warning(void *context, const char *message)
{
    buffer_printf(&((struct answer *)context)->warnings, "%s\n", message);
}

static void count_part(void *context, const char *task, uint64_t done, uint64_t total)
{
    ((struct answer *)context)->parts += task && strcmp(task, "reading") == 0 && done <= total;
}

/* Of all that the detail keeps apart. It overwrites the rest of the row. */
static uint64_t hash_of_key(struct profile *profile, size_t row, enum detail detail)
{
    struct samples *samples = &profile->samples;
    int32_t pid =
        profile->processes.items[profile->threads.items[samples->thread[row]].process].pid;
    samples->time_ns[row] = samples->weight[row] = samples->count[row] = 0;
    samples->cpu[row] = detail_has(detail, DETAIL_CPUS) ? samples->cpu[row] : 0;
    samples->thread[row] = detail_has(detail, DETAIL_THREADS) ? samples->thread[row] : 0;
    if (samples->duration_ns)
        samples->duration_ns[row] = 0;
    SCOPED(buffer) text = {0};
    spell_sample(profile, row, &text);
    buffer_printf(&text, "%d", detail_has(detail, DETAIL_PROCESSES) ? pid : 0);
    return hash_bytes(text.bytes, text.size);
}

static void add_totals(struct answer *answer, struct profile *profile, enum detail detail)
{
    answer->totals = hash_mix((uint64_t)profile->wall_start_ns, (uint64_t)profile->duration_ns);
    for (size_t row = 0; row < profile->samples.rows; row++) {
        struct sample sample = samples_get(&profile->samples, row);
        uint64_t key = hash_of_key(profile, row, detail);
        answer->totals += key * (uint64_t)sample.weight + hash_mix(key, 1) * sample.count;
    }
}

static struct answer ask(const struct folder *folder, struct open_options question)
{
    struct answer answer = {0};
    question.monitor =
        &(struct monitor){.warn = keep_warning, .progress = count_part, .context = &answer};
    AUTO(profile) *profile = engine_open(&(const char *){folder->path}, 1, &question, NULL);
    require(profile);
    spell_samples(profile, &answer.rows);
    add_totals(&answer, profile, question.detail);
    return answer;
}

/* With every sample in memory, and no task dropped before the selection. */
static uint64_t totals_of_samples(const struct folder *folder, struct open_options question)
{
    const struct open_options whole = {
        .selection = {.from = question.selection.from, .to = question.selection.to}};
    const struct selection tasks = {.processes = question.selection.processes,
                                    .threads = question.selection.threads};
    AUTO(profile) *profile = engine_open(&(const char *){folder->path}, 1, &whole, NULL);
    require(profile && profile_select(profile, &tasks, NULL, NULL));
    struct answer answer = {0};
    add_totals(&answer, profile, question.detail);
    return answer.totals;
}

struct times {
    char from[32], to[32];
};

/* Some lie at the edge of an hour, and the others anywhere. */
static int64_t random_second(uint64_t *seed)
{
    return (int64_t)(random_below(seed, 2) ? 3600 * random_below(seed, 3)
                                           : random_below(seed, 7200));
}

static struct open_options random_question(uint64_t *seed, struct times *times)
{
    static const enum detail DETAILS[] = {DETAIL_SUMS,    DETAIL_SUMS, DETAIL_PROCESSES,
                                          DETAIL_THREADS, DETAIL_CPUS, DETAIL_SAMPLES};
    static const char *const TASKS[] = {"process1", "thread[2-9]"};
    int64_t from_s = START_NS / NS_PER_SECOND + random_second(seed);
    snprintf(times->from, sizeof times->from, "@%" PRId64, from_s);
    snprintf(times->to, sizeof times->to, "@%" PRId64, from_s + 3600 + random_second(seed));
    struct open_options question = {.detail = DETAILS[random_below(seed, COUNT_OF(DETAILS))]};
    question.selection.from = random_below(seed, 3) ? NULL : times->from;
    question.selection.to = random_below(seed, 3) ? NULL : times->to;
    question.selection.processes = (struct word_list){&TASKS[0], !random_below(seed, 5)};
    question.selection.threads = (struct word_list){&TASKS[1], !random_below(seed, 5)};
    return question;
}

/* Cuts a file short, or changes one byte and then puts its time back. */
static void harm(const char *path, uint64_t *seed)
{
    struct stat status;
    AUTO_FD fd = open(path, O_RDWR);
    if (fd < 0 || fstat(fd, &status) != 0 || !status.st_size)
        return;
    off_t place = (off_t)random_below(seed, (uint64_t)status.st_size);
    uint8_t byte;
    require(pread(fd, &byte, 1, place) == 1);
    if (random_below(seed, 2))
        require(ftruncate(fd, random_below(seed, 2) ? place : status.st_size - 20) == 0);
    else
        require(pwrite(fd, &(uint8_t){byte ^ 1}, 1, place) == 1);
    require(futimens(fd, (struct timespec[]){status.st_atim, status.st_mtim}) == 0);
}

static void trim(const struct folder *folder, struct keep keep)
{
    AUTO_FD fd = open(folder->path, O_RDONLY | O_DIRECTORY);
    SCOPED(retention) retention = {keep, fd, folder->path, geteuid()};
    retention_trim(&retention, 0);
}

static void prune(const struct folder *folder, uint64_t most_bytes)
{
    trim(folder, (struct keep){.bytes = most_bytes});
}

static void change_something(struct folder *folder)
{
    uint64_t *seed = &folder->seed;
    SCOPED(matches) summaries = find(folder, ".cairn-*");
    size_t count = summaries.found.gl_pathc;
    const char *one = count ? summaries.found.gl_pathv[random_below(seed, count)] : "";
    const char *other = count ? summaries.found.gl_pathv[random_below(seed, count)] : "";
    uint64_t number = random_below(seed, INTERVALS + 2), choice = random_below(seed, 10);
    if (choice < 2)
        write_interval(folder, number);
    else if (choice < 4)
        harm(one, seed);
    else if (choice == 4)
        rename(one, other);
    else if (choice < 8)
        harm(interval_path(folder, number).text, seed);
    else if (choice == 8)
        unlink(interval_path(folder, number).text);
    else
        prune(folder, bytes_of(folder, "*") - 1);
    if (random_below(seed, 4))
        let_files_settle();
}

static void assert_same(struct answer *a, struct answer *b)
{
    assert_string_equal(buffer_text(&a->rows), buffer_text(&b->rows));
    assert_string_equal(buffer_text(&a->warnings), buffer_text(&b->warnings));
}

TEST(summaries_never_give_another_answer_than_the_samples)
{
    size_t spared_parts = 0;
    for (uint64_t seed = 1; seed <= SEEDS; seed++) {
        SCOPED(folder) folder = new_folder(seed);
        for (int step = 0; step < STEPS; step++) {
            struct times times;
            const struct open_options question = random_question(&folder.seed, &times);
            SCOPED(answer) earlier = ask(&folder, question);
            change_something(&folder);
            SCOPED(answer) with_stale = ask(&folder, question);
            remove_all(&folder, ".cairn-*");
            SCOPED(answer) without = ask(&folder, question);
            SCOPED(answer) with_fresh = ask(&folder, question);
            assert_same(&with_stale, &without);
            assert_same(&with_fresh, &without);
            assert_int_equal(without.totals, totals_of_samples(&folder, question));
            spared_parts += without.parts - with_fresh.parts;
        }
    }
    assert_true(spared_parts > SEEDS * INTERVALS);
}

TEST(a_second_reading_takes_an_hour_and_a_day_from_their_summaries)
{
    SCOPED(folder) folder = new_folder(1);
    SCOPED(answer) first = ask(&folder, (struct open_options){.detail = DETAIL_SUMS});
    SCOPED(answer) second = ask(&folder, (struct open_options){.detail = DETAIL_SUMS});
    assert_int_equal(first.parts, INTERVALS);
    assert_int_equal(second.parts, 2);
    assert_int_equal(count_of(&folder, ".cairn-sums-*_3600s"), 3);
    assert_int_equal(count_of(&folder, ".cairn-sums-*_86400s"), 1);
}

TEST(waits_that_reach_out_of_a_whole_hour_are_cut)
{
    const struct open_options question = {.selection = {.from = "3600s", .to = "7200s"},
                                          .detail = DETAIL_SUMS};
    for (uint64_t seed = 1; seed <= SEEDS; seed++) {
        SCOPED(folder) folder = new_folder(seed);
        SCOPED(answer) answer = ask(&folder, question);
        assert_int_equal(answer.totals, totals_of_samples(&folder, question));
    }
}

TEST(an_interval_that_changes_and_keeps_its_size_and_time_is_read_again)
{
    SCOPED(folder) folder = new_folder(1);
    SCOPED(answer) first = ask(&folder, (struct open_options){.detail = DETAIL_SUMS});
    struct stat status;
    AUTO_FD fd = open(interval_path(&folder, 3).text, O_RDWR);
    require(fstat(fd, &status) == 0 && pwrite(fd, "harm", 4, 40) == 4 &&
            futimens(fd, (struct timespec[]){status.st_atim, status.st_mtim}) == 0);
    let_files_settle();
    SCOPED(answer) second = ask(&folder, (struct open_options){.detail = DETAIL_SUMS});
    assert_contains(buffer_text(&second.warnings), "left out");
}

TEST(a_summary_without_its_end_is_made_again)
{
    SCOPED(folder) folder = new_folder(1);
    SCOPED(answer) first = ask(&folder, (struct open_options){.detail = DETAIL_SUMS});
    const char *name = ".cairn-sums-20250228T230000.000Z_3600s";
    uint64_t bytes = bytes_of(&folder, name);
    require(truncate(path_in(&folder, name).text, (off_t)bytes - 20) == 0);
    SCOPED(answer) second = ask(&folder, (struct open_options){.detail = DETAIL_SUMS});
    assert_int_equal(second.parts, 9 + 1);
    assert_int_equal(bytes_of(&folder, name), bytes);
}

TEST(summaries_count_towards_keep_and_never_cost_an_interval)
{
    SCOPED(folder) folder = new_folder(1);
    SCOPED(answer) answer = ask(&folder, (struct open_options){.detail = DETAIL_SUMS});
    prune(&folder, bytes_of(&folder, "*") + bytes_of(&folder, ".cairn-*"));
    assert_int_equal(count_of(&folder, ".cairn-*"), 4);
    prune(&folder, bytes_of(&folder, "*") + bytes_of(&folder, ".cairn-*") - 1);
    assert_int_equal(count_of(&folder, ".cairn-*20250228*"), 0);
    assert_int_equal(count_of(&folder, ".cairn-*"), 3);
    prune(&folder, bytes_of(&folder, "*"));
    assert_int_equal(count_of(&folder, ".cairn-*"), 0);
    assert_int_equal(count_of(&folder, "*"), INTERVALS);
}

/* Holes make the intervals large. */
TEST(a_full_folder_keeps_the_same_intervals_with_summaries_and_has_room_for_them)
{
    for (int has_summaries = 0; has_summaries < 2; has_summaries++) {
        SCOPED(folder) folder = new_folder(1);
        SCOPED(answer) answer = ask(
            &folder, (struct open_options){.detail = has_summaries ? DETAIL_SUMS : DETAIL_SAMPLES});
        for (uint64_t number = 0; number < INTERVALS; number++)
            require(truncate(interval_path(&folder, number).text, 4 * MIB) == 0);
        prune(&folder, 64 * MIB);
        assert_int_equal(bytes_of(&folder, "*"), 60 * MIB);
        assert_int_equal(count_of(&folder, ".cairn-*"), has_summaries);
    }
}

TEST(a_summary_that_is_too_large_is_written_only_once)
{
    SCOPED(folder) folder = new_folder(1);
    AUTO(profile) *profile = profile_new(NULL);
    require(profile);
    random_profile_grow(profile, &folder.seed, 1000);
    const struct interval_span hour = {START_NS, 3600 * NS_PER_SECOND};
    const struct interval_name name = summary_name_of(hour, DETAIL_SUMS);
    for (int query = 0; query < 2; query++) {
        SCOPED(summary_slot) slot;
        summary_slot_init(&slot, folder.path, hour, DETAIL_SUMS, GIB);
        summary_slot_add(&slot, span_of(0));
        SCOPED(summary) loaded = {0};
        assert_false(summary_load(&loaded, &slot));
        summary_save(&(struct summary){profile}, &slot);
        assert_int_equal(bytes_of(&folder, name.text), 32);
        if (!query)
            require(link(path_in(&folder, name.text).text, path_in(&folder, "first").text) == 0);
    }
    struct stat status;
    require(stat(path_in(&folder, name.text).text, &status) == 0);
    assert_int_equal(status.st_nlink, 2);
}

TEST(a_summary_ages_with_the_first_of_its_intervals)
{
    SCOPED(folder) folder = new_folder(1);
    SCOPED(answer) answer = ask(&folder, (struct open_options){.detail = DETAIL_SUMS});
    int64_t middle_of_eleventh_ns = span_of(10).wall_start_ns + LENGTH_NS / 2;
    trim(&folder, (struct keep){.age_ns = clock_wall_ns() - middle_of_eleventh_ns});
    assert_int_equal(count_of(&folder, "*"), INTERVALS - 10);
    assert_int_equal(count_of(&folder, ".cairn-*"), 1);
    assert_int_equal(count_of(&folder, ".cairn-*20250301T01*"), 1);
}

RUN_TESTS(
    cmocka_unit_test(summaries_never_give_another_answer_than_the_samples),
    cmocka_unit_test(a_second_reading_takes_an_hour_and_a_day_from_their_summaries),
    cmocka_unit_test(waits_that_reach_out_of_a_whole_hour_are_cut),
    cmocka_unit_test(an_interval_that_changes_and_keeps_its_size_and_time_is_read_again),
    cmocka_unit_test(a_summary_without_its_end_is_made_again),
    cmocka_unit_test(summaries_count_towards_keep_and_never_cost_an_interval),
    cmocka_unit_test(a_full_folder_keeps_the_same_intervals_with_summaries_and_has_room_for_them),
    cmocka_unit_test(a_summary_that_is_too_large_is_written_only_once),
    cmocka_unit_test(a_summary_ages_with_the_first_of_its_intervals));

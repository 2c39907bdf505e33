/* A folder of a continuous recording, where a .cairn file is an interval or is in a summary. */
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>

#include "format/load.h"
#include "fuzz/targets.h"
#include "store/summary.h"
#include "support/c/unit.h"

enum { INTERVALS_OF_A_SUMMARY = 8, SUMMARY_HEADER_BYTES = 32 };

static const struct interval_span HOUR = {480000LL * 3600 * NS_PER_SECOND, 3600 * NS_PER_SECOND};

static struct interval_span nth_interval(int number)
{
    return (struct interval_span){HOUR.wall_start_ns + number * NS_PER_SECOND, NS_PER_SECOND};
}

static void put_intervals(const char *folder, int count, struct cursor file)
{
    mkdir(folder, 0700);
    for (int i = 0; i < count; i++) {
        char path[128];
        snprintf(path, sizeof path, "%s/%s", folder, interval_name_of(nth_interval(i)).text);
        fuzz_put_file(path, file);
    }
}

/* Intervals that have only just been written have no summary. */
static void await_slot(struct summary_slot *slot, const char *folder, enum detail detail)
{
    if (access(folder, F_OK) != 0)
        put_intervals(folder, INTERVALS_OF_A_SUMMARY, cursor_over("", 0));
    for (;; usleep(1000)) {
        summary_slot_init(slot, folder, HOUR, detail, MIB);
        for (int i = 0; i < INTERVALS_OF_A_SUMMARY; i++)
            summary_slot_add(slot, nth_interval(i));
        if (slot->is_usable)
            return;
        summary_slot_fini(slot);
    }
}

/* The header's seal would stop any change, so Cairn writes it, for an extent from the file's end.
 */
static void put_summary(const char *folder, enum detail detail, struct cursor file)
{
    SCOPED(summary_slot) slot;
    await_slot(&slot, folder, detail);
    slot.interval_bytes = UINT64_MAX;
    struct cursor end = file;
    cursor_skip(&end, cursor_left(&end) - 2 * sizeof(int64_t));
    SCOPED(summary) summary = {profile_new(NULL), {true}};
    summary.extent.from_ns = (int64_t)cursor_u64(&end);
    summary.extent.to_ns = (int64_t)cursor_u64(&end);
    summary_save(&summary, &slot);
    AUTO_FD fd = openat(slot.folder_fd, slot.name.text, O_WRONLY | O_CLOEXEC);
    require(fd >= 0 && ftruncate(fd, SUMMARY_HEADER_BYTES) == 0 &&
            pwrite(fd, file.next, cursor_left(&file), SUMMARY_HEADER_BYTES) >= 0);
}

void fuzz_intervals(struct cursor file)
{
    static const enum detail DETAILS[] = {DETAIL_SUMS,     DETAIL_THREADS, DETAIL_WEIGHTS,
                                          DETAIL_TIMELINE, DETAIL_SLICES,  DETAIL_SAMPLES};
    size_t choice = hash_bytes(file.next, cursor_left(&file));
    struct read_options options = {.detail = DETAILS[choice % COUNT_OF(DETAILS)],
                                   .range = &(struct wall_range){0},
                                   .expansion_limit = MIB};
    choice /= COUNT_OF(DETAILS);
    const char *folder = "intervals";
    if (summaries_serve(options.detail) && choice % 2) {
        put_summary(folder = "summed", options.detail, file);
    } else {
        put_intervals(folder, 2, file);
        options.from = choice % 3 ? NULL : "1ms";
    }
    struct error err = {0};
    AUTO(profile) *profile = profile_load(&folder, 1, &options, &err);
    require(profile || err.message[0]);
    if (profile)
        fuzz_prepare_profile(profile, choice);
}

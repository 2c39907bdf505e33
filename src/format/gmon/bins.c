#include "format/gmon/bins.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>

#include "base/text.h"

/* gprof adds counts up in an int. */
#define MOST_COUNTS (INT32_MAX - 1)

/* For samples of unequal weight: finer than the 0.01 s and the 0.01% that gprof prints. */
enum { COARSEST_RATE = 1000, FEWEST_COUNTS = 100000 };

enum { RADIX = UINT8_MAX + 1, MOST_FOR_QSORT = 32 };

/* Until the unit is chosen, a bin's `count` holds its weight. */
struct weighing {
    long double total;
    double lightest, heaviest; /* of one sample */
};

void gmon_bins_fini(struct gmon_bins *bins)
{
    vector_fini(&bins->rows);
}

/* gprof gives a bin to the function that starts in it, even at its second byte. And the end of the
 * last bin of the address space cannot be written. Samples in those move one bin down. */
static uint64_t bin_address(const struct gmon_module *chosen, uint64_t address)
{
    uint64_t bin = address - address % GMON_SMALLEST_BIN;
    uint64_t last_bin = (UINT64_MAX >> (64 - 8 * chosen->address_size)) - 1;
    const struct symbol *next = chosen->symbols ? symbols_at(chosen->symbols, address + 1) : NULL;
    bool is_taken = bin && bin == address && next && next->address == address + 1;
    return is_taken || bin == last_bin ? bin - GMON_SMALLEST_BIN : bin;
}

static bool gather(struct gmon_bins *bins, struct weighing *weighing,
                   const struct gmon_module *chosen, const struct groups *groups)
{
    if (!vector_reserve(&bins->rows, groups->rows.count))
        return false;
    for (size_t i = 0; i < groups->rows.count; i++) {
        const struct group *group = &groups->rows.items[i];
        uint64_t address;
        int64_t weight = chosen->options->count ? (int64_t)group->cost.count : group->cost.weight;
        if (!weight || !gmon_module_address(chosen, group->key.stack, &address))
            continue;
        bins->rows.items[bins->rows.count++] =
            (struct gmon_bin){bin_address(chosen, address), weight};
        bins->samples += group->cost.count;
        weighing->total += weight;
        double each = (double)weight / (double)MAX(group->cost.count, 1);
        weighing->lightest = MIN(weighing->lightest, each);
        weighing->heaviest = MAX(weighing->heaviest, each);
    }
    return true;
}

/* A count is a sample if all weigh alike and a whole number of them makes a second. */
static double time_rate(const struct weighing *weighing, double second)
{
    double rate = round(second / weighing->heaviest);
    if (fabs(rate * weighing->lightest / second - 1) < 1e-6 &&
        fabs(rate * weighing->heaviest / second - 1) < 1e-6)
        return rate;
    for (rate = COARSEST_RATE; weighing->total / second * rate < FEWEST_COUNTS && rate < 1e9;)
        rate *= 10;
    return rate;
}

/* Gives the weight of one count. */
static long double choose_unit(struct gmon_bins *bins, const struct weighing *weighing,
                               const struct gmon_module *chosen)
{
    static const char *const PREFIXES[] = {"", "k", "M", "G", "T", "P", "E", "Z"};
    const struct profile *profile = chosen->profile;
    const struct event *event = profile_shown_event(profile);
    const char *unit = profile_text(profile, event->unit);
    bool counts = chosen->options->count, is_time = !counts && text_equal(unit, UNIT_NANOSECONDS);
    long double unit_weight = counts ? 1 : (long double)event->scale * (is_time ? 1e9 : 1);
    double rate = MIN(is_time ? time_rate(weighing, unit_weight) : unit_weight, 1e9);

    size_t prefix = 0;
    while (weighing->total / unit_weight * rate > MOST_COUNTS) {
        prefix += rate == 1;
        unit_weight *= rate == 1 ? 1000 : 1;
        rate = ceil(rate / 10);
    }
    const char *name = counts                         ? "samples"
                       : is_time                      ? GMON_SECONDS
                       : text_equal(unit, UNIT_COUNT) ? profile_text(profile, event->name)
                                                      : unit;
    snprintf(bins->unit, sizeof bins->unit, "%s%s", PREFIXES[prefix], *name ? name : "samples");
    for (char *letter = bins->unit; *letter; letter++)
        *letter = *letter < ' ' || *letter > '~' ? '?' : *letter;
    bins->rate = (uint32_t)rate;
    return unit_weight / rate;
}

static int compare_addresses(const void *a, const void *b)
{
    const struct gmon_bin *first = a, *second = b;
    return COMPARE(first->address, second->address);
}

static uint8_t digit_of(struct gmon_bin bin, unsigned shift)
{
    return (uint8_t)(bin.address >> shift);
}

/* Orders by one byte of the address, and gives where each value's bins end. */
static void distribute(struct gmon_bin *rows, size_t count, unsigned shift, size_t ends[RADIX])
{
    size_t next[RADIX];
    for (size_t i = 0; i < count; i++)
        ends[digit_of(rows[i], shift)]++;
    for (size_t digit = 0, start = 0; digit < RADIX; start = ends[digit++]) {
        next[digit] = start;
        ends[digit] += start;
    }
    for (size_t digit = 0; digit < RADIX; digit++) {
        for (size_t i = next[digit]; i < ends[digit]; i = next[digit]) {
            struct gmon_bin bin = rows[i];
            size_t place = next[digit_of(bin, shift)]++;
            rows[i] = rows[place];
            rows[place] = bin;
        }
    }
}

/* In place, where qsort() would take as much memory again. It recurses once an address's byte. */
static void sort_by_address(struct gmon_bin *rows, size_t count)
{
    if (count <= MOST_FOR_QSORT) {
        array_sort(rows, count, sizeof *rows, compare_addresses);
        return;
    }
    uint64_t differing = 0;
    for (size_t i = 1; i < count; i++)
        differing |= rows[i].address ^ rows[0].address;
    if (!differing)
        return;
    size_t ends[RADIX] = {0};
    distribute(rows, count, 63 - __builtin_clzll(differing | UINT8_MAX) - 7, ends);
    for (size_t digit = 0, start = 0; digit < RADIX; start = ends[digit++])
        sort_by_address(rows + start, ends[digit] - start);
}

/* Rounds the running total, so that no run of bins, and so no function, is off by a whole count. */
static void weights_to_counts(struct gmon_bins *bins, long double count_weight)
{
    long double weight = 0;
    int64_t counted = 0;
    size_t kept = 0;
    struct gmon_bin *rows = bins->rows.items;
    for (size_t i = 0; i < bins->rows.count; i++) {
        weight += rows[i].count;
        int64_t count = llroundl(weight / count_weight) - counted;
        counted += count;
        if (kept && rows[kept - 1].address == rows[i].address)
            rows[kept - 1].count += count;
        else if (count)
            rows[kept++] = (struct gmon_bin){rows[i].address, count};
    }
    bins->rows.count = kept;
}

static bool fail_no_samples(const struct gmon_module *chosen, struct error *err)
{
    const char *name = profile_module_name(chosen->profile, chosen->id);
    const struct write_options *options = chosen->options;
    if (options->has_range)
        return fail(err,
                    "no samples in %s from 0x%" PRIx64 " to 0x%" PRIx64 ", so nothing is written; "
                    "widen --range",
                    name, options->range_start, options->range_end);
    return fail(err, "no samples in %s, so nothing is written; choose another with --module", name);
}

bool gmon_bins_init(struct gmon_bins *bins, const struct gmon_module *chosen,
                    const struct groups *groups, struct error *err)
{
    struct weighing weighing = {.lightest = INFINITY};
    if (!gather(bins, &weighing, chosen, groups))
        return fail_memory(err);
    if (weighing.lightest < 0)
        return fail(err, "the profile has negative weights, which gmon.out cannot hold; add "
                         "--count, or choose another format");
    sort_by_address(bins->rows.items, bins->rows.count);
    if (bins->rows.count)
        weights_to_counts(bins, choose_unit(bins, &weighing, chosen));
    return bins->rows.count || fail_no_samples(chosen, err);
}

/* Histograms are streamed from the bins that are not empty, so memory follows those alone. */
#include "base/quantity.h"
#include "format/gmon/bins.h"
#include "format/gmon/gmon_module.h"
#include "query/tally.h"

/* A gap wider than this parts two regions, unless the file would then pass ROOM_FOR_GAPS. */
#define WIDEST_GAP (64 * KIB)
#define ROOM_FOR_GAPS (64 * MIB)
/* About a record's head: parting regions at narrower gaps would save nothing. */
#define NARROWEST_GAP 32
/* What may be spent on repeating a whole region, before its fullest bins are set apart. */
#define ROOM_FOR_REPEATS MIB

enum { FLUSH_BYTES = 64 * 1024 };

struct writer {
    struct output *out;
    const struct gmon_bins *bins;
    unsigned address_size;
    struct buffer pending; /* in the module's byte order */
};

/* Bins from `first` up to, not including, `end`. */
struct region {
    const struct gmon_bin *first, *end;
};

static void flush(struct writer *writer, size_t least)
{
    if (writer->pending.size < least && !writer->pending.failed)
        return;
    output_buffer(writer->out, &writer->pending);
    buffer_clear(&writer->pending);
}

static uint64_t region_bytes(struct region region)
{
    return region.end[-1].address - region.first->address + GMON_SMALLEST_BIN;
}

/* gprof adds up records of the same range: each holds what the last `earlier` ones could not. */
static void put_histogram(struct writer *writer, struct region region, int64_t earlier)
{
    struct buffer *to = &writer->pending;
    uint64_t next = region.first->address;
    buffer_put_byte(to, GMON_HISTOGRAM);
    buffer_put_uint(to, next, writer->address_size);
    buffer_put_uint(to, next + region_bytes(region), writer->address_size);
    buffer_put_uint(to, region_bytes(region) / GMON_SMALLEST_BIN, sizeof(uint32_t));
    buffer_put_uint(to, writer->bins->rate, sizeof(uint32_t));
    buffer_put(to, writer->bins->unit, GMON_UNIT_BYTES);
    buffer_put_byte(to, writer->bins->unit[0]);
    for (const struct gmon_bin *bin = region.first; bin < region.end; bin++) {
        int64_t left = MAX(bin->count - earlier * UINT16_MAX, 0);
        buffer_put_zeros(to, (bin->address - next) / GMON_SMALLEST_BIN * sizeof(uint16_t));
        buffer_put_uint(to, MIN(left, UINT16_MAX), sizeof(uint16_t));
        next = bin->address + GMON_SMALLEST_BIN;
        flush(writer, FLUSH_BYTES);
    }
}

static int64_t records_needed(struct region region)
{
    int64_t fullest = 0;
    for (const struct gmon_bin *bin = region.first; bin < region.end; bin++)
        fullest = MAX(fullest, bin->count);
    return (fullest + UINT16_MAX - 1) / UINT16_MAX;
}

static void put_repeated(struct writer *writer, struct region region)
{
    for (int64_t i = 0, needed = records_needed(region); i < needed; i++)
        put_histogram(writer, region, i);
}

static void put_region(struct writer *writer, struct region region)
{
    if ((records_needed(region) - 1) * region_bytes(region) <= ROOM_FOR_REPEATS) {
        put_repeated(writer, region);
        return;
    }
    for (const struct gmon_bin *bin = region.first; bin < region.end; bin++) {
        if (bin->count > UINT16_MAX) {
            put_repeated(writer, (struct region){region.first, bin});
            put_repeated(writer, (struct region){bin, bin + 1});
            region.first = bin + 1;
        }
    }
    put_repeated(writer, region);
}

static uint64_t gap_before(const struct gmon_bin *bin)
{
    return bin->address - bin[-1].address - GMON_SMALLEST_BIN;
}

static uint64_t bytes_in_gaps(const struct gmon_bins *bins, uint64_t widest)
{
    uint64_t bytes = 0;
    for (size_t i = 1; i < bins->rows.count; i++) {
        uint64_t gap = gap_before(&bins->rows.items[i]);
        bytes += gap <= widest ? gap : 0;
    }
    return bytes;
}

static void put_histograms(struct writer *writer)
{
    uint64_t widest = WIDEST_GAP;
    while (widest > NARROWEST_GAP && bytes_in_gaps(writer->bins, widest) > ROOM_FOR_GAPS)
        widest /= 2;
    const struct gmon_bin *first = writer->bins->rows.items,
                          *end = first + writer->bins->rows.count;
    for (const struct gmon_bin *bin = first + 1; bin <= end; bin++) {
        if (bin == end || gap_before(bin) > widest || bin->address - first->address >= 2 * GIB) {
            put_region(writer, (struct region){first, bin});
            first = bin;
        }
    }
}

/* One address for all of a function, where that is known, makes for fewer arcs. */
static uint64_t entry_of(const struct symbols *symbols, uint64_t address)
{
    const struct symbol *function = symbols ? symbols_at(symbols, address) : NULL;
    return function ? function->address : address;
}

static void charge_arcs(struct tally *arcs, const struct gmon_module *chosen, stack_id stack)
{
    const struct stack_node *nodes = chosen->profile->stacks.items;
    uint64_t caller, callee;
    if (!nodes[stack].caller || !gmon_module_address(chosen, stack, &callee))
        return;
    while ((stack = nodes[stack].caller)) {
        if (!gmon_module_address(chosen, stack, &caller))
            continue;
        struct tally_row like = {{caller, entry_of(chosen->symbols, callee)}};
        tally_charge(arcs, tally_intern(arcs, like), false);
        callee = caller;
    }
}

/* The arcs of the samples in the histogram. A row's key is an address in the caller and one in the
 * callee. A call that comes back through other modules, as through qsort(), is an arc from the
 * module's nearest frame. `arcs` starts as all zeros. */
static bool tally_arcs(struct tally *arcs, const struct gmon_module *chosen,
                       const struct groups *groups, struct error *err)
{
    for (size_t i = 0; i < groups->rows.count; i++) {
        tally_begin_group(arcs, groups->rows.items[i].cost);
        charge_arcs(arcs, chosen, groups->rows.items[i].key.stack);
    }
    return !arcs->failed || fail_memory(err);
}

/* gprof adds up arcs too. */
static void put_arc(struct writer *writer, const struct tally_row *arc)
{
    for (uint64_t left = arc->total.count; left; left -= MIN(left, UINT32_MAX)) {
        buffer_put_byte(&writer->pending, GMON_ARC);
        buffer_put_uint(&writer->pending, arc->key.high, writer->address_size);
        buffer_put_uint(&writer->pending, arc->key.low, writer->address_size);
        buffer_put_uint(&writer->pending, MIN(left, UINT32_MAX), sizeof(uint32_t));
        flush(writer, FLUSH_BYTES);
    }
}

static void put_file(struct output *out, const struct gmon_module *chosen,
                     const struct gmon_bins *bins, const struct tally *arcs)
{
    struct writer writer = {out, bins, chosen->address_size, {.big_endian = chosen->big_endian}};
    buffer_put_text(&writer.pending, GMON_MAGIC);
    buffer_put_uint(&writer.pending, GMON_VERSION, sizeof(uint32_t));
    buffer_put_zeros(&writer.pending, GMON_SPARE_BYTES);
    put_histograms(&writer);
    for (size_t i = 0; i < arcs->rows.count; i++)
        put_arc(&writer, &arcs->rows.items[i]);
    flush(&writer, 0);
    buffer_fini(&writer.pending);
}

/* gprof takes a function to end at the next symbol, and gives no time to one that has none. */
static void warn_of_last_function(const struct gmon_module *chosen, const struct gmon_bins *bins)
{
    static const char *const END_MARKS[] = {"_etext", "etext", "__etext"};
    const struct symbols *symbols = chosen->symbols;
    uint64_t highest = bins->rows.items[bins->rows.count - 1].address;
    const struct symbol *last = symbols ? symbols_at(symbols, highest) : NULL;
    if (!last || last->address != symbols->rows.items[symbols->rows.count - 1].address)
        return;
    struct binary_range mark;
    for (size_t i = 0; i < COUNT_OF(END_MARKS); i++)
        if (binary_symbol_value(chosen->binary, END_MARKS[i], &mark) && mark.address > highest)
            return;
    if (!binary_check(chosen->binary, NULL))
        return;
    monitor_warn(chosen->options->monitor,
                 "gprof will leave out %s unless a symbol follows it; end its section with "
                 "one in the linker script, such as '_etext = .;'",
                 symbol_name(symbols, last));
}

bool gmon_write(const struct profile *profile, struct output *out,
                const struct write_options *options, struct error *err)
{
    SCOPED(groups) groups = {BY_PROCESS | BY_STACK};
    if (!groups_add(&groups, profile, err))
        return false;
    if (!groups.rows.count)
        return fail(err, "no samples, so nothing is written; record longer, or select less");

    SCOPED(gmon_module) chosen = {0};
    SCOPED(gmon_bins) bins = {0};
    SCOPED(tally) arcs = {0};
    if (!gmon_module_init(&chosen, profile, &groups, options, err) ||
        !gmon_bins_init(&bins, &chosen, &groups, err) || !tally_arcs(&arcs, &chosen, &groups, err))
        return false;
    if (bins.samples < groups.whole.count && !options->has_range)
        monitor_warn(options->monitor,
                     "gmon.out holds one module, %s, which has %s of the samples; --module "
                     "chooses another",
                     profile_module_name(profile, chosen.id),
                     quantity_share(bins.samples, groups.whole.count).text);
    warn_of_last_function(&chosen, &bins);
    put_file(out, &chosen, &bins, &arcs);
    return true;
}

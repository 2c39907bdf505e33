#include "perf_event/attr.h"

#include <inttypes.h>

#include "base/numbers.h"

enum { PRECISE_SHIFT = 15 };

/* A big-endian compiler hands out bit-fields from the top of the word. */
static void read_flags(struct perf_layout *layout, uint64_t word)
{
    for (unsigned bit = 0; bit < 32; bit++)
        layout->flags |= (uint32_t)(word >> (layout->big_endian ? 63 - bit : bit) & 1) << bit;
    layout->precise = word >> (layout->big_endian ? 62 - PRECISE_SHIFT : PRECISE_SHIFT) & 3;
}

/* Gives each of `fields` that records have a word, from `offset` on. Returns where they end. */
static uint8_t place_fields(struct perf_places *places, uint64_t sample_type,
                            const uint32_t *fields, uint8_t offset)
{
    for (; *fields; fields++) {
        uint64_t field = sample_type & *fields;
        if (field == PERF_SAMPLE_TIME)
            places->time = offset;
        else if (field == PERF_SAMPLE_CPU)
            places->cpu = offset;
        else if (field & (PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_ID) && !places->id)
            places->id = offset;
        offset += field ? sizeof(uint64_t) : 0;
    }
    return offset;
}

static void find_places(struct perf_layout *layout)
{
    static const uint32_t SAMPLE[] = {PERF_SAMPLE_IDENTIFIER, PERF_SAMPLE_IP,   PERF_SAMPLE_TID,
                                      PERF_SAMPLE_TIME,       PERF_SAMPLE_ADDR, PERF_SAMPLE_ID,
                                      PERF_SAMPLE_STREAM_ID,  PERF_SAMPLE_CPU,  0};
    static const uint32_t TRAILER_BACKWARDS[] = {PERF_SAMPLE_IDENTIFIER,
                                                 PERF_SAMPLE_CPU,
                                                 PERF_SAMPLE_STREAM_ID,
                                                 PERF_SAMPLE_ID,
                                                 PERF_SAMPLE_TIME,
                                                 PERF_SAMPLE_TID,
                                                 0};
    const uint8_t word = sizeof(uint64_t);
    place_fields(&layout->in_sample, layout->sample_type, SAMPLE, sizeof(struct perf_event_header));
    if (layout->flags & PERF_SAMPLE_ID_ALL)
        layout->trailer_size =
            place_fields(&layout->in_trailer, layout->sample_type, TRAILER_BACKWARDS, word) - word;
}

struct perf_layout perf_layout_read(struct cursor attr)
{
    struct perf_layout layout = {.big_endian = attr.big_endian};
    layout.type = cursor_u32(&attr);
    cursor_u32(&attr); /* size */
    layout.config = cursor_u64(&attr);
    layout.period = cursor_u64(&attr);
    layout.sample_type = cursor_u64(&attr);
    layout.read_format = cursor_u64(&attr);
    read_flags(&layout, cursor_u64(&attr));
    cursor_u32(&attr); /* wakeup_events */
    layout.breakpoint_type = cursor_u32(&attr);
    layout.breakpoint_address = cursor_u64(&attr);
    cursor_u64(&attr); /* bp_len */
    layout.branch_sample_type = cursor_u64(&attr);
    layout.user_regs_mask = cursor_u64(&attr);
    cursor_seek(&attr, offsetof(struct perf_event_attr, sample_max_stack));
    uint16_t longest_callchain = cursor_u16(&attr);
    layout.longest_callchain = longest_callchain ? longest_callchain : PERF_MAX_STACK_DEPTH;
    find_places(&layout);
    return layout;
}

struct perf_layout perf_layout_of(const struct perf_event_attr *attr)
{
    struct cursor in = cursor_over(attr, sizeof *attr);
    in.big_endian = BYTE_ORDER == BIG_ENDIAN;
    return perf_layout_read(in);
}

#define NAME_AT(names, index, otherwise) ((index) < COUNT_OF(names) ? (names)[index] : (otherwise))

static void put_cache_name(struct buffer *name, uint64_t config)
{
    static const char *const CACHES[] = {"L1-dcache", "L1-icache", "LLC", "dTLB",
                                         "iTLB",      "branch",    "node"};
    static const char *const ACCESSES[] = {"loads", "stores", "prefetches"};
    static const char *const MISSES[] = {"load-misses", "store-misses", "prefetch-misses"};
    uint8_t cache = config, operation = config >> 8, missed = config >> 16;
    buffer_printf(name, "%s-%s", NAME_AT(CACHES, cache, "unknown-cache"),
                  missed ? NAME_AT(MISSES, operation, "misses")
                         : NAME_AT(ACCESSES, operation, "accesses"));
}

static void put_plain_name(struct buffer *name, const struct perf_layout *layout)
{
    static const char *const HARDWARE[] = {"cycles",
                                           "instructions",
                                           "cache-references",
                                           "cache-misses",
                                           "branches",
                                           "branch-misses",
                                           "bus-cycles",
                                           "stalled-cycles-frontend",
                                           "stalled-cycles-backend",
                                           "ref-cycles"};
    static const char *const SOFTWARE[] = {
        "cpu-clock",        "task-clock",   "page-faults",  "context-switches",
        "cpu-migrations",   "minor-faults", "major-faults", "alignment-faults",
        "emulation-faults", "dummy",        "bpf-output",   "cgroup-switches"};
    uint32_t generic = (uint32_t)layout->config; /* the upper half picks a hybrid CPU's PMU */
    uint32_t access = layout->breakpoint_type;
    if (layout->type == PERF_TYPE_HARDWARE && generic < COUNT_OF(HARDWARE))
        buffer_put_text(name, HARDWARE[generic]);
    else if (layout->type == PERF_TYPE_SOFTWARE && layout->config < COUNT_OF(SOFTWARE))
        buffer_put_text(name, SOFTWARE[layout->config]);
    else if (layout->type == PERF_TYPE_HW_CACHE)
        put_cache_name(name, layout->config);
    else if (layout->type == PERF_TYPE_BREAKPOINT)
        buffer_printf(name, "mem:0x%" PRIx64 ":%s%s%s", layout->breakpoint_address,
                      access & 1 ? "r" : "", access & 2 ? "w" : "", access & 4 ? "x" : "");
    else if (layout->type == PERF_TYPE_RAW)
        buffer_printf(name, "raw 0x%" PRIx64, layout->config);
    else if (layout->type == PERF_TYPE_TRACEPOINT)
        buffer_printf(name, "tracepoint %" PRIu64, layout->config);
    else
        buffer_printf(name, "%" PRIu32 "/config=0x%" PRIx64 "/", layout->type, layout->config);
}

/* Letters for what is counted, where that is not everything. */
static void put_modifiers(struct buffer *name, const struct perf_layout *layout)
{
    uint32_t flags = layout->flags;
    bool narrowed = flags & (PERF_EXCLUDE_KERNEL | PERF_EXCLUDE_USER | PERF_EXCLUDE_HV);
    bool unusual_guests = !(flags & PERF_EXCLUDE_GUEST) != (narrowed || layout->precise);
    bool tell_guests = flags & PERF_EXCLUDE_HOST || unusual_guests;
    if (!narrowed && !layout->precise && !tell_guests)
        return;
    buffer_put_byte(name, ':');
    if (narrowed)
        buffer_printf(name, "%s%s%s", flags & PERF_EXCLUDE_KERNEL ? "" : "k",
                      flags & PERF_EXCLUDE_USER ? "" : "u", flags & PERF_EXCLUDE_HV ? "" : "h");
    buffer_put(name, "ppp", layout->precise);
    if (tell_guests)
        buffer_printf(name, "%s%s", flags & PERF_EXCLUDE_HOST ? "" : "H",
                      flags & PERF_EXCLUDE_GUEST ? "" : "G");
}

void perf_layout_name(const struct perf_layout *layout, struct buffer *name)
{
    put_plain_name(name, layout);
    if (layout->type != PERF_TYPE_TRACEPOINT)
        put_modifiers(name, layout);
}

bool perf_layout_is_clock(const struct perf_layout *layout)
{
    return layout->type == PERF_TYPE_SOFTWARE && (layout->config == PERF_COUNT_SW_CPU_CLOCK ||
                                                  layout->config == PERF_COUNT_SW_TASK_CLOCK);
}

int64_t perf_layout_period(const struct perf_layout *layout)
{
    if (!(layout->flags & PERF_BY_FREQUENCY))
        return (int64_t)MIN(layout->period, INT64_MAX);
    return perf_layout_is_clock(layout) && layout->period
               ? (int64_t)(NS_PER_SECOND / layout->period)
               : 0;
}

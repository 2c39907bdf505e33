#include "format/html/page_columns.h"

#include <libdeflate.h>
#include <string.h>

#include "base/numbers.h"
#include "query/standard_library.h"

enum { GZIP_LEVEL = 6 };

struct packer {
    struct json *json;
    double *values; /* of the column at hand */
    struct buffer bytes;
};

static void packer_fini(struct packer *packer)
{
    free(packer->values);
    buffer_fini(&packer->bytes);
}

/* The bytes of the narrowest type that holds them all: 8 is a double, and the rest are unsigned. */
static unsigned width_of(const double *values, size_t count)
{
    double most = 0;
    for (size_t i = 0; i < count; i++) {
        if (values[i] < 0)
            return 8;
        most = MAX(most, values[i]);
    }
    return most <= UINT8_MAX ? 1 : most <= UINT16_MAX ? 2 : most <= UINT32_MAX ? 4 : 8;
}

static uint64_t bits_of(double value, unsigned width)
{
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    return width == 8 ? bits : (uint64_t)value;
}

static void pack(struct packer *packer, const char *name, size_t count)
{
    unsigned width = width_of(packer->values, count);
    json_object(packer->json, NULL);
    json_string(packer->json, "name", name);
    json_int(packer->json, "width", width);
    json_int(packer->json, "offset", (int64_t)packer->bytes.size);
    json_int(packer->json, "length", (int64_t)count);
    json_end_object(packer->json);

    struct buffer *bytes = &packer->bytes;
    for (size_t i = 0; i < count; i++)
        buffer_put_uint(bytes, bits_of(packer->values[i], width), width);
    buffer_put_zeros(bytes, align_up(bytes->size, sizeof(double)) - bytes->size);
}

/* `value` is an expression in `i`. */
#define COLUMN(name, count, value)               \
    do {                                         \
        for (size_t i = 0; i < (count); i++)     \
            packer->values[i] = (double)(value); \
        pack(packer, name, count);               \
    } while (0)

static void pack_functions(struct packer *packer, const struct profile *page)
{
    const struct function *functions = page->functions.items;
    size_t count = page->functions.count;
    COLUMN("functionName", count, functions[i].name);
    COLUMN("functionFullName", count, functions[i].full_name);
    COLUMN("functionLinkageName", count, functions[i].linkage_name);
    COLUMN("functionModule", count, functions[i].module);
    COLUMN("functionFile", count, functions[i].file);
    COLUMN("functionLine", count, functions[i].line);
    COLUMN("functionAwaitsWork", count,
           function_has_trait(page, (function_id)i, LIBRARY_AWAITS_WORK));
}

static void pack_stacks(struct packer *packer, const struct profile *page)
{
    const struct location *locations = page->locations.items;
    const struct frame *frames = page->frames.items;
    size_t count = page->locations.count;
    COLUMN("frameFunction", count, frames[locations[i].frame].function);
    COLUMN("frameFile", count, frames[locations[i].frame].file);
    COLUMN("frameLine", count, frames[locations[i].frame].line);
    COLUMN("frameInlined", count, frames[locations[i].frame].inlined);
    COLUMN("frameKind", count, locations[i].kind);
    COLUMN("stackCallerStep", page->stacks.count, i - page->stacks.items[i].caller);
    COLUMN("stackFrame", page->stacks.count, page->stacks.items[i].location);
}

static void pack_samples(struct packer *packer, const struct samples *samples,
                         const uint32_t *order)
{
    size_t count = samples->rows;
    const int64_t *time_ns = samples->time_ns;
    COLUMN("sampleTimeStep", count, (double)time_ns[order[i]] - (i ? time_ns[order[i - 1]] : 0));
    COLUMN("sampleWeight", count, samples->weight[order[i]]);
    COLUMN("sampleDuration", count, samples->duration_ns ? samples->duration_ns[order[i]] : 0);
    COLUMN("sampleCount", count, samples->count[order[i]]);
    COLUMN("sampleStack", count, samples->stack[order[i]]);
    COLUMN("sampleThread", count, samples->thread[order[i]]);
    COLUMN("sampleEvent", count, samples->event[order[i]]);
    COLUMN("sampleCpu", count, (uint16_t)(samples->cpu[order[i]] + 1));
    COLUMN("sampleEnd", count, walk_end_if_known(samples->status[order[i]].end));
    COLUMN("sampleState", count, MIN((unsigned)samples->status[order[i]].state, STATE_COUNT));
    COLUMN("sampleGuessed", count, samples->status[order[i]].guessed);
}

/* In one piece, libdeflate takes a third of the time that zlib's stream would. */
static bool put_gzipped(struct buffer *to, const struct buffer *bytes)
{
    struct libdeflate_compressor *compressor = libdeflate_alloc_compressor(GZIP_LEVEL);
    if (!compressor)
        return false;
    size_t most = libdeflate_gzip_compress_bound(compressor, bytes->size);
    uint8_t *room = buffer_reserve(to, most);
    if (room)
        to->size += libdeflate_gzip_compress(compressor, bytes->bytes, bytes->size, room, most);
    libdeflate_free_compressor(compressor);
    return room;
}

bool html_write_columns(const struct profile *page, struct buffer *block, struct json *json,
                        struct error *err)
{
    size_t longest = MAX(page->functions.count, page->locations.count);
    longest = MAX(longest, page->stacks.count);
    longest = MAX(longest, page->samples.rows);
    SCOPED(packer) packer = {.json = json, .values = array_new(longest, sizeof(double))};
    AUTO_FREE uint32_t *order = samples_time_order(&page->samples);
    if (!packer.values || !order)
        return fail_memory(err);

    json_array(json, "columns");
    pack_functions(&packer, page);
    pack_stacks(&packer, page);
    pack_samples(&packer, &page->samples, order);
    json_end_array(json);
    return (!packer.bytes.failed && put_gzipped(block, &packer.bytes)) || fail_memory(err);
}

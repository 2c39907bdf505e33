#include "io/decompressor.h"

#include <lzma.h>
#include <string.h>
#include <zstd.h>
#include <zstd_errors.h>
#define ZLIB_CONST
#include <zlib.h>

#include "base/numbers.h"

/* A header of a few bytes chooses how much is allocated. No preset of either tool needs more. */
enum { LARGEST_WINDOW_BITS = 27, GZIP_WINDOW_BITS = 15 + 16 };

enum outcome { INSIDE_STREAM, END_OF_STREAM, DAMAGED, WINDOW_TOO_LARGE, NO_MEMORY };

struct decompressor {
    const struct codec *codec;
    z_stream gzip;
    ZSTD_DStream *zstd;
    lzma_stream xz;
    bool is_whole;
};

struct codec {
    const char *name, *magic;
    const char *command; /* that takes any window */
    bool (*start)(struct decompressor *decompressor);
    enum outcome (*run)(struct decompressor *decompressor, struct decompression *step);
};

static bool start_gzip(struct decompressor *decompressor)
{
    return inflateInit2(&decompressor->gzip, GZIP_WINDOW_BITS) == Z_OK;
}

static enum outcome run_gzip(struct decompressor *decompressor, struct decompression *step)
{
    z_stream *gzip = &decompressor->gzip;
    gzip->next_in = step->from.next;
    gzip->avail_in = (uInt)cursor_left(&step->from);
    gzip->next_out = step->to;
    gzip->avail_out = (uInt)step->room;
    int status = inflate(gzip, Z_NO_FLUSH);
    step->from.next = gzip->next_in;
    step->made = step->room - gzip->avail_out;
    if (status == Z_STREAM_END && inflateReset(gzip) == Z_OK)
        return END_OF_STREAM;
    if (status == Z_OK || status == Z_BUF_ERROR)
        return INSIDE_STREAM;
    return status == Z_MEM_ERROR ? NO_MEMORY : DAMAGED;
}

static bool start_zstd(struct decompressor *decompressor)
{
    decompressor->zstd = ZSTD_createDStream();
    return decompressor->zstd && !ZSTD_isError(ZSTD_DCtx_setParameter(
                                     decompressor->zstd, ZSTD_d_windowLogMax, LARGEST_WINDOW_BITS));
}

static enum outcome run_zstd(struct decompressor *decompressor, struct decompression *step)
{
    ZSTD_inBuffer from = {step->from.next, cursor_left(&step->from), 0};
    ZSTD_outBuffer to = {step->to, step->room, 0};
    size_t status = ZSTD_decompressStream(decompressor->zstd, &to, &from);
    cursor_skip(&step->from, from.pos);
    step->made = to.pos;
    switch (ZSTD_getErrorCode(status)) {
    case ZSTD_error_no_error:
        return status ? INSIDE_STREAM : END_OF_STREAM;
    case ZSTD_error_frameParameter_windowTooLarge:
        return WINDOW_TOO_LARGE;
    case ZSTD_error_memory_allocation:
        return NO_MEMORY;
    default:
        return DAMAGED;
    }
}

static bool start_xz(struct decompressor *decompressor)
{
    uint64_t memory_limit = (UINT64_C(1) << LARGEST_WINDOW_BITS) + MIB;
    return lzma_stream_decoder(&decompressor->xz, memory_limit, LZMA_CONCATENATED) == LZMA_OK;
}

static enum outcome run_xz(struct decompressor *decompressor, struct decompression *step)
{
    lzma_stream *xz = &decompressor->xz;
    xz->next_in = step->from.next;
    xz->avail_in = cursor_left(&step->from);
    xz->next_out = step->to;
    xz->avail_out = step->room;
    lzma_ret status = lzma_code(xz, step->is_last ? LZMA_FINISH : LZMA_RUN);
    step->from.next = xz->next_in;
    step->made = step->room - xz->avail_out;
    switch (status) {
    case LZMA_OK:
    case LZMA_BUF_ERROR:
        return INSIDE_STREAM;
    case LZMA_STREAM_END:
        return END_OF_STREAM;
    case LZMA_MEMLIMIT_ERROR:
        return WINDOW_TOO_LARGE;
    case LZMA_MEM_ERROR:
        return NO_MEMORY;
    default:
        return DAMAGED;
    }
}

static const struct codec CODECS[] = {
    {"gzip", "\x1f\x8b\x08", "gzip -dc", start_gzip, run_gzip},
    {"zstd", "\x28\xb5\x2f\xfd", "zstd -dc --long=31", start_zstd, run_zstd},
    {"zstd", "\x50\x2a\x4d\x18", "zstd -dc --long=31", start_zstd, run_zstd}, /* by pzstd */
    {"xz", "\3757zX", "xz -dc", start_xz, run_xz},
};

const struct codec *codec_of(struct cursor head)
{
    for (const struct codec *codec = CODECS; codec < CODECS + COUNT_OF(CODECS); codec++)
        if (cursor_starts_with(head, codec->magic, strlen(codec->magic)))
            return codec;
    return NULL;
}

struct decompressor *decompressor_new(const struct codec *codec, struct error *err)
{
    struct decompressor *decompressor = calloc(1, sizeof *decompressor);
    if (decompressor && codec->start(decompressor)) {
        decompressor->codec = codec;
        return decompressor;
    }
    decompressor_free(decompressor);
    return as_null(fail_memory(err));
}

/* Each library takes a stream that was never started. */
void decompressor_free(struct decompressor *decompressor)
{
    if (!decompressor)
        return;
    inflateEnd(&decompressor->gzip);
    ZSTD_freeDStream(decompressor->zstd);
    lzma_end(&decompressor->xz);
    free(decompressor);
}

bool decompressor_run(struct decompressor *decompressor, struct decompression *step,
                      const char *name, struct error *err)
{
    const struct codec *codec = decompressor->codec;
    const uint8_t *start = step->from.next;
    enum outcome outcome = codec->run(decompressor, step);
    if (outcome == NO_MEMORY)
        return fail_memory(err);
    if (outcome == DAMAGED)
        return fail(err, "%s: damaged %s data; get a fresh copy", name, codec->name);
    if (outcome == WINDOW_TOO_LARGE)
        return fail(err, "%s: its %s window passes the limit of 128 MiB; pipe it through `%s`",
                    name, codec->name, codec->command);
    if (outcome == END_OF_STREAM || step->made || step->from.next != start)
        decompressor->is_whole = outcome == END_OF_STREAM;
    return true;
}

bool decompressor_is_whole(const struct decompressor *decompressor)
{
    return decompressor->is_whole;
}

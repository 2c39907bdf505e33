#include "io/output.h"

#include <errno.h>
#include <libdeflate.h>
#define ZLIB_CONST
#include <zlib.h>

#include "base/numbers.h"
#include "base/text.h"
#include "os/atomic_file.h"

enum { BLOCK_BYTES = 64 * 1024, GZIP_WINDOW_BITS = 15 + 16, GZIP_MEMORY_LEVEL = 8, GZIP_LEVEL = 6 };

struct output {
    char *name;
    int fd;
    bool is_terminal;
    struct buffer *memory;    /* the destination, if there is no descriptor */
    struct atomic_file *file; /* owns `fd`, if there is one */
    struct buffer pending;
    bool compressing;
    z_stream gzip;
    struct error failure;
};

struct output *output_to_fd(int fd, const char *name, struct error *err)
{
    AUTO(output) *output = calloc(1, sizeof *output);
    if (!output || !(output->name = strdup(name)))
        return as_null(fail_memory(err));
    output->fd = fd;
    output->is_terminal = fd >= 0 && isatty(fd);
    return TAKE(output);
}

struct output *output_to_memory(struct buffer *to, struct error *err)
{
    struct output *output = output_to_fd(-1, "memory", err);
    if (output)
        output->memory = to;
    return output;
}

struct output *output_create_with(const char *path, const struct atomic_file_options *options,
                                  struct error *err)
{
    AUTO(atomic_file) *file = NULL;
    if (path && !text_equal(path, "-") && !(file = atomic_file_create(path, options, err)))
        return NULL;
    struct output *output = file ? output_to_fd(atomic_file_fd(file), path, err)
                                 : output_to_fd(STDOUT_FILENO, "standard output", err);
    if (!output)
        return NULL;
    output->file = TAKE(file);
    if (options->is_private && !atomic_file_path(output->file))
        file_close_to_others(output->fd, 0); /* the shell created it, with its own mode */
    return output;
}

struct output *output_create(const char *path, struct error *err)
{
    return output_create_with(path, &(struct atomic_file_options){0}, err);
}

void output_free(struct output *output)
{
    if (!output)
        return;
    if (output->compressing)
        deflateEnd(&output->gzip);
    atomic_file_free(output->file);
    buffer_fini(&output->pending);
    free(output->name);
    free(output);
}

bool output_is_terminal(const struct output *output)
{
    return output->is_terminal;
}

const struct atomic_file *output_file(const struct output *output)
{
    return output->file;
}

bool output_failed(const struct output *output)
{
    return output->failure.kind || output->pending.failed;
}

static void deliver(struct output *output, const uint8_t *bytes, size_t size)
{
    if (output->memory) {
        buffer_put(output->memory, bytes, size);
        if (output->memory->failed)
            error_set_memory(&output->failure);
        return;
    }
    while (size && !output->failure.kind) {
        ssize_t written = TEMP_FAILURE_RETRY(write(output->fd, bytes, size));
        if (written < 0) {
            error_set_errno(&output->failure, "cannot write %s", output->name);
            return;
        }
        bytes += written;
        size -= (size_t)written;
    }
}

static void deliver_gzip(struct output *output, int flush)
{
    z_stream *gzip = &output->gzip;
    gzip->next_in = output->pending.bytes;
    gzip->avail_in = (uInt)output->pending.size;
    do {
        uint8_t block[16 * 1024];
        gzip->next_out = block;
        gzip->avail_out = sizeof block;
        deflate(gzip, flush);
        deliver(output, block, sizeof block - gzip->avail_out);
    } while (!gzip->avail_out);
    gzip->next_out = NULL;
}

static void drain(struct output *output, int gzip_flush)
{
    if (output->pending.failed && !output->failure.kind)
        error_set_memory(&output->failure);
    if (output->compressing && !output->failure.kind)
        deliver_gzip(output, gzip_flush);
    else if (!output->failure.kind)
        deliver(output, output->pending.bytes, output->pending.size);
    buffer_clear(&output->pending);
}

static void drain_if_full(struct output *output)
{
    if (output->pending.size >= BLOCK_BYTES)
        drain(output, Z_NO_FLUSH);
}

void output_start_gzip(struct output *output)
{
    if (output->compressing)
        return;
    drain(output, Z_NO_FLUSH);
    output->compressing = deflateInit2(&output->gzip, GZIP_LEVEL, Z_DEFLATED, GZIP_WINDOW_BITS,
                                       GZIP_MEMORY_LEVEL, Z_DEFAULT_STRATEGY) == Z_OK;
    if (!output->compressing)
        error_set_memory(&output->failure);
}

void output_write(struct output *output, const void *bytes, size_t size)
{
    for (const uint8_t *next = bytes; size;) {
        size_t step = MIN(size, BLOCK_BYTES);
        buffer_put(&output->pending, next, step);
        drain_if_full(output);
        next += step;
        size -= step;
    }
}

void output_buffer(struct output *output, const struct buffer *buffer)
{
    if (buffer->failed)
        output->pending.failed = true;
    else
        output_write(output, buffer->bytes, buffer->size);
}

void output_char(struct output *output, char character)
{
    buffer_put_byte(&output->pending, (uint8_t)character);
    drain_if_full(output);
}

void output_text(struct output *output, const char *text)
{
    output_write(output, text, strlen(text));
}

void output_safe_text(struct output *output, const char *text)
{
    text_put_safe(&output->pending, text);
    drain_if_full(output);
}

void output_decimal(struct output *output, int64_t value, uint64_t scale)
{
    char digits[48];
    char *const end = digits + sizeof digits;
    char *next = end;
    uint64_t left = value < 0 ? -(uint64_t)value : (uint64_t)value;
    for (; scale > 1; scale /= 10, left /= 10)
        if (left % 10 || next < end)
            *--next = (char)('0' + left % 10);
    if (next < end)
        *--next = '.';
    do
        *--next = (char)('0' + left % 10);
    while (left /= 10);
    if (value < 0)
        *--next = '-';
    output_write(output, next, (size_t)(end - next));
}

void output_base64(struct output *output, const uint8_t *bytes, size_t size)
{
    static const char ALPHABET[] =
        "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    for (size_t at = 0; at < size; at += 3) {
        size_t count = MIN(size - at, 3);
        uint32_t group = 0;
        for (size_t i = 0; i < count; i++)
            group |= (uint32_t)bytes[at + i] << (16 - 8 * i);
        char text[4] = {'=', '=', '=', '='};
        for (size_t i = 0; i <= count; i++)
            text[i] = ALPHABET[group >> (18 - 6 * i) & 63];
        output_write(output, text, sizeof text);
    }
}

void output_int(struct output *output, int64_t value)
{
    output_decimal(output, value, 1);
}

void output_printf(struct output *output, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    buffer_vprintf(&output->pending, format, args);
    va_end(args);
    drain_if_full(output);
}

static bool check(const struct output *output, struct error *err)
{
    return !output->failure.kind || fail_as(err, &output->failure);
}

bool output_flush(struct output *output, struct error *err)
{
    drain(output, Z_SYNC_FLUSH);
    return check(output, err);
}

bool output_commit(struct output *output, struct error *err)
{
    drain(output, Z_FINISH);
    return check(output, err) && (!output->file || atomic_file_publish(output->file, err));
}

bool gzip_append(struct buffer *to, const struct buffer *plain)
{
    /* On a page's columns, the quick level takes far less time for 4% more bytes. */
    enum { LARGE_BYTES = 8 << 20, QUICK_LEVEL = 1 };
    struct libdeflate_compressor *compressor =
        libdeflate_alloc_compressor(plain->size < LARGE_BYTES ? GZIP_LEVEL : QUICK_LEVEL);
    size_t most = libdeflate_gzip_compress_bound(compressor, plain->size);
    uint8_t *room = compressor && !plain->failed ? buffer_reserve(to, most) : NULL;
    if (room)
        to->size += libdeflate_gzip_compress(compressor, plain->bytes, plain->size, room, most);
    libdeflate_free_compressor(compressor);
    return room;
}

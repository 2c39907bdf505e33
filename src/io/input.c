#include "io/input.h"

#include <errno.h>
#include <fcntl.h>
#include <iconv.h>
#include <inttypes.h>
#include <sys/stat.h>

#include "base/numbers.h"
#include "base/text.h"
#include "io/decompressor.h"
#include "os/linkage.h"

/* Two layers, since a pprof file is gzipped before anyone compresses it. */
enum { BLOCK_BYTES = 128 * 1024, MOST_LAYERS = 2 };

/* Of compression. It takes the bytes of the layer before, and the first those of the source. */
struct layer {
    struct decompressor *decompressor;
    struct buffer packed;
    struct decompression step;
};

struct input {
    char *name;
    int fd; /* -1 when reading `memory` */
    struct cursor memory;
    bool seekable;
    uint64_t source_size; /* 0 for a pipe */
    uint64_t source_offset;

    struct layer layers[MOST_LAYERS];
    size_t layer_count;

    iconv_t decoder;       /* NULL unless the stream is UTF-16 or UTF-32 */
    struct buffer encoded; /* what the decoder has yet to take */

    struct buffer window; /* its bytes from `unread` on have not been passed */
    size_t unread;
    uint64_t offset;
    bool ended, cut;
    struct error failure;
};

/* 0 at the end and on failure. */
static size_t read_source(struct input *input, uint8_t *to, size_t size)
{
    ssize_t got;
    if (input->fd < 0) {
        got = (ssize_t)MIN(size, cursor_left(&input->memory));
        cursor_copy(&input->memory, to, (size_t)got);
    } else {
        got = TEMP_FAILURE_RETRY(read(input->fd, to, size));
    }
    if (got < 0)
        return fail_errno(&input->failure, "cannot read %s", input->name);
    input->source_offset += (size_t)got;
    return (size_t)got;
}

/* Reads what comes out of the first `count` layers. */
static size_t read_layers(struct input *input, size_t count, uint8_t *to, size_t size)
{
    if (!count)
        return read_source(input, to, size);
    struct layer *layer = &input->layers[count - 1];
    struct decompression *step = &layer->step;
    step->to = to;
    step->room = size;
    while (decompressor_run(layer->decompressor, step, input->name, &input->failure) &&
           !step->made) {
        if (cursor_left(&step->from))
            continue;
        if (step->is_last) {
            input->cut |= !decompressor_is_whole(layer->decompressor);
            break;
        }
        size_t got = read_layers(input, count - 1, layer->packed.bytes, BLOCK_BYTES);
        step->from = cursor_over(layer->packed.bytes, got);
        step->is_last = !got || input->failure.kind;
    }
    return step->made;
}

static size_t read_bytes(struct input *input, uint8_t *to, size_t size)
{
    return read_layers(input, input->layer_count, to, size);
}

static size_t read_decoded(struct input *input, uint8_t *to, size_t size)
{
    struct buffer *encoded = &input->encoded;
    for (size_t room = size;;) {
        char *from = (char *)encoded->bytes;
        if (iconv(input->decoder, &from, &encoded->size, (char **)&to, &room) == (size_t)-1 &&
            errno == EILSEQ)
            return fail(&input->failure,
                        "%s: not the UTF-16 or UTF-32 that its byte-order mark "
                        "announces; save it as UTF-8",
                        input->name);
        memmove(encoded->bytes, from, encoded->size);
        if (room < size)
            return size - room;
        uint8_t *more = buffer_reserve(encoded, BLOCK_BYTES / 2);
        size_t got = more ? read_bytes(input, more, BLOCK_BYTES / 2) : fail_memory(&input->failure);
        if (!got) {
            input->cut |= encoded->size > 0;
            return 0;
        }
        encoded->size += got;
    }
}

static size_t unread_size(const struct input *input)
{
    return input->window.size - input->unread;
}

static void fill_window(struct input *input)
{
    struct buffer *window = &input->window;
    if (input->unread) {
        window->size = unread_size(input);
        memmove(window->bytes, window->bytes + input->unread, window->size);
        input->unread = 0;
    }
    uint8_t *to = buffer_reserve(window, BLOCK_BYTES);
    size_t got = 0;
    if (!to)
        error_set_memory(&input->failure);
    else
        got = (input->decoder ? read_decoded : read_bytes)(input, to, BLOCK_BYTES);
    window->size += got;
    input->ended = !got || input->failure.kind;
}

struct cursor input_peek(struct input *input, size_t size)
{
    while (unread_size(input) < size && !input->ended)
        fill_window(input);
    const uint8_t *bytes = input->window.bytes;
    return cursor_over(bytes ? bytes + input->unread : NULL, unread_size(input));
}

struct cursor input_peek_exactly(struct input *input, size_t size)
{
    struct cursor in = input_peek(input, size);
    return cursor_over(in.next, MIN(cursor_left(&in), size));
}

bool input_skip(struct input *input, uint64_t size)
{
    for (;;) {
        size_t step = (size_t)MIN(size, unread_size(input));
        input->unread += step;
        input->offset += step;
        size -= step;
        if (!size || input->ended)
            return !size;
        fill_window(input);
    }
}

/* Once the first bytes show compression or a wide encoding, hands them to the decoder as its first
 * input. */
static struct buffer take_window(struct input *input)
{
    struct buffer window = input->window;
    input->window = (struct buffer){0};
    input->unread = 0;
    input->seekable = input->ended = false;
    return window;
}

static bool add_layer(struct input *input, const struct codec *codec, struct error *err)
{
    struct layer *layer = &input->layers[input->layer_count++];
    layer->packed = take_window(input);
    layer->step.from = cursor_over(layer->packed.bytes, layer->packed.size);
    layer->decompressor = decompressor_new(codec, err);
    return layer->decompressor;
}

static bool start_decompressing(struct input *input, struct error *err)
{
    while (input->layer_count < MOST_LAYERS) {
        const struct codec *codec = codec_of(input_peek(input, CODEC_MAGIC_BYTES));
        if (!codec)
            break;
        if (!input_check(input, err) || !add_layer(input, codec, err))
            return false;
    }
    return true;
}

/* iconv loads a module, and does not tell why that failed. */
static bool start_decoding(struct input *input, const char *encoding, struct error *err)
{
    if (program_is_static())
        return fail(err, "%s: a static Cairn cannot decode %s; save the file as UTF-8", input->name,
                    encoding);
    iconv_t decoder = iconv_open("UTF-8", encoding);
    if ((intptr_t)decoder == -1)
        return fail(err,
                    "%s: iconv cannot decode %s, as it lacks the module or is out of memory or "
                    "descriptors; save the file as UTF-8, or raise `ulimit -n`",
                    input->name, encoding);
    input->decoder = decoder;
    input->encoded = take_window(input);
    return true;
}

static bool starts_with(struct input *input, const char *bytes, size_t size)
{
    return cursor_starts_with(input_peek(input, size), bytes, size);
}

static bool start(struct input *input, struct error *err)
{
    if (!start_decompressing(input, err))
        return false;
    if (starts_with(input, "\xff\xfe\0\0", 4) || starts_with(input, "\0\0\xfe\xff", 4))
        return start_decoding(input, "UTF-32", err);
    if (starts_with(input, "\xff\xfe", 2) || starts_with(input, "\xfe\xff", 2))
        return start_decoding(input, "UTF-16", err);
    return input_check(input, err);
}

static struct input *input_new(const char *name, struct error *err)
{
    AUTO(input) *input = calloc(1, sizeof *input);
    if (!input)
        return as_null(fail_memory(err));
    input->fd = -1;
    input->name = strdup(name);
    return input->name ? TAKE(input) : as_null(fail_memory(err));
}

struct input *input_open(const char *path, struct error *err)
{
    if (text_equal(path, "-"))
        return input_from_fd(fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0), "standard input", err);
    return input_from_fd(open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY), path, err);
}

struct input *input_from_fd(int fd, const char *name, struct error *err)
{
    AUTO_FD owned = fd;
    struct stat status;
    if (fd < 0 || fstat(fd, &status) != 0)
        return as_null(fail_errno(err, "cannot open %s", name));
    AUTO(input) *input = input_new(name, err);
    if (!input)
        return NULL;
    input->fd = fd_take(&owned);
    input->seekable = S_ISREG(status.st_mode) && lseek(input->fd, 0, SEEK_CUR) == 0;
    input->source_size = input->seekable ? (uint64_t)status.st_size : 0;
    return start(input, err) ? TAKE(input) : NULL;
}

struct input *input_from_memory(const char *name, const void *bytes, size_t size, struct error *err)
{
    AUTO(input) *input = input_new(name, err);
    if (!input)
        return NULL;
    input->memory = cursor_over(bytes, size);
    input->source_size = size;
    return start(input, err) ? TAKE(input) : NULL;
}

void input_free(struct input *input)
{
    if (!input)
        return;
    for (size_t i = 0; i < input->layer_count; i++) {
        decompressor_free(input->layers[i].decompressor);
        buffer_fini(&input->layers[i].packed);
    }
    if (input->decoder)
        iconv_close(input->decoder);
    fd_close(&input->fd);
    buffer_fini(&input->encoded);
    buffer_fini(&input->window);
    free(input->name);
    free(input);
}

bool fail_expansion(const struct input *input, uint64_t limit, struct error *err)
{
    return fail(err,
                "%s: expands to more than the limit of %" PRIu64
                " bytes; raise it with --max-expansion",
                input->name, limit);
}

bool input_take_block(struct input *input, struct cursor *block, uint64_t expansion_limit,
                      struct error *err)
{
    *block = input_peek(input, 1);
    if (!cursor_left(block))
        return input_check(input, err);
    input_skip(input, cursor_left(block));
    return !input_is_compressed(input) || input->offset <= expansion_limit ||
           fail_expansion(input, expansion_limit, err);
}

bool input_read_all(struct input *input, struct buffer *to, uint64_t expansion_limit,
                    struct error *err)
{
    for (struct cursor block; input_take_block(input, &block, expansion_limit, err);) {
        if (!cursor_left(&block))
            return true;
        buffer_put(to, block.next, cursor_left(&block));
        if (to->failed)
            return fail_memory(err);
    }
    return false;
}

const char *input_name(const struct input *input)
{
    return input->name;
}

uint64_t input_offset(const struct input *input)
{
    return input->offset;
}

void input_progress(const struct input *input, uint64_t *done, uint64_t *total)
{
    *done = input->source_offset;
    *total = input->source_size;
}

int input_seekable_fd(const struct input *input)
{
    return input->seekable ? input->fd : -1;
}

bool input_is_compressed(const struct input *input)
{
    return input->layer_count;
}

bool input_is_truncated(const struct input *input)
{
    return input->cut;
}

bool input_check(const struct input *input, struct error *err)
{
    return !input->failure.kind || fail_as(err, &input->failure);
}

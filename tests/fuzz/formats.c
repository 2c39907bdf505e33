/* Every format that is read; what comes of it is then analysed and written. */
#include "analysis/select.h"
#include "base/numbers.h"
#include "base/text.h"
#include "format/load.h"
#include "fuzz/targets.h"
#include "profile/chunk.h"
#include "profile/quality.h"
#include "support/unit.h"
#include "trace/short_names.h"

#include <stdio.h>

#define FORMAT(name) extern const struct format format_##name;
#include "formats.inc"
#undef FORMAT

static const struct format *const FORMATS[] = {
#define FORMAT(name) &format_##name,
#include "formats.inc"
#undef FORMAT
};

static const char *const FOLDERS[] = {
#define FORMAT(name) #name,
#include "formats.inc"
#undef FORMAT
};

/* Formats that hold only addresses need the program that CAIRN_FUZZ_ELF names. */
static struct read_options read_options(void)
{
    return (struct read_options){.search.elf = getenv("CAIRN_FUZZ_ELF"), .expansion_limit = MIB};
}

static void check_references(const struct profile *profile)
{
    for (size_t id = 1; id < profile->stacks.count; id++)
        require(profile->stacks.items[id].caller < id && profile->stacks.items[id].location &&
                profile->stacks.items[id].location < profile->locations.count);
    for (size_t id = 1; id < profile->frames.count; id++)
        require(profile->frames.items[id].outer < id);
    for (size_t row = 0; row < profile->samples.rows; row++)
        require(profile->samples.stack[row] < profile->stacks.count &&
                profile->samples.thread[row] < profile->threads.count &&
                profile->samples.event[row] < profile->events.count);
}

void fuzz_use_profile(struct profile *profile, size_t choice)
{
    if (!profile_settle(profile, NULL))
        return;
    check_references(profile);
    SCOPED(quality) quality = {0};
    struct selection selection = {.no_inline = choice % 3 == 0, .no_kernel = choice % 5 == 0};
    if (!profile_shorten_names(profile, NULL) || !profile_select(profile, &selection, NULL, NULL) ||
        !quality_init(&quality, profile, NULL))
        return;

    const struct format *format = FORMATS[choice % COUNT_OF(FORMATS)];
    SCOPED(buffer) written = {0};
    AUTO(output) *out = output_to_memory(&written, NULL);
    if (!format->write ||
        !format->write(profile, out, &(struct write_options){.no_source = true}, NULL) ||
        !output_commit(out, NULL) || !text_equal(format->name, "cairn"))
        return;
    AUTO(input) *input = input_from_memory("written", written.bytes, written.size, NULL);
    AUTO(profile) *again = profile_load_input(input, &(struct read_options){0}, NULL);
    require(again && again->samples.rows == profile->samples.rows);
}

/* As a file or as a stream, since some readers treat them differently. */
static struct input *open_input(struct cursor in)
{
    if (cursor_left(&in) % 2)
        return input_from_memory("input", in.next, cursor_left(&in), NULL);
    AUTO_FD fd = fuzz_file(in);
    char path[32];
    snprintf(path, sizeof path, "/proc/self/fd/%d", fd);
    return input_open(path, NULL);
}

static void read_as(const struct format *format, struct cursor in)
{
    struct read_options options = read_options();
    struct error err = {0};
    AUTO(input) *input = open_input(in);
    AUTO(profile) *profile = profile_new(NULL);
    if (!input || !format->recognize(input_peek(input, LONG_HEAD), &options))
        return;
    if (format->stream && cursor_left(&in) / 8 % 4 == 0) {
        SCOPED(buffer) passed = {0};
        AUTO(output) *out = output_to_memory(&passed, NULL);
        require(format->stream(input, out, &options, &err) || err.message[0]);
    } else if (format->read(profile, input, &options, &err)) {
        fuzz_use_profile(profile, hash_bytes(in.next, MIN(cursor_left(&in), 4096)));
    } else {
        require(err.message[0]);
    }
}

bool fuzz_format(const char *name, struct cursor in)
{
    for (size_t i = 0; i < COUNT_OF(FORMATS); i++) {
        if (FORMATS[i]->read && text_equal(FOLDERS[i], name)) {
            read_as(FORMATS[i], in);
            return true;
        }
    }
    return false;
}

void fuzz_any_format(struct cursor in)
{
    struct read_options options = read_options();
    struct error err = {0};
    AUTO(input) *input = open_input(in);
    AUTO(profile) *profile = input ? profile_load_input(input, &options, &err) : NULL;
    require(profile || !input || err.message[0]);
}

/* Checksums would stop nearly every change, so each part is a kind and a chunk's content. */
void fuzz_cairn_chunks(struct cursor in)
{
    SCOPED(buffer) file = {0};
    AUTO(output) *out = output_to_memory(&file, NULL);
    SCOPED(chunk_writer) chunks = {.out = out};
    chunk_write_file_header(&chunks);
    while (cursor_left(&in)) {
        struct cursor part = fuzz_next_part(&in);
        uint8_t kind = cursor_u8(&part);
        chunk_write(&chunks, kind, &(struct buffer){(uint8_t *)part.next, cursor_left(&part)});
    }
    require(output_commit(out, NULL));
    fuzz_format("cairn", cursor_over(file.bytes, file.size));
}

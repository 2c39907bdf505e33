/* Every format that is read; what comes of it is then analysed and written. */
#include "base/numbers.h"
#include "base/text.h"
#include "format/load.h"
#include "fuzz/targets.h"
#include "store/cairn_file.h"
#include "store/chunk.h"
#include "support/c/unit.h"

#include <stdio.h>
#include <sys/stat.h>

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

static struct read_options read_options(void)
{
    return (struct read_options){.search.elf = FUZZ_PROGRAM, .expansion_limit = MIB};
}

/* A .syscap file repeats a sample as often as it counts, which would take most of the time. */
static void lower_counts(struct profile *profile)
{
    for (size_t row = 0; row < profile->samples.rows; row++)
        profile->samples.count[row] = (uint32_t)MIN(profile_equivalent_count(profile, row), 3);
}

static void write_as(const struct format *format, struct profile *profile)
{
    if (text_equal(format->name, "syscap"))
        lower_counts(profile);
    SCOPED(buffer) written = {0};
    AUTO(output) *out = output_to_memory(&written, NULL);
    struct write_options options = {.count = profile->samples.rows % 2,
                                    .include = profile->stacks.count % 2 ? INCLUDE_ARGUMENTS : 0};
    if (!format_write(format, profile, out, &options, NULL) || !output_commit(out, NULL) ||
        !text_equal(format->name, "cairn"))
        return;
    AUTO(input) *input = input_from_memory("written", written.bytes, written.size, NULL);
    AUTO(profile) *again = profile_load_input(input, &(struct read_options){0}, NULL);
    require(again && again->samples.rows == profile->samples.rows);
}

/* `choice` picks one of the things that the commands would do. */
static void use_profile(struct profile *profile, size_t choice)
{
    if (!fuzz_prepare_profile(profile, choice / COUNT_OF(FORMATS)))
        return;
    const struct format *format = FORMATS[choice % COUNT_OF(FORMATS)];
    if (format->write)
        write_as(format, profile);
    else
        fuzz_analyse(profile, choice / COUNT_OF(FORMATS));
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
        use_profile(profile, hash_bytes(in.next, MIN(cursor_left(&in), 4096)));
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
    profile_file_is_interval(in);
}

/* The three files of a folder from perf record --threads. */
void fuzz_perf_folder(struct cursor in)
{
    static const char *const FILES[] = {"folder/data", "folder/data.0", "folder/data.1"};
    mkdir("folder", 0700);
    for (size_t i = 0; i < COUNT_OF(FILES); i++)
        fuzz_put_file(FILES[i], fuzz_next_part(&in));
    struct read_options options = read_options();
    struct error err = {0};
    AUTO(profile) *profile = profile_load((const char *[]){"folder"}, 1, &options, &err);
    require(profile || err.message[0]);
}

/* Checksums would stop nearly every change, so each part is a kind and a chunk's content.
 * The framing is any_format's. */
void fuzz_cairn(struct cursor in)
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
    if (file.size % 4)
        fuzz_format("cairn", cursor_over(file.bytes, file.size));
    else
        fuzz_intervals(cursor_over(file.bytes, file.size));
}

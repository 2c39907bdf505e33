/* Files that Cairn can tell but does not read, so that the refusal says what they are. */
#include "base/numbers.h"
#include "base/text.h"
#include "format/format.h"
#include "format/lines.h"

#define GIVE_ORIGINAL "give the recording that it was made from"
#define FOLD_IT "convert it to folded stacks or pprof first"
#define CONVERT_PPROF "convert it with `go tool pprof -proto`"

struct foreign {
    const char *what, *cure;
};

#define BYTES(text) text, sizeof(text) - 1

static const struct {
    const char *bytes;
    size_t size;
    struct foreign foreign;
} MAGICS[] = {
    {BYTES("\x7f"
           "ELF"),
     {"an ELF file, not a profile", "to profile it, run `cairn record -- PROGRAM`"}},
    {BYTES("\x28\xb5\x2f\xfd"), {"compressed with zstd", "pipe it through `zstd -dc`"}},
    {BYTES("\xfd"
           "7zXZ\0"),
     {"compressed with xz", "pipe it through `xz -dc`"}},
    {BYTES("\x04\x22\x4d\x18"), {"compressed with lz4", "pipe it through `lz4 -dc`"}},
    {BYTES("BZh91AY&SY"), {"compressed with bzip2", "pipe it through `bzip2 -dc`"}},
    {BYTES("\x1f\x8b\x08"), {"gzipped twice", "pipe it through `gzip -dc`"}},
    {BYTES("PK\x03\x04"), {"a zip archive", "unpack it, and name the profile inside"}},
    {BYTES("7z\xbc\xaf\x27\x1c"), {"a 7z archive", "unpack it, and name the profile inside"}},
    {BYTES("FLR\0"), {"a Java Flight Recorder (JFR) file", FOLD_IT}},
    {BYTES("Nettrace\x14\0"), {"a .NET trace", FOLD_IT}},
    {BYTES("SIMPLEPERF\x01\0"), {"a simpleperf report", "give its perf.data"}},
    {BYTES("DTiJ\x01\0"), {"a jitdump file, which holds names only", "give the recording"}},
    {BYTES("SQLite format 3\0"), {"an SQLite database", FOLD_IT}},
    {BYTES("\x17\x08\x44tracing"), {"a trace-cmd recording", FOLD_IT}},
    {BYTES("\x81rforpl\xff"), {"LLVM's raw instrumentation counts", "use llvm-profdata"}},
    {BYTES("\xfflprofi\x81"), {"LLVM's indexed instrumentation counts", "use llvm-profdata"}},
    {BYTES("\x89PNG"), {"a PNG image", GIVE_ORIGINAL}},
    {BYTES("%PDF-"), {"a PDF document", GIVE_ORIGINAL}},
    {BYTES("\0\0\0\0\0\0\0\0\x03\0\0\0\0\0\0\0"),
     {"a legacy gperftools CPU profile", CONVERT_PPROF}},
    {BYTES("\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\x03"),
     {"a legacy gperftools CPU profile", CONVERT_PPROF}},
    {BYTES("\0\0\0\0\x03\0\0\0\0\0\0\0"), {"a legacy gperftools CPU profile", CONVERT_PPROF}},
    {BYTES("\0\0\0\0\0\0\0\x03\0\0\0\0"), {"a legacy gperftools CPU profile", CONVERT_PPROF}},
};

/* The text, less its blanks and line ends, starts with `start` and holds `part`. */
static const struct {
    const char *start, *part;
    struct foreign foreign;
} TEXTS[] = {
    {"{\"", "speedscope.app/file-format", {"a speedscope file", GIVE_ORIGINAL}},
    {"{\"", "\"preprocessedProfileVersion\"", {"a Firefox Profiler file", GIVE_ORIGINAL}},
    {"{\"", "\"stackTable\"", {"a Firefox Profiler file", GIVE_ORIGINAL}},
    {"{\"", "\"traceEvents\"", {"a Chrome trace", FOLD_IT}},
    {"[{\"", "\"ph\":", {"a Chrome trace", FOLD_IT}},
    {"{\"", "\"callFrame\"", {"a Chrome or Node.js profile", FOLD_IT}},
    {"{\"", "\":", {"JSON", FOLD_IT}},
    {"[{\"", "\":", {"JSON", FOLD_IT}},
    {"<!DOCTYPEhtml", "", {"an HTML page", GIVE_ORIGINAL}},
    {"<!doctypehtml", "", {"an HTML page", GIVE_ORIGINAL}},
    {"<html", "", {"an HTML page", GIVE_ORIGINAL}},
    {"<svg", "", {"an SVG image", GIVE_ORIGINAL}},
    {"<?xml", "<svg", {"an SVG image", GIVE_ORIGINAL}},
    {"<?xml", "", {"XML", FOLD_IT}},
    {"#callgrindformat", "", {"a callgrind file, which holds no whole stacks", GIVE_ORIGINAL}},
    {"version:", "events:", {"a callgrind file, which holds no whole stacks", GIVE_ORIGINAL}},
    {"events:", "fn=", {"a callgrind file, which holds no whole stacks", GIVE_ORIGINAL}},
    {"desc:", "events:", {"a cachegrind file, which holds no stacks", GIVE_ORIGINAL}},
    {"desc:", "time_unit:", {"a massif file", FOLD_IT}},
    {"heapprofile:", "", {"a legacy pprof heap profile", CONVERT_PPROF}},
    {"heap_v2/", "", {"a jemalloc heap profile", "convert it with `jeprof --collapsed`"}},
    {"goroutineprofile:", "", {"a legacy pprof goroutine profile", CONVERT_PPROF}},
    {"threadcreateprofile:", "", {"a legacy pprof thread profile", CONVERT_PPROF}},
    {"---threadz", "", {"a legacy pprof thread profile", CONVERT_PPROF}},
    {"---heapz", "", {"a legacy pprof heap profile", CONVERT_PPROF}},
    {"---contention", "", {"a legacy pprof contention profile", CONVERT_PPROF}},
    {"---mutex:", "", {"a legacy pprof contention profile", CONVERT_PPROF}},
    {"#", "#Eventcount(approx.)", {"the text of `perf report`", "give its perf.data"}},
    {"", "Performancecounterstatsfor", {"the text of `perf stat`", "record with `cairn record`"}},
    {"", ".rawevent:size", {"a dump from perf's -D option", "give its perf.data"}},
    {"@[", "]:", {"the text of bpftrace", FOLD_IT}},
    {"Attaching", "...@", {"the text of bpftrace", FOLD_IT}},
    {"CPUIDFUNCTION:NAME", "", {"the text of DTrace", FOLD_IT}},
    {"#tracer:", "", {"ftrace text", FOLD_IT}},
    {"Flatprofile:", "", {"the text of gprof", "give its gmon.out, with --elf"}},
    {"versionhttps://git-lfs", "", {"a Git LFS pointer", "fetch the file with `git lfs pull`"}},
};

static const struct foreign *find_by_magic(struct cursor head)
{
    static const struct foreign TAR = {"a tar archive", "unpack it, and name the profile inside"};
    for (size_t i = 0; i < COUNT_OF(MAGICS); i++)
        if (cursor_left(&head) >= MAGICS[i].size &&
            memcmp(head.next, MAGICS[i].bytes, MAGICS[i].size) == 0)
            return &MAGICS[i].foreign;
    enum { TAR_MAGIC_OFFSET = 257 };
    cursor_skip(&head, TAR_MAGIC_OFFSET);
    const char *magic = cursor_string(&head);
    return text_equal(magic, "ustar") || text_equal(magic, "ustar  ") ? &TAR : NULL;
}

static const struct foreign *find_by_text(struct cursor head, bool *lacks_memory)
{
    SCOPED(buffer) squeezed = {0};
    SCOPED(lines) lines = lines_over_head(head);
    lines.head_is_partial = false; /* a part of a line will do */
    for (const char *line; (line = lines_next(&lines));)
        for (; *line; line++)
            if (!is_blank(*line))
                buffer_put_byte(&squeezed, (uint8_t)*line);
    const char *text = buffer_text(&squeezed);
    *lacks_memory = squeezed.failed || lines.text.failed;
    for (size_t i = 0; i < COUNT_OF(TEXTS); i++)
        if (text_starts_with(text, TEXTS[i].start) && strstr(text, TEXTS[i].part))
            return &TEXTS[i].foreign;
    return NULL;
}

static enum match recognize(struct cursor head, const struct read_options *options)
{
    (void)options;
    if (find_by_magic(head))
        return MATCH_MAGIC;
    bool lacks_memory;
    if (find_by_text(head, &lacks_memory))
        return MATCH_LIKELY;
    return lacks_memory ? MATCH_NO_MEMORY : MATCH_NONE;
}

static bool refuse(struct profile *profile, struct input *input, const struct read_options *options,
                   struct error *err)
{
    (void)profile;
    (void)options;
    struct cursor head = input_peek(input, SHORT_HEAD);
    head = cursor_over(head.next, MIN(cursor_left(&head), LONG_HEAD));
    const struct foreign *foreign = find_by_magic(head);
    foreign = foreign ? foreign : find_by_text(head, &(bool){false});
    if (!foreign)
        return fail_memory(err);
    return fail(err, "%s: cannot be read, as it is %s; %s", input_name(input), foreign->what,
                foreign->cure);
}

const struct format format_foreign = {.name = "foreign", .recognize = recognize, .read = refuse};

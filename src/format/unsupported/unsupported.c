/* Files that people take for a profile and Cairn does not read, so that the refusal can help. */
#include <ctype.h>

#include "base/numbers.h"
#include "format/common/json_tree.h"
#include "format/common/lines.h"
#include "format/format.h"

#define GIVE_ORIGINAL "give the recording that it was made from"
#define FOLD_IT "convert it to folded stacks or pprof first"
#define CONVERT_PPROF "convert it with `go tool pprof -proto`"
#define UNPACK "unpack it, and name the profile inside"

/* A binary file starts with `start`. Text does after any blank space, and holds `part`. */
struct signature {
    const char *start;
    size_t start_bytes;
    const char *part;
    const char *what, *hint;
    bool is_certain; /* though it is text, which another reader might take for its own */
};

#define MAGIC(start) start, sizeof(start) - 1, NULL
#define TEXT(start, part) start, sizeof(start) - 1, part

static const struct signature SIGNATURES[] = {
    {MAGIC("\177ELF"), "an ELF file, not a profile",
     "to profile it, run `cairn record -- PROGRAM`"},
    {MAGIC("\x04\x22\x4d\x18"), "compressed with lz4", "pipe it through `lz4 -dc`"},
    {MAGIC("BZh91AY&SY"), "compressed with bzip2", "pipe it through `bzip2 -dc`"},
    {MAGIC("PK\x03\x04"), "a zip archive", UNPACK},
    {MAGIC("\x89PNG"), "a PNG image", GIVE_ORIGINAL},
    {MAGIC("FLR\0"), "a Java Flight Recorder (JFR) file",
     "convert it with async-profiler's `jfrconv -o collapsed`"},
    {MAGIC("\0\0\0\0\0\0\0\0\3\0\0\0\0\0\0\0"), "a legacy gperftools CPU profile", CONVERT_PPROF},
    {MAGIC("\0\0\0\0\3\0\0\0\0\0\0\0"), "a legacy gperftools CPU profile", CONVERT_PPROF},
    {TEXT("heap profile:", ""), "a legacy pprof heap profile", CONVERT_PPROF},
    {TEXT("goroutine profile:", ""), "a legacy pprof goroutine profile", CONVERT_PPROF},
    {TEXT("--- ", " @ 0x"), "a legacy pprof profile", CONVERT_PPROF},
    {TEXT("heap_v2/", ""), "a jemalloc heap profile", "convert it with `jeprof --collapsed`"},
    {TEXT("v ", "\nI "), "a heaptrack recording", "convert it with `heaptrack_print -F`"},
    {TEXT("{", "\"selfSize\""), "a V8 heap profile", FOLD_IT},
    {TEXT("{", "\"attached_probes\""), "bpftrace's JSON", "run bpftrace without `-f json`"},
    {TEXT("{", "\"ph\":"), "a Chrome trace", FOLD_IT},
    {TEXT("[", "\"ph\":"), "a Chrome trace", FOLD_IT},
    {TEXT("<!", "html>"), "an HTML page", GIVE_ORIGINAL},
    {TEXT("<", "<svg"), "an SVG image", GIVE_ORIGINAL},
    {TEXT("# callgrind", ""), "a callgrind file, which holds no whole stacks", GIVE_ORIGINAL},
    {TEXT("version:", "\nevents:"), "a callgrind file, which holds no whole stacks", GIVE_ORIGINAL},
    {TEXT("#", "# Event count (approx.)"), "the text of `perf report`", "give its perf.data"},
    {TEXT("", "\n. ... raw event: size"), "a dump from perf's -D option", "give its perf.data",
     true},
    {TEXT("# tracer:", ""), "ftrace text", FOLD_IT, true},
};

static bool holds(struct cursor head, size_t offset, const char *bytes, size_t size)
{
    return cursor_left(&head) >= offset + size && memcmp(head.next + offset, bytes, size) == 0;
}

static const struct signature *find_signature(struct cursor head)
{
    static const struct signature TAR = {.what = "a tar archive", .hint = UNPACK};
    enum { TAR_MAGIC_OFFSET = 257 };
    size_t size = MIN(cursor_left(&head), LONG_HEAD);
    if (holds(head, TAR_MAGIC_OFFSET, "ustar", strlen("ustar")) && !head.next[TAR_MAGIC_OFFSET - 1])
        return &TAR;
    size_t text = holds(head, 0, UTF8_MARK, strlen(UTF8_MARK)) ? strlen(UTF8_MARK) : 0;
    while (text < size && isspace(head.next[text]))
        text++;
    for (const struct signature *it = SIGNATURES; it < SIGNATURES + COUNT_OF(SIGNATURES); it++)
        if (holds(head, it->part ? text : 0, it->start, it->start_bytes) &&
            (!it->part || memmem(head.next, size, it->part, strlen(it->part))))
            return it;
    return NULL;
}

/* Other JSON must not pass for a list of addresses or for folded stacks, as its lines can. */
static enum match recognize_json(struct cursor head)
{
    SCOPED(json_tree) tree = {0};
    if (!json_tree_read_head(&tree, head))
        return MATCH_NO_MEMORY;
    return tree.root.count > 1 ? MATCH_LIKELY : MATCH_NONE; /* a key and its value */
}

static enum match recognize(struct cursor head, const struct read_options *options)
{
    (void)options;
    const struct signature *found = find_signature(head);
    if (!found)
        return recognize_json(head);
    return found->part && !found->is_certain ? MATCH_LIKELY : MATCH_MAGIC;
}

static bool refuse(struct profile *profile, struct input *input, const struct read_options *options,
                   struct error *err)
{
    (void)profile;
    (void)options;
    const struct signature *found = find_signature(input_peek(input, SHORT_HEAD));
    if (!found)
        return fail(err,
                    "%s: unknown format; of JSON, Cairn reads that of the Firefox Profiler, "
                    "samply, speedscope and V8's .cpuprofile",
                    input_name(input));
    return fail(err, "%s: cannot be read, as it is %s; %s", input_name(input), found->what,
                found->hint);
}

const struct format format_unsupported = {
    .name = "unsupported", .recognize = recognize, .read = refuse};

/*
 * The stacks that DTrace prints for an aggregation, and bpftrace for a map. Innermost first:
 *
 *       bash                          @cpu[bash,
 *               unix`mutex_enter+0x1      vfs_read+12
 *               unix`sys_syscall+0x17     entry_SYSCALL_64+99
 *                                     ,
 *               libc.so.1`read+0xa        read+18
 *                 30                  ]: 30
 */
#include <ctype.h>
#include <fnmatch.h>

#include "base/numbers.h"
#include "base/text.h"
#include "format/common/amounts.h"
#include "format/common/import.h"
#include "format/common/lines.h"
#include "format/perf_script/builder.h"

/* DTrace indents a frame by 14 columns, and any other key by 2. */
enum { LEAST_FRAME_INDENT = 8 };

struct reader {
    struct lines lines;
    struct script_builder builder;
    VECTOR(amount) amounts; /* by sample */
    /* Of the entry that is open. The stacks are runs of lines that each end in a NUL. */
    struct buffer map, key, stack, kernel, user;
    bool in_map, is_kernel;
    uint64_t first_line;
};

static void reader_fini(struct reader *reader)
{
    lines_fini(&reader->lines);
    script_builder_fini(&reader->builder);
    vector_fini(&reader->amounts);
    struct buffer *all[] = {&reader->map, &reader->key, &reader->stack, &reader->kernel,
                            &reader->user};
    for (size_t i = 0; i < COUNT_OF(all); i++)
        buffer_fini(all[i]);
}

static bool is_dtrace_frame(const char *text)
{
    return text_starts_with(text, "0x") || strchr(text + !!*text, '`');
}

/* What follows "@NAME[", or NULL. */
static char *after_map_name(char *line)
{
    char *end = line + strcspn(line, "[;" BLANKS);
    return *line == '@' && *end == '[' ? end + 1 : NULL;
}

/* The "]: COUNT" that ends the line, or NULL. */
static char *map_entry_end(char *line)
{
    char *end = strrchr(line, ']');
    return end && end[1] == ':' && text_is_number(skip_blanks(end + 2)) ? end : NULL;
}

/* Neither tool says which stack is the kernel's, so look for its module or its entry points. */
static bool marks_kernel(const char *frame)
{
    static const char *const PATTERNS[] = {
        "unix`*",          "genunix`*",          "kernel`*",       "kernel.*`*",
        "mach_kernel`*",   "vmlinux`*",          "el[01]*_64_*",   "asm_sysvec_*",
        "asm_exc_*",       "entry_SYS*",         "ret_from_fork*", "cpu_startup_entry+*",
        "do_syscall_64+*", "0xffff????????????",
    };
    for (size_t i = 0; i < COUNT_OF(PATTERNS); i++)
        if (*frame == *PATTERNS[i] && fnmatch(PATTERNS[i], frame, 0) == 0)
            return true;
    return false;
}

static void end_stack(struct reader *reader)
{
    struct buffer *to = reader->is_kernel ? &reader->kernel : &reader->user;
    buffer_put(to, reader->stack.bytes, reader->stack.size);
    to->failed |= reader->stack.failed;
    reader->stack.size = 0;
    reader->is_kernel = false;
}

static void keep_frame(struct reader *reader, const char *text)
{
    reader->first_line = reader->first_line ? reader->first_line : reader->lines.number;
    reader->is_kernel |= marks_kernel(text);
    buffer_put(&reader->stack, text, strlen(text) + 1);
}

/* [MODULE`]SYMBOL[+OFFSET], with an address for a symbol that is not known; or as perf has it. */
static struct frame_line parse_frame(const char *text, bool is_kernel)
{
    enum { SHORTEST_ADDRESS = 6 };
    struct frame_line frame = {.address = is_kernel ? UINT64_MAX : 0};
    if (strcspn(text, " ") < SHORTEST_ADDRESS || !parse_frame_line(text, &frame)) {
        const char *tick = strchr(text, '`');
        frame.module = (struct span){text, tick ? (size_t)(tick - text) : 0};
        text = tick ? tick + 1 : text;
        if (text_starts_with(text, "0x"))
            frame.address = strtoull(text, NULL, 16);
        else
            frame.symbol = (struct span){text, strlen(text)};
    }
    const char *plus =
        frame.symbol.length ? memrchr(frame.symbol.start, '+', frame.symbol.length) : NULL;
    if (plus && isdigit((uint8_t)plus[1]))
        frame.symbol.length = (size_t)(plus - frame.symbol.start);
    return frame;
}

static void add_frames(struct reader *reader, const struct buffer *stack)
{
    for (size_t at = 0; at < stack->size && !stack->failed;) {
        const char *text = (const char *)stack->bytes + at;
        struct frame_line frame = parse_frame(text, stack == &reader->kernel);
        script_add_frame(&reader->builder, &frame);
        at += strlen(text) + 1;
    }
}

static void forget_entry(struct reader *reader)
{
    end_stack(reader);
    reader->map.size = reader->key.size = reader->kernel.size = reader->user.size = 0;
    reader->in_map = false;
    reader->first_line = 0;
}

/* Frames whose count never came must not join those of the next entry. */
static void abandon_entry(struct reader *reader)
{
    if (reader->first_line)
        lines_skip_number(&reader->lines, reader->first_line);
    forget_entry(reader);
}

static struct span span_of(const struct buffer *text)
{
    return (struct span){(const char *)text->bytes, text->size};
}

static void end_entry(struct reader *reader, const char *count)
{
    struct header_line header = {span_of(&reader->key), span_of(&reader->map), -1, -1, -1, -1, -1};
    amount value;
    end_stack(reader);
    if (!amount_parse(count, count + strlen(count), &value)) {
        abandon_entry(reader);
        return;
    }
    script_open_sample(&reader->builder, &header);
    add_frames(reader, &reader->kernel);
    add_frames(reader, &reader->user);
    script_close_sample(&reader->builder);
    if (!vector_push(&reader->amounts, value) || reader->map.failed || reader->key.failed ||
        reader->kernel.failed || reader->user.failed)
        reader->builder.profile->failure = PROFILE_NO_MEMORY;
    forget_entry(reader);
}

/* All the keys beside the stacks make up the name of the process. */
static void keep_keys(struct reader *reader, char *text, const char *separators)
{
    char *rest;
    for (char *word = strtok_r(text, separators, &rest); word;
         word = strtok_r(NULL, separators, &rest)) {
        buffer_put_text(&reader->key, reader->key.size ? " " : "");
        buffer_put_text(&reader->key, word);
    }
}

static void take_map_keys(struct reader *reader, char *text)
{
    char *end = map_entry_end(text);
    if (end)
        *end = '\0';
    end_stack(reader);
    keep_keys(reader, text, "," BLANKS);
    if (end)
        end_entry(reader, skip_blanks(end + 2));
}

static void take_map_line(struct reader *reader, char *line)
{
    char *keys = after_map_name(line);
    if (keys) {
        abandon_entry(reader);
        buffer_put(&reader->map, line + 1, (size_t)(keys - line - 2));
        reader->in_map = true;
        reader->first_line = reader->lines.number;
        take_map_keys(reader, keys);
    } else if (*line == ',' || *line == ']') {
        take_map_keys(reader, line);
    } else if (*line) {
        keep_frame(reader, skip_blanks(line));
    }
}

/* What the tools print before their results, and the probe that fired: " 0  75195  :tick-60s". */
static bool is_banner(const char *text)
{
    return text_starts_with(text, "dtrace: ") || text_starts_with(text, "Attach") ||
           text_equal(text, "^C") || fnmatch("CPU*ID*FUNCTION:NAME", text, 0) == 0 ||
           (!is_dtrace_frame(text) && fnmatch("[0-9]*[ \t][0-9]*:*", text, 0) == 0);
}

static void take_line(struct reader *reader, char *line)
{
    char *text = skip_blanks(line);
    bool is_indented = text - line >= LEAST_FRAME_INDENT || *line == '\t';
    if (reader->in_map || after_map_name(line))
        take_map_line(reader, line);
    else if (!*line)
        end_stack(reader);
    else if (text_is_number(text) && (is_indented || reader->first_line))
        end_entry(reader, text);
    else if (line_is_remark(line) || (!is_indented && is_banner(text)))
        return;
    else if (strstr(text, " |")) /* a row of a histogram, which stands in place of a count */
        abandon_entry(reader);
    else if (is_indented || is_dtrace_frame(text))
        keep_frame(reader, text);
    else if (text > line)
        keep_keys(reader, text, BLANKS);
    else
        lines_skip(&reader->lines);
}

static bool read_stacks(struct profile *profile, struct input *input,
                        const struct read_options *options, struct error *err)
{
    SCOPED(reader) reader = {.lines = lines_over(input, options->monitor), .builder = {profile}};
    for (char *line; (line = lines_next(&reader.lines));) {
        take_line(&reader, line);
        size_t held = reader.key.size + reader.stack.size + reader.kernel.size + reader.user.size;
        if (!profile_check(profile, err) || !expansion_check(profile, held, input, options, err))
            return false;
    }
    if (!profile->samples.rows && !reader.lines.failure.kind && input_check(input, NULL))
        return fail(err, "%s: no stack has a count; check that the file is whole",
                    input_name(input));
    reader.lines.cut |= reader.first_line != 0;
    script_finish(&reader.builder);
    profile_set_property(profile, PROPERTY_FACT, FACT_FORMAT, "DTrace or bpftrace");
    return lines_finish(&reader.lines, "a frame or a count", err) &&
           amounts_apply(profile, reader.amounts.items, input_name(input), err);
}

/* MODULE`SYMBOL alone, and not in the folded stack that was made of it. */
static bool names_module(const char *text)
{
    size_t length = strcspn(text, "`;" BLANKS);
    const char *space = strrchr(text, ' ');
    return length && text[length] == '`' && !(space && text_is_number(space + 1));
}

/* A count that follows frames. The lines of `perf script` and of address lists are never that, but
 * pprof's bytes often are: its tags include a backtick, a line feed and the digit 2. */
static enum match recognize(struct cursor head, const struct read_options *options)
{
    (void)options;
    bool after_frame = false;
    bool in_map = false;
    SCOPED(lines) lines = lines_over_head(head);
    for (char *line; (line = lines_next(&lines)) && !lines.skipped && !line_is_binary(line);) {
        const char *text = skip_blanks(line);
        if (after_frame && text_is_number(text))
            return MATCH_LIKELY;
        bool ends_entry = map_entry_end(line);
        if (in_map && ends_entry && strchr(",]", *line))
            return MATCH_LIKELY;
        in_map = after_map_name(line) ? !ends_entry : in_map;
        if (!line_is_remark(line))
            after_frame = (after_frame && text_starts_with(text, "0x")) || names_module(text);
    }
    return lines.text.failed ? MATCH_NO_MEMORY : MATCH_NONE;
}

const struct format format_dtrace = {.name = "dtrace", .recognize = recognize, .read = read_stacks};

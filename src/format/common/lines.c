#include "format/common/lines.h"

#include <ctype.h>
#include <inttypes.h>

#include "base/limits.h"
#include "base/quantity.h"
#include "base/text.h"
#include "format/format.h"

enum { BLOCK_BYTES = 16 * 1024 };
/* So many lines of a title or of a tool's messages may stand around even one sample. */
enum { FEW_LINES = 4 };

struct lines lines_over(struct input *input, const struct monitor *monitor)
{
    return (struct lines){.input = input, .monitor = monitor};
}

struct lines lines_over_head(struct cursor head)
{
    return (struct lines){.head = head, .head_is_partial = cursor_left(&head) >= LONG_HEAD};
}

void lines_fini(struct lines *lines)
{
    buffer_fini(&lines->text);
}

static const char *source_name(const struct lines *lines)
{
    return lines->input ? input_name(lines->input) : "text";
}

static bool report_progress(struct lines *lines)
{
    uint64_t done, total;
    if (!lines->input)
        return true;
    input_progress(lines->input, &done, &total);
    return monitor_step(lines->monitor, "reading", done, total, &lines->failure);
}

static bool read_more(struct lines *lines)
{
    if (!report_progress(lines))
        return false;
    struct buffer *text = &lines->text;
    if (lines->unread) {
        text->size -= lines->unread;
        memmove(text->bytes, text->bytes + lines->unread, text->size);
        lines->unread = 0;
    }
    struct cursor in = lines->input ? input_peek(lines->input, 1) : lines->head;
    size_t used = MIN(cursor_left(&in), BLOCK_BYTES);
    buffer_put(text, in.next, used);
    if (lines->input)
        input_skip(lines->input, used);
    else
        cursor_skip(&lines->head, used);
    lines->ended = !used;
    lines->cut = !used && lines->input && input_is_truncated(lines->input);
    buffer_text(text);
    return !text->failed || fail_memory(&lines->failure);
}

/* The offset of the first CR or LF from `offset` on, or else `size`. */
static size_t find_line_end(const char *text, size_t offset, size_t size)
{
    while ((offset += strcspn(text + offset, "\r\n")) < size && !text[offset])
        offset++;
    return offset;
}

/* CR CR LF is what a second conversion for Windows leaves. */
static size_t line_end_bytes(const char *end)
{
    size_t returns = *end != '\r' ? 0 : 1 + (end[1] == '\r');
    return end[returns] == '\n' ? returns + 1 : MIN(returns, 1);
}

/* Reads until the next line and its end are at hand. */
static bool find_line(struct lines *lines, size_t *length)
{
    for (*length = 0;;) {
        const char *start = buffer_text(&lines->text) + lines->unread;
        size_t size = lines->text.size - lines->unread;
        if (lines->text.failed)
            return fail_memory(&lines->failure);
        *length = find_line_end(start, *length, size);
        if (*length > LIMIT_LINE_BYTES)
            return fail(&lines->failure,
                        "%s: line %" PRIu64 " passes the limit of 64 MiB; shorten it",
                        source_name(lines), lines->number + 1);
        if (start[*length] == '\n' || *length + 2 < size || lines->ended)
            return size > 0;
        if (!read_more(lines))
            return false;
    }
}

static char *take_line(struct lines *lines, size_t *length)
{
    if (lines->failure.kind || !find_line(lines, length))
        return NULL;
    char *line = (char *)lines->text.bytes + lines->unread;
    size_t end_bytes = line_end_bytes(line + *length);
    lines->unread += *length + end_bytes;
    lines->unterminated = !end_bytes;
    lines->number++;
    bool known_partial = lines->input ? lines->cut : lines->head_is_partial && lines->number > 1;
    return lines->unterminated && known_partial ? NULL : line;
}

/* Takes out what `grep --color` and the like put in, and gives the new length. */
static size_t remove_colours(char *line, size_t length)
{
    char *to = memchr(line, '\x1b', length);
    if (!to)
        return length;
    for (const char *from = to; from < line + length;) {
        const char *last =
            text_starts_with(from, "\x1b[") ? from + 2 + strspn(from + 2, DIGITS ";") : "";
        if (*last == 'm' || *last == 'K')
            from = last + 1;
        else
            *to++ = *from++;
    }
    return (size_t)(to - line);
}

char *lines_next(struct lines *lines)
{
    size_t length;
    for (char *line; (line = take_line(lines, &length));) {
        if (memchr(line, '\0', length)) {
            lines->filled++;
            lines_skip(lines);
            continue;
        }
        if (lines->unterminated && length && line[length - 1] == '\x1a')
            length--; /* the end-of-file mark of DOS */
        *before_blanks(line, line + remove_colours(line, length)) = '\0';
        /* Files that were joined have a mark at each seam. */
        while (text_starts_with(line, UTF8_MARK))
            line += strlen(UTF8_MARK);
        lines->filled += !line_is_remark(line);
        return line;
    }
    return NULL;
}

void lines_skip(struct lines *lines)
{
    lines_skip_number(lines, lines->number);
}

void lines_skip_number(struct lines *lines, uint64_t number)
{
    if (!lines->skipped++ || number < lines->first_skipped)
        lines->first_skipped = number;
}

bool lines_finish(const struct lines *lines, const char *expected, struct error *err)
{
    if (lines->failure.kind)
        return fail_as(err, &lines->failure);
    if (lines->input && !input_check(lines->input, err))
        return false;
    if (lines->skipped > MAX(lines->filled / 2, FEW_LINES))
        return fail(err,
                    "%s: line %" PRIu64 " is not %s, like most of its lines; if it is a profile, "
                    "take out all else",
                    source_name(lines), lines->first_skipped, expected);
    if (lines->skipped == 1)
        monitor_warn(lines->monitor, "%s: skipped 1 line that is not %s: line %" PRIu64,
                     source_name(lines), expected, lines->first_skipped);
    else if (lines->skipped)
        monitor_warn(lines->monitor,
                     "%s: skipped %s lines that are not %s; the first is line %" PRIu64,
                     source_name(lines), quantity_count((int64_t)lines->skipped).text, expected,
                     lines->first_skipped);
    if (lines->cut)
        monitor_warn(lines->monitor, "%s: cut short; read as far as it goes", source_name(lines));
    return true;
}

bool line_is_remark(const char *line)
{
    line = skip_blanks(line);
    if (isalnum((uint8_t)*line))
        return false;
    return !*line || *line == '#' || text_starts_with(line, "// ") ||
           text_starts_with(line, "```") || text_starts_with(line, "[ perf record: ");
}

bool line_is_binary(const char *line)
{
    for (; *line; line++)
        if ((uint8_t)*line < ' ' && *line != '\t' && *line != '\x1b')
            return true;
    return false;
}

/*
 * The one reader of text as people really save it: with any kind of line end, and with none after
 * the last line.
 *
 *  SCOPED(lines) lines = lines_over(input, monitor);
 *  for (char *line; (line = lines_next(&lines));)
 *      if (!line_is_remark(line) && !parse(line))
 *          lines_skip(&lines);
 *  return lines_finish(&lines, "an address", err);
 */
#pragma once

#include <string.h>

#include "base/monitor.h"
#include "base/text.h"
#include "io/input.h"

#define BLANKS " \t"
#define UTF8_MARK "\xef\xbb\xbf"

struct lines {
    uint64_t number;   /* of the line last given, from 1 */
    bool unterminated; /* that line ended with the stream, so it may have been cut */
    bool cut;          /* the stream is known to have been; a reader that can tell may set it */
    uint64_t filled;   /* the lines so far that are no remarks */
    uint64_t skipped, first_skipped;

    struct input *input; /* NULL when reading `head` */
    struct cursor head;
    bool head_is_partial;
    const struct monitor *monitor;
    struct buffer text; /* its bytes from `unread` on have not been given */
    size_t unread;
    bool ended;
    struct error failure;
};

struct lines lines_over(struct input *input, const struct monitor *monitor);

/* For `recognize`: the whole lines among the first bytes of a stream, or its first line in part if
 * that is all there is. */
struct lines lines_over_head(struct cursor head);

void lines_fini(struct lines *lines);

/* The next line, without colour codes or trailing blanks. The caller may change it, and has it
 * until the next call. NULL at the end and on failure. A line that holds a NUL is skipped here. */
char *lines_next(struct lines *lines);

/* Counts the line last given as one that could not be used. */
void lines_skip(struct lines *lines);
/* The same for an earlier line. */
void lines_skip_number(struct lines *lines, uint64_t number);

/* False if the reading failed, or most lines were skipped. Otherwise warns of a cut, and of the
 * lines that were skipped for not being what was `expected`, such as "an address". */
bool lines_finish(const struct lines *lines, const char *expected, struct error *err);

static inline bool is_blank(char character)
{
    return character == ' ' || character == '\t';
}

static inline char *skip_blanks(const char *text)
{
    while (is_blank(*text))
        text++;
    return (char *)text;
}

/* Where the blanks that stand just before `end` begin. */
static inline char *before_blanks(const char *start, const char *end)
{
    while (end > start && is_blank(end[-1]))
        end--;
    return (char *)end;
}

/* Cuts off the blanks at the end, and passes those at the start. */
static inline char *trim_blanks(char *text)
{
    *before_blanks(text, text + strlen(text)) = '\0';
    return skip_blanks(text);
}

/* Blank, a comment, Markdown's fence, or one of the messages that perf prints around its data. */
bool line_is_remark(const char *line);

/* Whether it has control characters that text has not. */
bool line_is_binary(const char *line);

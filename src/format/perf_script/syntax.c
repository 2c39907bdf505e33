#include "format/perf_script/syntax.h"

#include <ctype.h>

#include "base/numbers.h"
#include "base/text.h"
#include "format/common/lines.h"
#include "os/kernel_tasks.h"

#define HEX_DIGITS "0123456789abcdef"

/* Where nothing else tells bare numbers apart, the widths that perf pads them to do. */
enum { PERIOD_COLUMNS = 10, ADDRESS_COLUMNS = 17, MOST_WORDS = 32 };

bool span_is(struct span span, const char *text)
{
    return span.length == strlen(text) && (!span.length || !memcmp(span.start, text, span.length));
}

static struct span span_between(const char *start, const char *end)
{
    return (struct span){start, (size_t)(before_blanks(start, end) - start)};
}

static const char *span_end(struct span span)
{
    return span.start + span.length;
}

static struct span word_at(const char *text)
{
    text = skip_blanks(text);
    return (struct span){text, strcspn(text, BLANKS)};
}

static bool is_made_of(struct span word, const char *characters)
{
    return word.length && strspn(word.start, characters) >= word.length;
}

static bool is_address(struct span word)
{
    return word.length <= 16 && is_made_of(word, HEX_DIGITS);
}

static struct span without_offset(struct span span)
{
    const char *plus = span.length ? memrchr(span.start, '+', span.length) : NULL;
    if (plus && text_starts_with(plus, "+0x") &&
        plus + 3 + strspn(plus + 3, HEX_DIGITS) == span_end(span))
        span.length = (size_t)(plus - span.start);
    return span;
}

/* The `(` that opens the last thing in `text`, if a blank or nothing stands before it. */
static const char *last_bracket(const char *text, const char *end)
{
    if (end == text || end[-1] != ')')
        return NULL;
    for (size_t depth = 0; end-- > text;) {
        depth += (*end == ')') - (*end == '(');
        if (!depth)
            return end == text || is_blank(end[-1]) ? end : NULL;
    }
    return NULL;
}

static const char *closing_bracket(const char *text)
{
    for (size_t depth = 0; *text; text++) {
        depth += (*text == '(') - (*text == ')');
        if (!depth)
            return text;
    }
    return NULL;
}

/* Where the fields that may follow a frame on its line begin. */
static const char *end_of_frame(const char *text)
{
    static const char *const LATER[] = {" ilen: ", " insn: ", " ABI:", " IPC: ", " =>  "};
    const char *end = text + strlen(text);
    if (end == text || (end[-1] == ')' && !strstr(text, " =>  ")))
        return end;
    for (size_t i = 0; i < COUNT_OF(LATER); i++) {
        const char *found = strstr(text, LATER[i]);
        end = found && found < end ? found : end;
    }
    const char *module = strstr(text, " (/") ? strstr(text, " (/") : strstr(text, " ([");
    const char *close = module ? closing_bracket(module + 1) : NULL;
    return close && close < end ? close + 1 : before_blanks(text, end);
}

bool parse_frame_line(const char *line, struct frame_line *frame)
{
    struct span address = word_at(line);
    if (!is_address(address))
        return false;
    *frame = (struct frame_line){.address = strtoull(address.start, NULL, 16)};
    const char *text = skip_blanks(span_end(address));
    const char *end = MAX(text, end_of_frame(span_end(address)));
    const char *bracket = last_bracket(text, end);
    if (bracket) {
        struct span inside = span_between(bracket + 1, end - 1);
        frame->inlined = span_is(inside, "inlined");
        frame->module = frame->inlined ? (struct span){0} : without_offset(inside);
    }
    frame->symbol = without_offset(span_between(text, bracket ? bracket : end));
    return true;
}

bool parse_source_line(const char *line, struct source_line *source)
{
    const char *start = skip_blanks(line);
    const char *end = start + strlen(start);
    *source = (struct source_line){.inlined = text_ends_with(start, " (inlined)")};
    end -= source->inlined ? strlen(" (inlined)") : 0;
    if (start == line || start - line > 2 || *line == '\t' || end == start)
        return false;
    if (end[-1] == ']') /* MODULE[ADDRESS], where no line is known */
        return true;
    const char *colon = memrchr(start, ':', (size_t)(end - start));
    if (!colon || !is_made_of(span_between(colon + 1, end), DIGITS "?"))
        return false;
    source->line = (uint32_t)MIN(strtoull(colon + 1, NULL, 10), UINT32_MAX);
    source->file = source->line ? span_between(start, colon) : (struct span){0};
    return true;
}

/* FROM/TO/PREDICTED/..., with addresses or names, and with or without modules. */
static bool is_branch(struct span word)
{
    return memmem(word.start, word.length, "/-/-/", strlen("/-/-/"));
}

/* SECONDS.FRACTION: */
static bool parse_time(struct span word, int64_t *time_ns)
{
    size_t whole = strspn(word.start, DIGITS);
    if (!whole || whole > 10 || word.start[whole] != '.')
        return false;
    const char *fraction = word.start + whole + 1;
    size_t decimals = strspn(fraction, DIGITS);
    if (!decimals || fraction[decimals] != ':' || whole + decimals + 2 != word.length)
        return false;
    *time_ns = multiply_saturating(strtoll(word.start, NULL, 10), NS_PER_SECOND);
    for (int64_t step_ns = NS_PER_SECOND / 10; decimals--; step_ns /= 10)
        *time_ns = add_saturating(*time_ns, (*fraction++ - '0') * step_ns);
    return true;
}

static bool is_event(struct span word)
{
    return word.length > 1 && word.start[word.length - 1] == ':' &&
           !text_starts_with(word.start, "PERF_RECORD_");
}

static bool is_cpu(struct span word)
{
    return word.length > 2 && *word.start == '[' && word.start[word.length - 1] == ']' &&
           is_made_of((struct span){word.start + 1, word.length - 2}, DIGITS "-");
}

static bool is_thread(struct span word)
{
    return word.length && word.length < 22 && is_made_of(word, DIGITS "-/") &&
           isdigit((uint8_t)word.start[word.length - 1]);
}

static int32_t parse_id(const char *text)
{
    long id = strtol(text, NULL, 10);
    return id >= 0 && id <= INT32_MAX ? (int32_t)id : -1;
}

/* The first words of a line. */
struct words {
    const char *line;
    struct span all[MOST_WORDS];
    size_t count;
};

static struct span last_word(const struct words *words, size_t back)
{
    return words->count > back ? words->all[words->count - 1 - back] : (struct span){"", 0};
}

static size_t columns_of_last(const struct words *words)
{
    const char *before = words->count > 1 ? span_end(last_word(words, 1)) : words->line;
    return (size_t)(span_end(last_word(words, 0)) - before);
}

/* Takes the fields that stand before the time, from the right; what is left is the COMM. */
static void parse_identity(struct words *words, struct header_line *header)
{
    if (is_made_of(last_word(words, 0), DIGITS ":.") && last_word(words, 1).length == 10 &&
        is_made_of(last_word(words, 1), DIGITS "-"))
        words->count -= 2; /* the date and the time of day */
    if (is_made_of(last_word(words, 0), "KUHGgMESp") &&
        (is_cpu(last_word(words, 1)) || is_thread(last_word(words, 1))))
        words->count--;
    if (is_cpu(last_word(words, 0)))
        header->cpu = parse_id(words->all[--words->count].start + 1);
    if (is_thread(last_word(words, 0))) {
        struct span word = last_word(words, 0);
        words->count--;
        const char *slash = memchr(word.start, '/', word.length);
        header->pid = slash ? parse_id(word.start) : -1;
        header->tid = parse_id(slash ? slash + 1 : word.start);
    }
    if (words->count)
        header->comm = span_between(words->all[0].start, span_end(last_word(words, 0)));
}

static bool is_padded_address(const char *after_previous, struct span word)
{
    return span_end(word) - after_previous >= ADDRESS_COLUMNS && is_address(word);
}

static bool fits_comm(struct words *words)
{
    struct header_line header = {0};
    size_t count = words->count;
    parse_identity(words, &header);
    words->count = count;
    return header.comm.length <= TASK_NAME_BYTES;
}

/* Gathers the words before the time, and gives what follows it; NULL if there is no time. A COMM
 * may hold what looks like one, as "pool: 1.5: x" does, so the last that can be one wins. */
static const char *read_to_time(struct words *words, int64_t *time_ns)
{
    const char *rest = NULL;
    size_t before = 0;
    struct span word = word_at(words->line);
    for (; word.length && words->count < MOST_WORDS; word = word_at(span_end(word))) {
        int64_t found_ns;
        if (parse_time(word, &found_ns) && (!rest || fits_comm(words))) {
            *time_ns = found_ns;
            rest = span_end(word);
            before = words->count;
            if (rest - skip_blanks(words->line) > TASK_NAME_BYTES)
                break;
        }
        words->all[words->count++] = word;
    }
    words->count = rest ? before : words->count;
    return rest;
}

/* As the first word of "tmux: server" is. */
static bool is_inside_comm(const struct words *words, struct span word)
{
    struct span next = word_at(span_end(word));
    return next.length && !is_address(next) &&
           span_end(next) - words->all[0].start <= TASK_NAME_BYTES;
}

/* Keeps the words before the period, the event or the address, and gives what follows them. */
static const char *cut_without_time(struct words *words)
{
    size_t all = words->count;
    const char *next = words->line;
    for (words->count = 0; words->count < all; next = span_end(words->all[words->count++])) {
        struct span word = words->all[words->count];
        if ((is_event(word) && !is_inside_comm(words, word)) || is_padded_address(next, word))
            break;
    }
    if (is_made_of(last_word(words, 0), DIGITS) && columns_of_last(words) >= PERIOD_COLUMNS)
        return words->all[--words->count].start;
    return next;
}

static const char *parse_period_and_event(const char *text, struct header_line *header)
{
    struct span word = word_at(text);
    bool before_event = is_event(word_at(span_end(word)));
    if (is_made_of(word, DIGITS) && (before_event || !is_padded_address(text, word))) {
        header->period = strtoll(word.start, NULL, 10);
        text = span_end(word);
        word = word_at(text);
    }
    if (!is_event(word))
        return text;
    header->event = (struct span){word.start, word.length - 1};
    return span_end(word);
}

/* The last padded address is the instruction's: one before it is the address of data. */
static const char *find_frame(const char *text)
{
    const char *found = NULL;
    struct span first = word_at(text);
    for (struct span word = first; word.length && !span_is(word, "=>"); word = word_at(text)) {
        found = is_padded_address(text, word) ? word.start : found;
        text = span_end(word);
    }
    /* Pasted text may have lost its padding. */
    return !found && is_address(first) && last_bracket(first.start, text) ? first.start : found;
}

struct header_line parse_header_line(const char *line)
{
    struct header_line header = {.pid = -1, .tid = -1, .cpu = -1, .time_ns = -1, .period = -1};
    struct words words = {.line = line};
    const char *next = read_to_time(&words, &header.time_ns);
    header.rest = parse_period_and_event(next ? next : cut_without_time(&words), &header);
    parse_identity(&words, &header);
    const char *frame = find_frame(header.rest);
    header.has_frame = frame && parse_frame_line(frame, &header.frame);
    return header;
}

bool header_is_convincing(const struct header_line *header)
{
    bool numbered = header->tid >= 0 || header->period >= 0 || header->cpu >= 0;
    bool tracepoint =
        header->event.length && memchr(header->event.start, ':', header->event.length);
    if (header->has_frame)
        return true;
    if (header->time_ns >= 0)
        return header->event.length || !*header->rest || numbered;
    return numbered && header->event.length && (!*header->rest || tracepoint);
}

/* A thread may have any name, even one that starts as another kind of line does. */
static bool is_header(const char *line)
{
    struct header_line header = parse_header_line(line);
    return header.comm.length <= TASK_NAME_BYTES && header.tid >= 0 && header.time_ns >= 0;
}

/* perf's own comments start with `# `, and so do most that people write. */
bool is_comment(const char *line)
{
    if (!line_is_remark(line))
        return false;
    const char *text = skip_blanks(line);
    struct header_line header = parse_header_line(line);
    if (*text == '#' && text[1] && !is_blank(text[1]))
        return header.comm.length > TASK_NAME_BYTES || !header_is_convincing(&header);
    /* Where a sample is one line, perf pads its COMM on the left. */
    return !is_header(line) || (text == line && header.has_frame);
}

bool is_detail_line(const char *line)
{
    const char *text = skip_blanks(line);
    return (is_branch(word_at(text)) || *line == '|' || text_starts_with(text, "ABI:") ||
            text_starts_with(text, "ilen: ") || text_starts_with(text, "insn: ") ||
            text_starts_with(text, "PERF_RECORD_")) &&
           !is_header(line);
}

/*
 * A text list of sampled addresses, in hexadecimal. A line is one of:
 *
 *     8000124                  one address, with or without 0x
 *     0x8000124 0x8000130      several, each with 0x
 *     0x8000124 250            an address with 0x, and its decimal count; in either order
 */
#include <ctype.h>
#include <errno.h>
#include <inttypes.h>

#include "format/addresses/counter.h"
#include "format/common/lines.h"

#define SEPARATORS BLANKS ",;\"'"

struct word {
    const char *start, *end;
    bool has_prefix;
};

/* Empty at the end of the line, and at a comment after a blank. */
static struct word word_from(const char *text)
{
    if (is_blank(*text) && *skip_blanks(text) == '#')
        return (struct word){text, text};
    text += strspn(text, SEPARATORS);
    return (struct word){text, text + strcspn(text, SEPARATORS), !strncasecmp(text, "0x", 2)};
}

static bool is_empty(struct word word)
{
    return word.start == word.end;
}

static bool parse_number(struct word word, int base, uint64_t *value)
{
    char *end;
    errno = 0;
    *value = strtoull(word.start, &end, base);
    return isxdigit((unsigned char)*word.start) && end == word.end && !errno;
}

/* LINE_DOUBTFUL looks like an address and a count, but could be read in more than one way. */
enum line_kind { LINE_OTHER, LINE_EMPTY, LINE_DOUBTFUL, LINE_ADDRESSES, LINE_COUNTED };

struct entry {
    enum line_kind kind;
    uint64_t address, count; /* of LINE_COUNTED */
};

/* Either may be the count, as in what `uniq -c` makes of addresses without 0x. */
static bool is_bare_pair(struct word first, struct word second)
{
    uint64_t value;
    return !first.has_prefix && !second.has_prefix && isdigit((unsigned char)*first.start) &&
           parse_number(first, 16, &value) && parse_number(second, 16, &value) &&
           is_empty(word_from(second.end));
}

/* A row as a spreadsheet saves it, with other columns or a count such as 1250.0 or 1 250. */
static bool is_table_row(struct word first, struct word second)
{
    uint64_t address;
    struct word prefixed = first.has_prefix ? first : second;
    struct word other = first.has_prefix ? second : first;
    return parse_number(prefixed, 16, &address) &&
           (isdigit((unsigned char)*other.start) || (first.has_prefix && *first.end != ' '));
}

static struct entry parse_line(const char *line)
{
    struct entry entry = {LINE_COUNTED};
    struct word first = word_from(line), second = word_from(first.end);
    if (line_is_remark(line) || is_empty(first))
        return (struct entry){LINE_EMPTY};
    if (is_bare_pair(first, second))
        return (struct entry){LINE_DOUBTFUL};
    if (!is_empty(second) && first.has_prefix != second.has_prefix) {
        bool ok = parse_number(first.has_prefix ? first : second, 16, &entry.address) &&
                  parse_number(first.has_prefix ? second : first, 10, &entry.count) &&
                  is_empty(word_from(second.end));
        return ok ? entry
                  : (struct entry){is_table_row(first, second) ? LINE_DOUBTFUL : LINE_OTHER};
    }
    for (struct word word = first; !is_empty(word); word = word_from(word.end))
        if (!parse_number(word, 16, &entry.address) || (!word.has_prefix && !is_empty(second)))
            return (struct entry){LINE_OTHER};
    return (struct entry){LINE_ADDRESSES};
}

/* Without --elf, an address and a count are a folded stack of one frame. */
static enum match recognize(struct cursor head, const struct read_options *options)
{
    size_t kinds[LINE_COUNTED + 1] = {0};
    SCOPED(lines) lines = lines_over_head(head);
    for (char *line; (line = lines_next(&lines));)
        kinds[parse_line(line).kind]++;
    if (lines.text.failed)
        return MATCH_NO_MEMORY;
    size_t pairs = kinds[LINE_COUNTED] + kinds[LINE_DOUBTFUL];
    size_t good = kinds[LINE_ADDRESSES] + (options->search.elf ? pairs : 0);
    size_t bad = kinds[LINE_OTHER] + (options->search.elf ? 0 : kinds[LINE_DOUBTFUL]);
    if (!good || good < bad + lines.skipped)
        return MATCH_NONE;
    return options->search.elf ? MATCH_LIKELY : MATCH_POSSIBLE;
}

static enum line_kind count_line(struct address_counter *counter, const char *line)
{
    struct entry entry = parse_line(line);
    if (entry.kind == LINE_COUNTED)
        address_counter_add(counter, entry.address, entry.count);
    if (entry.kind == LINE_ADDRESSES)
        for (struct word word = word_from(line); !is_empty(word); word = word_from(word.end))
            address_counter_add(counter, strtoull(word.start, NULL, 16), 1);
    return entry.kind;
}

static bool read_addresses(struct profile *profile, struct input *input,
                           const struct read_options *options, struct error *err)
{
    SCOPED(address_counter) counter = {0};
    if (!address_counter_init(&counter, profile, input, "a list of addresses", options, err))
        return false;
    profile_set_property(profile, PROPERTY_FACT, FACT_FORMAT, "addresses");
    SCOPED(lines) lines = lines_over(input, options->monitor);
    for (char *line; (line = lines_next(&lines));) {
        enum line_kind kind = count_line(&counter, line);
        if (kind == LINE_DOUBTFUL)
            return fail(err,
                        "%s: line %" PRIu64
                        " does not tell an address and its count for sure; write addresses "
                        "with 0x, and at most one whole number beside each, as in '0x8000124 250'",
                        input_name(input), lines.number);
        if (kind == LINE_OTHER)
            lines_skip(&lines);
    }
    return lines_finish(&lines, "a hexadecimal address", err) &&
           address_counter_finish(&counter, address_counter_plain_event(&counter), 1, options, err);
}

const struct format format_addresses = {
    .name = "addresses",
    .recognize = recognize,
    .read = read_addresses,
};

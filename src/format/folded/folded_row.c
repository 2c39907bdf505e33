#include "format/folded/folded_row.h"

#include <ctype.h>

#include "base/text.h"
#include "format/common/lines.h"

/* A space, an apostrophe, and the bytes of the no-break and thin spaces and of U+2019. */
#define GROUPING " '\xc2\xa0\xe2\x80\xaf\x89\x99"

bool has_callers(const char *stack)
{
    for (; (stack = strchr(stack, ';')); stack++)
        if (stack[1] && !strchr(BLANKS ";\"", stack[1]))
            return true;
    return false;
}

/* Trims the text, and takes off CSV's quotes if they enclose all of it. True if they did. */
static bool unquote(char **text)
{
    char *start = *text = trim_blanks(*text);
    char *last = *start == '"' ? strchr(start + 1, '"') : NULL;
    while (last && last[1] == '"')
        last = strchr(last + 2, '"');
    if (!last || last[1])
        return false;
    char *to = start;
    for (const char *from = start + 1; from < last; from += 1 + (*from == '"'))
        *to++ = *from;
    *to = '\0';
    return true;
}

/* "1,234,567" or "1 234.5", but neither "0,123" nor "12,34". */
static bool parse_grouped(const char *text, const char *marks, amount *value)
{
    char plain[64];
    size_t length = *text == '-';
    size_t digits = strspn(text + length, DIGITS);
    if (!digits || digits > 3 || text[length] == '0' || strlen(text) >= sizeof plain)
        return false;
    length += digits;
    memcpy(plain, text, length);
    for (text += length; *text && *text != '.'; text += 3, length += 3) {
        text += strspn(text, marks);
        if (strspn(text, DIGITS) != 3)
            return false;
        memcpy(plain + length, text, 3);
    }
    return amount_parse(plain, stpcpy(plain + length, text), value);
}

/* Spreadsheets that part cells by semicolons, and some that do by tabs, write 1234.5 as 1.234,5. */
static enum row_kind parse_number(const char *text, char separator, amount *value)
{
    const char *point = strchr(text, '.');
    bool is_unsure = (separator == ';' || separator == '\t') && point && point - text <= 3 &&
                     *text != '0' && strspn(point + 1, DIGITS) == 3 && !point[4];
    if (!is_unsure &&
        (amount_parse(text, text + strlen(text), value) || parse_grouped(text, GROUPING, value) ||
         (separator != ';' && parse_grouped(text, ",", value))))
        return ROW_STACK;
    bool has_only_digits = !text[strspn(text, DIGITS GROUPING ".,-")];
    return isdigit((uint8_t)text[*text == '-']) && has_only_digits ? ROW_ODD_NUMBER : ROW_NO_NUMBER;
}

/* The separator before the last cell, or NULL. After a tab, spaces may set off thousands. */
static char *last_separator(char *line, enum separator separator)
{
    char *end = line + strlen(line);
    char *quote =
        end > line && end[-1] == '"' ? memrchr(line, '"', (size_t)(end - 1 - line)) : NULL;
    end = quote ? quote : end;
    if (separator != BY_BLANKS)
        return memrchr(line, (char)separator, (size_t)(end - line));
    char *tab = memrchr(line, '\t', (size_t)(end - line));
    if (tab && parse_grouped(tab + 1, " ", &(amount){0}))
        return tab;
    char *space = memrchr(line, ' ', (size_t)(end - line));
    return tab && (!space || tab > space) ? tab : space;
}

/* How many digits would lead the number, if spaces set off its thousands; 0 if they cannot. */
static unsigned digits_to_join(const char *line, const char *space)
{
    unsigned digits = 0;
    while (*space == ' ' && strspn(space + 1, DIGITS) == 3) {
        const char *start = space;
        while (start > line && isdigit((uint8_t)start[-1]))
            start--;
        if (start == line || start == space || start[-1] != ' ' || space - start > 3)
            break;
        digits = (unsigned)(space - start);
        space = start - 1;
    }
    return digits;
}

/* A spreadsheet pads short rows with empty cells. */
static void cut_empty_cells(char *line)
{
    for (char *end = line + strlen(line);; *end = '\0') {
        char *last = end - (end - line >= 2 && text_equal(end - 2, "\"\"") ? 2 : 0);
        if (end == line || (last > line && !strchr(",;" BLANKS, last[-1])))
            return;
        end = last > line ? last - 1 : line;
    }
}

struct row row_parse(char *line, enum separator separator, size_t columns)
{
    cut_empty_cells(line);
    /* A spreadsheet may hold a whole line in one cell. */
    if (*line == '"' && separator == BY_BLANKS)
        unquote(&line);

    struct row row = {.kind = *line ? ROW_STACK : ROW_EMPTY, .stack = line};
    for (size_t i = 0; i < columns && row.kind == ROW_STACK; i++) {
        char *before = last_separator(line, separator);
        if (!before)
            return (struct row){ROW_NO_NUMBER, line};
        char *cell = before + 1;
        unquote(&cell);
        row.kind = parse_number(cell, *before, &row.values[i]);
        if (!i) {
            row.is_tabular = *before != ' ';
            row.is_long = strspn(cell, DIGITS) > 3;
            row.may_join = digits_to_join(line, before);
        }
        if (row.kind == ROW_STACK || separator != BY_BLANKS)
            *before_blanks(line, before) = '\0';
    }
    if (row.kind != ROW_STACK)
        return row;
    char parting = (char)(separator == BY_BLANKS ? '\t' : separator);
    bool has_more = !unquote(&line) && (strchr(line, parting) || (row.is_tabular && *line == '"'));
    bool ends_in_share = columns == 2 && row.is_tabular && row.values[0] % AMOUNT_ONE;
    row.kind = has_more || ends_in_share ? ROW_MORE_COLUMNS : ROW_STACK;
    row.stack = line;
    return row;
}

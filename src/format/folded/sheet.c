#include "format/folded/sheet.h"

#include <ctype.h>
#include <inttypes.h>

#include "base/numbers.h"
#include "base/text.h"

#define LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"

/* What the first lines are, if they are read with one separator and so many numbers. */
struct survey {
    size_t stacks, nested; /* the second have callers */
    size_t convincing;     /* nested, and without a separator left over at their end */
    size_t others, late_others, nested_others;
    size_t joinable, lopsided; /* their two numbers may be one; the first has fewer digits */
    uint64_t header_line;
    bool has_long_numbers, lacks_memory;
};

static void count_row(struct survey *survey, const struct row *row, uint64_t line)
{
    bool is_nested = has_callers(row->stack);
    /* Without callers, only the padding tells a stack from a row of another tool's report. */
    if (row->kind == ROW_STACK && (is_nested || !strstr(row->stack, "  "))) {
        survey->stacks += *row->stack != '\0';
        survey->nested += is_nested;
        survey->convincing += is_nested && !strchr(",;", row->stack[strlen(row->stack) - 1]);
        survey->has_long_numbers |= row->is_long;
        survey->joinable += row->may_join > 0;
        survey->lopsided += row->may_join == 1 || row->may_join == 2;
    } else if (row->kind != ROW_EMPTY) {
        survey->others++;
        survey->late_others += survey->stacks > 0;
        survey->nested_others += is_nested;
        if (row->is_tabular && !survey->nested && !survey->nested_others)
            survey->header_line = line;
    }
}

static struct survey survey_of(struct cursor head, enum separator separator, size_t columns)
{
    struct survey survey = {0};
    SCOPED(lines) lines = lines_over_head(head);
    for (char *line; (line = lines_next(&lines));) {
        if (line_is_binary(line)) {
            lines_skip(&lines);
        } else if (!line_is_remark(line)) {
            struct row row = row_parse(line, separator, columns);
            count_row(&survey, &row, lines.number);
        }
    }
    survey.others += lines.skipped;
    survey.late_others += lines.skipped;
    survey.lacks_memory = lines.text.failed;
    return survey;
}

/* Chooses the separator by rows whose stacks have callers, since any table has names and
 * numbers. */
static struct survey best_survey(struct cursor head, enum separator *separator)
{
    static const enum separator OF_CELLS[] = {BY_COMMA, BY_SEMICOLON};
    struct survey best = survey_of(head, *separator = BY_BLANKS, 1);
    for (size_t i = 0; i < COUNT_OF(OF_CELLS) && !best.lacks_memory; i++) {
        struct survey other = survey_of(head, OF_CELLS[i], 1);
        if (other.convincing > best.convincing || other.lacks_memory) {
            best = other;
            *separator = OF_CELLS[i];
        }
    }
    return best;
}

enum match sheet_recognize(struct cursor head, const struct read_options *options)
{
    (void)options;
    struct survey survey = best_survey(head, &(enum separator){BY_BLANKS});
    if (survey.lacks_memory)
        return MATCH_NO_MEMORY;
    if (survey.nested > survey.others)
        return MATCH_LIKELY;
    /*
     * Stacks among other output, or with malformed numbers, are recognized, so that the error can
     * name a line. Much other text has lines that end in a number, so without callers every line
     * must.
     */
    size_t nested = survey.nested + survey.nested_others;
    bool has_stacks = survey.nested ? survey.stacks + survey.others <= 9 * nested
                                    : survey.stacks + survey.others < 2 * nested;
    bool is_flat = !survey.late_others && survey.stacks > 2 * survey.others;
    return has_stacks || is_flat ? MATCH_POSSIBLE : MATCH_NONE;
}

static bool gather_callers(struct sheet *sheet, struct cursor head)
{
    SCOPED(lines) lines = lines_over_head(head);
    for (char *line; (line = lines_next(&lines));) {
        const char *name = row_parse(line, sheet->separator, sheet->columns).stack;
        for (const char *end; (end = strchr(name, ';')); name = end + 1)
            if (end > name && !map_put(&sheet->callers, hash_bytes(name, (size_t)(end - name))))
                return false;
    }
    return !lines.text.failed;
}

bool sheet_init(struct sheet *sheet, struct input *input, const struct monitor *monitor,
                struct error *err)
{
    struct cursor head = input_peek_exactly(input, LONG_HEAD);
    struct survey one = best_survey(head, &sheet->separator);
    struct survey two = survey_of(head, BY_BLANKS, 2);
    bool all_have_two = two.stacks > 1 && two.late_others <= one.late_others &&
                        (one.nested ? two.nested >= one.nested : two.stacks >= one.stacks);
    bool are_thousands = two.joinable == two.stacks && two.lopsided;
    sheet->columns = sheet->separator == BY_BLANKS && all_have_two && !are_thousands ? 2 : 1;
    sheet->has_callers = one.nested || two.nested;
    sheet->has_long_numbers = one.has_long_numbers;
    sheet->header_line = one.nested ? one.header_line : 0;
    sheet->has_cells = sheet->separator != BY_BLANKS;
    sheet->lines = lines_over(input, monitor);
    return (!one.lacks_memory && !two.lacks_memory && gather_callers(sheet, head)) ||
           fail_memory(err);
}

void sheet_fini(struct sheet *sheet)
{
    lines_fini(&sheet->lines);
    map_fini(&sheet->callers);
}

/* Whether the innermost name calls another in some stack, and so is a name for sure. */
static bool is_caller(const struct sheet *sheet, const char *stack)
{
    const char *last = strrchr(stack, ';'), *name = last ? last + 1 : stack;
    return map_find(&sheet->callers, hash_bytes(name, strlen(name)));
}

static bool is_total_label(const struct row *row)
{
    static const char *const LABELS[] = {"total", "totals", "grand total",
                                         "sum",   "summe",  "gesamt"};
    size_t length = strlen(row->stack) - text_ends_with(row->stack, ":");
    for (size_t i = 0; i < COUNT_OF(LABELS); i++)
        if (length == strlen(LABELS[i]) && !strncasecmp(row->stack, LABELS[i], length))
            return true;
    return !length && row->is_tabular;
}

static bool refuse(struct sheet *sheet, const char *why)
{
    return fail(&sheet->lines.failure, "%s: line %" PRIu64 " %s", input_name(sheet->lines.input),
                sheet->lines.number, why);
}

static bool skip(struct sheet *sheet)
{
    lines_skip(&sheet->lines);
    return false;
}

/* "CPU profile (prod)", but not "void f(int)". */
static bool starts_with_two_words(const char *name)
{
    const char *space = name + strspn(name, LETTERS);
    size_t second = *space == ' ' ? strspn(space + 1, LETTERS) : 0;
    return second && strchr(" ,", space[1 + second]);
}

/* A row without callers may be a title or a total, whose number would pass for a weight. */
static bool is_lone_frame(struct sheet *sheet, const struct row *row)
{
    const char *name = row->stack;
    bool is_total = is_total_label(row);
    bool is_year = row->values[0] >= 2010 * AMOUNT_ONE && row->values[0] < 2050 * AMOUNT_ONE;
    bool is_capital = isupper((uint8_t)*name);
    bool is_prose = strchr(name, ' ') && !strstr(name, "::") &&
                    (!strpbrk(name, "(<[_/") || starts_with_two_words(name));
    bool is_dated = is_year && strchr(name, ' ') && (is_prose || is_capital);
    bool is_title = text_ends_with(name, ":") || (is_dated && !sheet->rows);
    bool may_be_title = is_dated || (!sheet->rows && !sheet->header_line && sheet->has_callers &&
                                     (is_prose || is_capital));
    if ((!is_total && !is_title && !may_be_title) || is_caller(sheet, name))
        return true;
    if (is_total && sheet->rows && row->values[0] == sheet->sum)
        return false;
    if (is_title)
        return skip(sheet);
    if (is_total && is_capital && sheet->has_callers)
        return refuse(sheet,
                      "looks like a total, but is not the sum of the lines above; delete it");
    return !may_be_title ||
           refuse(sheet, "may be a title or a stack; delete it, or end a stack with a semicolon");
}

/* False for a row that is passed over, and on failure. */
static bool is_stack(struct sheet *sheet, const struct row *row)
{
    bool is_nested = has_callers(row->stack);
    bool is_last = sheet->lines.unterminated;
    if (row->kind == ROW_EMPTY)
        return false;
    if (sheet->lines.number <= sheet->header_line)
        return skip(sheet);
    if (row->kind == ROW_MORE_COLUMNS && is_nested)
        return refuse(sheet, "has more columns than a stack and a number; delete the others");
    if (row->kind == ROW_ODD_NUMBER && (is_nested || (sheet->rows && row->is_tabular)))
        return refuse(sheet, "has a number that can be read in two ways; write it as 1234 or 1.5");
    if (row->kind == ROW_NO_NUMBER && is_nested && !is_last &&
        (row->is_tabular || sheet->has_cells))
        return refuse(sheet, "has no number in its last column; put the stack's number there");
    if (row->kind != ROW_STACK)
        return skip(sheet);
    if (!is_nested && !text_ends_with(row->stack, ";") && !is_lone_frame(sheet, row))
        return false;
    if (row->may_join && sheet->columns == 1 && !sheet->has_long_numbers &&
        !is_caller(sheet, row->stack))
        return refuse(sheet, "ends in two numbers, or in one with a space; write 1234 for `1 234`, "
                             "or put a tab before the last number");
    return true;
}

/* A total in any words or language is known by its place below the stacks, and by its number. */
static void watch_for_total(struct sheet *sheet, const struct row *row)
{
    const char *name = row->stack;
    if (strchr(name, ';'))
        sheet->likely_total_line = 0;
    else if (sheet->has_callers && sheet->rows > 1 && row->values[0] == sheet->sum &&
             (isupper((uint8_t)*name) || !isascii(*name) || starts_with_two_words(name)) &&
             !is_caller(sheet, name))
        sheet->likely_total_line = sheet->lines.number;
}

bool sheet_next(struct sheet *sheet, struct row *row)
{
    for (char *line; (line = lines_next(&sheet->lines));) {
        bool is_remark = line_is_remark(line);
        /* Another tool's line for a thread called `#1`, or a stack that was commented out. */
        if (is_remark && (*line != '#' || is_blank(line[1])))
            continue;
        *row = row_parse(line, sheet->separator, sheet->columns);
        if (is_remark) {
            if (row->kind == ROW_STACK && has_callers(row->stack))
                lines_skip(&sheet->lines);
        } else if (is_stack(sheet, row)) {
            watch_for_total(sheet, row);
            sheet->has_cells = row->is_tabular;
            sheet->rows++;
            sheet->sum += row->values[0];
            return true;
        }
    }
    return false;
}

bool sheet_finish(const struct sheet *sheet, struct error *err)
{
    const struct lines *lines = &sheet->lines;
    if (!sheet->rows && !lines->failure.kind && input_check(lines->input, NULL))
        return fail(err,
                    "%s: from line %" PRIu64 " on, none holds a stack and a number; write them "
                    "as `main;parse 30`",
                    input_name(lines->input), MAX(lines->first_skipped, 1));
    if (sheet->likely_total_line && !lines->failure.kind)
        return fail(err,
                    "%s: line %" PRIu64 " is the sum of those above, so it may be a total; delete "
                    "it, or end a stack with a semicolon",
                    input_name(lines->input), sheet->likely_total_line);
    return lines_finish(lines, "a stack and a number", err);
}

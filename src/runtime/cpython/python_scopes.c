#include "runtime/cpython/python_scopes.h"

#include "base/cleanup.h"
#include "base/text.h"

struct scanner {
    const char *next;
    uint32_t line;
};

/* From its opening quote to its last. */
static void pass_string(struct scanner *in)
{
    const char *quotes = in->next;
    size_t length = quotes[1] == *quotes && quotes[2] == *quotes ? 3 : 1;
    for (in->next += length; *in->next && strncmp(in->next, quotes, length) != 0; in->next++) {
        in->next += *in->next == '\\' && in->next[1];
        in->line += *in->next == '\n';
    }
    in->next += *in->next ? length : 0;
}

/* Passes a logical line, which goes on inside brackets and strings, and after a backslash. */
static void pass_statement(struct scanner *in)
{
    for (int depth = 0; *in->next;) {
        char character = *in->next;
        if (character == '"' || character == '\'') {
            pass_string(in);
            continue;
        }
        in->next += character == '#' ? strcspn(in->next, "\n") : 1;
        depth += !!strchr("([{", character) - !!strchr(")]}", character);
        if (character == '\\')
            in->next += *in->next == '\r';
        bool is_joined = character == '\\' && *in->next == '\n';
        in->next += is_joined;
        in->line += is_joined || character == '\n';
        if (character == '\n' && depth <= 0)
            return;
    }
}

/* What follows the keyword, or NULL. */
static const char *after_keyword(const char *text, const char *keyword)
{
    size_t blanks = text_starts_with(text, keyword) ? strspn(text + strlen(keyword), " \t") : 0;
    return blanks ? text + strlen(keyword) + blanks : NULL;
}

static const char *name_of(const struct python_scopes *scopes, uint32_t offset)
{
    return (const char *)scopes->names.bytes + offset;
}

static void put_prefix(const struct python_scopes *scopes, const struct python_scope *outer,
                       struct buffer *to)
{
    buffer_printf(to, "%s%s", name_of(scopes, outer->name), outer->is_class ? "." : ".<locals>.");
}

/* False if the statement opens none. */
static bool add_scope(struct python_scopes *scopes, const char *statement, struct python_scope row)
{
    enum { LONGEST_NAME = 1024 };
    const char *past_async = after_keyword(statement, "async");
    const char *name = after_keyword(past_async ? past_async : statement, "def");
    if (!name && !(row.is_class = (name = after_keyword(statement, "class"))))
        return false;
    SCOPED(buffer) whole = {0};
    if (row.outer)
        put_prefix(scopes, &scopes->rows.items[row.outer - 1], &whole);
    row.name = (uint32_t)scopes->names.size;
    row.own_name = row.name + (uint32_t)whole.size;
    buffer_put(&whole, name, strcspn(name, "(:\\ \t\r\n"));
    if (whole.failed || whole.size > LONGEST_NAME)
        return false;
    buffer_put(&scopes->names, buffer_text(&whole), whole.size + 1);
    return !scopes->names.failed && vector_push(&scopes->rows, row);
}

void python_scopes_init(struct python_scopes *scopes, const char *source)
{
    *scopes = (struct python_scopes){0};
    uint32_t open = 0, decorated_line = 0;
    for (struct scanner in = {source, 1}; *in.next;) {
        uint32_t indent = (uint32_t)strspn(in.next, " \t"), line = in.line;
        const char *statement = in.next + indent;
        pass_statement(&in);
        if (strchr("#\r\n\f", *statement))
            continue;
        struct python_scope *rows = scopes->rows.items;
        for (; open && rows[open - 1].indent >= indent; open = rows[open - 1].outer)
            rows[open - 1].last_line = line - 1;
        uint32_t first_line = decorated_line ? decorated_line : line;
        decorated_line = *statement == '@' ? first_line : 0;
        const struct python_scope row = {first_line, in.line, UINT32_MAX, .indent = indent,
                                         .outer = open};
        if (add_scope(scopes, statement, row))
            open = (uint32_t)scopes->rows.count;
    }
}

void python_scopes_fini(struct python_scopes *scopes)
{
    vector_fini(&scopes->rows);
    buffer_fini(&scopes->names);
}

void python_scopes_qualify(const struct python_scopes *scopes, const char *name,
                           uint32_t first_line, struct buffer *to)
{
    bool is_expression = *name == '<' && !text_equal(name, "<module>"); /* a lambda, say */
    for (size_t i = scopes->rows.count; i--;) {
        const struct python_scope *row = &scopes->rows.items[i];
        if (is_expression && row->body_line <= first_line && first_line <= row->last_line) {
            put_prefix(scopes, row, to);
            break;
        }
        if (row->first_line == first_line && text_equal(name_of(scopes, row->own_name), name)) {
            name = name_of(scopes, row->name);
            break;
        }
    }
    buffer_put_text(to, name);
}

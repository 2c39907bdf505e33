#include "elf/symbols/simplify_name.h"

#include <ctype.h>

#include "base/numbers.h"
#include "base/text.h"

enum {
    SHORT_LIST_BYTES = 24, /* of a template list that is worth keeping, with its brackets */
    HASH_DIGITS = 16,
    SHOWN_HASH_DIGITS = 4,
    MOST_DEPTH = 8, /* of lists that are shortened within lists */
};

static bool is_word_byte(char byte)
{
    return isalnum((uint8_t)byte) || byte == '_';
}

/* Past an operator's name, whose signs are no brackets; `at` itself if none starts there. */
static inline const char *pass_operator(const char *name, const char *at)
{
    static const char *const SIGNS[] = {"()", "[]", "<<=", ">>=", "<=>", "->*", "<<",
                                        ">>", "<=", ">=",  "->",  "<",   ">"};
    if (*at != 'o' || at[1] != 'p' || !text_starts_with(at, "operator") ||
        (at > name && is_word_byte(at[-1])) || is_word_byte(at[8]))
        return at;
    at += 8;
    for (size_t i = 0; i < COUNT_OF(SIGNS); i++)
        if (text_starts_with(at, SIGNS[i]))
            return at + strlen(SIGNS[i]);
    return at;
}

/* Past the bracket that closes the one at `at`; NULL if none does. Within round brackets angle ones
 * may be comparisons, so they are not counted there. */
static const char *pass_group(const char *name, const char *at)
{
    size_t angles = 0, others = 0;
    do {
        const char *past = pass_operator(name, at);
        if (past != at) {
            at = past;
            continue;
        }
        char byte = *at++;
        if (!byte)
            return NULL;
        if (byte == '(' || byte == '[' || byte == '{')
            others++;
        else if (others)
            others -= byte == ')' || byte == ']' || byte == '}';
        else if (byte == '<')
            angles++;
        else if (byte == '>' && at[-2] != '-')
            angles--;
    } while (angles || others);
    return at;
}

static bool opens_group(char byte)
{
    return byte == '<' || byte == '(' || byte == '[' || byte == '{';
}

static void put_range(struct buffer *to, const char *start, const char *end)
{
    buffer_put(to, start, (size_t)(end - start));
}

/* What libraries put in names for the linker's sake. Gives the length of such a part at `at`. */
static size_t noise_length(const char *at)
{
    if (*at != '[' && *at != ':')
        return 0;
    if (text_starts_with(at, "[abi:"))
        return strcspn(at, "]") + (strchr(at, ']') != NULL);
    if (text_starts_with(at, "::__cxx11::"))
        return strlen("::__cxx11");
    return text_starts_with(at, "::__1::") ? strlen("::__1") : 0;
}

/* Copies a range in which long template lists become "<...>", but for the outer `kept_levels`.
 * Rust's `<T as Trait>` follows no name, and is no such list. */
static void put_elided(struct buffer *to, const char *name, const char *at, const char *end,
                       unsigned kept_levels)
{
    const char *kept_ends[MOST_DEPTH];
    unsigned depth = 0;
    while (at < end) {
        depth -= depth && at >= kept_ends[depth - 1];
        const char *past = pass_operator(name, at);
        size_t noise = noise_length(at);
        bool is_list =
            *at == '<' && at > name && !strchr("<(&", at[-1]) && !text_starts_with(at, "<impl ");
        const char *list_end = is_list ? pass_group(name, at) : NULL;
        if (noise) {
            at += noise;
        } else if (list_end && list_end - at <= SHORT_LIST_BYTES) {
            put_range(to, at, list_end);
            at = list_end;
        } else if (list_end && depth >= kept_levels) {
            buffer_put_text(to, "<...>");
            at = list_end;
        } else {
            if (list_end)
                kept_ends[depth++] = list_end;
            past += past == at;
            put_range(to, at, past);
            at = past;
        }
    }
}

static bool is_parameter_list(const char *name, const char *at)
{
    return *at == '(' && at > name && !strchr(" :!", at[-1]); /* D's templates are f!(T) */
}

/* The name proper: after any return type, and before the last parameter list. */
struct name_parts {
    const char *start, *parameters;
};

static bool find_parts(const char *name, const char *end, struct name_parts *parts)
{
    *parts = (struct name_parts){name, end};
    const char *after_space = name;
    bool is_settled = false; /* spaces from here on are not the one after a return type */
    for (const char *at = name; at < end;) {
        const char *past = pass_operator(name, at);
        is_settled |= past != at;
        if (past == at && is_parameter_list(name, at)) {
            parts->parameters = at;
            is_settled = true;
        } else if (*at == ':') {
            parts->parameters = end; /* that list was an enclosing function's */
        } else if (*at == ' ' && !is_settled) {
            after_space = at + 1;
        }
        at = past != at ? past : opens_group(*at) ? pass_group(name, at) : at + 1;
        if (!at)
            return false;
    }
    /* Only templates state a return type. Other words before a name say "thunk to" or the like. */
    if (parts->parameters > after_space && parts->parameters[-1] == '>' && parts->parameters < end)
        parts->start = after_space;
    return true;
}

/* A lambda's name holds that of the function around it, with that one's parameters. */
static void put_path(struct buffer *to, const char *name, struct name_parts parts,
                     bool with_parameters, unsigned kept_levels)
{
    const char *unwritten = parts.start;
    for (const char *at = parts.start; at && at < parts.parameters && !with_parameters;) {
        const char *past = pass_operator(name, at);
        const char *next = past != at ? past : opens_group(*at) ? pass_group(name, at) : at + 1;
        bool is_lambda = *at == '{' && text_starts_with(at, "{lambda(");
        if (next && past == at && (is_lambda || is_parameter_list(name, at))) {
            put_elided(to, name, unwritten, is_lambda ? at + strlen("{lambda") : at, kept_levels);
            unwritten = is_lambda ? pass_group(name, at + strlen("{lambda")) : next;
            unwritten += text_starts_with(unwritten, " const::") ? strlen(" const") : 0;
        }
        at = next;
    }
    put_elided(to, name, unwritten, parts.parameters, kept_levels);
}

static const char *rust_hash(const char *name, const char *end)
{
    size_t length = strlen("::h") + HASH_DIGITS;
    if ((size_t)(end - name) <= length)
        return NULL;
    const char *hash = end - length;
    return text_starts_with(hash, "::h") && strspn(hash + 3, "0123456789abcdef") == HASH_DIGITS
               ? hash
               : NULL;
}

void name_shorten(struct buffer *to, const char *name, enum name_detail detail)
{
    const char *ending = name + strlen(name) - (text_ends_with(name, "@plt") ? strlen("@plt") : 0);
    const char *hash = rust_hash(name, ending);
    const char *end = hash ? hash : ending;
    struct name_parts parts;
    if (detail == DETAIL_WHOLE || !find_parts(name, end, &parts)) {
        buffer_put_text(to, name);
        return;
    }
    bool with_parameters = detail == DETAIL_PARAMETERS || detail == DETAIL_BOTH;
    unsigned kept_levels =
        detail == DETAIL_NESTED_TEMPLATES ? MOST_DEPTH : detail >= DETAIL_TEMPLATES;
    put_path(to, name, parts, with_parameters, kept_levels);
    if (with_parameters)
        put_elided(to, name, parts.parameters, end, 0);
    if (with_parameters && hash && hash[-1] != '>') /* types say more than a hash */
        buffer_put(to, hash, strlen("::h") + SHOWN_HASH_DIGITS);
    buffer_put_text(to, ending);
}

#include <inttypes.h>

#include "base/numbers.h"
#include "base/text.h"
#include "cli/symbols/symbols.h"
#include "elf/symbols/demangle.h"
#include "elf/symbols/simplify_name.h"
#include "io/json.h"
#include "query/filter/pattern.h"

struct entry {
    const struct symbol *symbol;
    const char *shown;
};

struct listing {
    const struct symbols *symbols;
    bool no_demangle;
    VECTOR(struct entry) entries;
    struct arena names;
    struct buffer text;
    bool failed;
};

static void listing_fini(struct listing *listing)
{
    vector_fini(&listing->entries);
    arena_fini(&listing->names);
    buffer_fini(&listing->text);
}

static void add(struct listing *listing, const struct symbol *symbol)
{
    const char *shown = symbol_name(listing->symbols, symbol);
    if (!listing->no_demangle && name_is_mangled(shown)) {
        buffer_clear(&listing->text);
        demangle(&listing->text, shown);
        const char *text = buffer_text(&listing->text);
        shown = arena_copy_text(&listing->names, text, strlen(text));
    }
    listing->failed |= !shown || !vector_push(&listing->entries, (struct entry){symbol, shown});
}

static void add_from(struct listing *listing, const struct symbol *first,
                     struct symbol_cursor *cursor)
{
    listing->failed |= cursor->failed;
    for (const struct symbol *symbol = first; symbol; symbol = symbols_next(cursor))
        add(listing, symbol);
}

enum rule { BY_NAME, BY_PREFIX, BY_GLOB, RULE_COUNT };

static bool name_matches(const char *pattern, enum rule rule, const char *name)
{
    if (rule == BY_PREFIX)
        return text_starts_with(name, pattern);
    return pattern_matches(pattern, rule == BY_NAME ? PATTERN_EXACT : PATTERN_GLOB, name);
}

static bool entry_matches(struct listing *listing, const char *pattern, enum rule rule,
                          struct entry entry)
{
    const char *linkage_name = symbol_name(listing->symbols, entry.symbol);
    if (name_matches(pattern, rule, linkage_name))
        return true;
    if (entry.shown == linkage_name)
        return false;
    buffer_clear(&listing->text);
    name_shorten(&listing->text, entry.shown, DETAIL_LEAST);
    return name_matches(pattern, rule, entry.shown) ||
           name_matches(pattern, rule, buffer_text(&listing->text));
}

/* By the first rule that matches anything. */
static void keep_matches(struct listing *listing, const char *pattern)
{
    size_t kept = 0;
    for (enum rule rule = 0; rule < RULE_COUNT && !kept; rule++)
        for (size_t i = 0; i < listing->entries.count; i++)
            if (entry_matches(listing, pattern, rule, listing->entries.items[i]))
                listing->entries.items[kept++] = listing->entries.items[i];
    listing->entries.count = kept;
}

static int compare_entries(const void *left, const void *right)
{
    const struct entry *a = left, *b = right;
    int order = strcmp(a->shown, b->shown);
    return order ? order : COMPARE(a->symbol, b->symbol);
}

/* The index by name answers for linkage names; demangled ones have to be made first. */
static void gather(struct listing *listing, const char *pattern)
{
    const struct symbols *symbols = listing->symbols;
    struct symbol_cursor cursor;
    if (pattern)
        add_from(listing, symbols_find(symbols, pattern, &cursor), &cursor);
    if (!listing->entries.count && listing->no_demangle)
        add_from(listing, symbols_find_prefix(symbols, pattern ? pattern : "", &cursor), &cursor);
    if (listing->entries.count)
        return;
    for (size_t i = 0; i < symbols->rows.count; i++)
        add(listing, &symbols->rows.items[i]);
    if (pattern)
        keep_matches(listing, pattern);
    vector_sort(&listing->entries, compare_entries);
}

static uint32_t stated_size(const struct symbol *symbol)
{
    return symbol->unsized ? 0 : symbol->size;
}

static void print_text(struct output *out, const struct listing *listing, int address_digits)
{
    for (size_t i = 0; i < listing->entries.count && !output_failed(out); i++) {
        const struct symbol *symbol = listing->entries.items[i].symbol;
        output_printf(out, "0x%0*" PRIx64 " %7" PRIu32 "  ", address_digits, symbol->address,
                      stated_size(symbol));
        output_safe_text(out, listing->entries.items[i].shown);
        if (symbol->label_kind >= LABEL_VERSION) {
            output_text(out, symbol->label_kind == LABEL_VERSION ? "@@" : "@");
            output_safe_text(out, symbol_label(listing->symbols, symbol));
        }
        output_char(out, '\n');
    }
}

static void print_json(struct output *out, const struct listing *listing)
{
    struct json json = {.out = out};
    json_array(&json, NULL);
    for (size_t i = 0; i < listing->entries.count && !output_failed(out); i++) {
        struct entry entry = listing->entries.items[i];
        json_object(&json, NULL);
        json_string(&json, "name", entry.shown);
        if (!text_equal(entry.shown, symbol_name(listing->symbols, entry.symbol)))
            json_string(&json, "linkage_name", symbol_name(listing->symbols, entry.symbol));
        if (entry.symbol->label_kind >= LABEL_VERSION) {
            json_string(&json, "version", symbol_label(listing->symbols, entry.symbol));
            json_bool(&json, "default_version", entry.symbol->label_kind == LABEL_VERSION);
        }
        json_address(&json, "address", entry.symbol->address);
        json_int(&json, "size", stated_size(entry.symbol));
        json_end_object(&json);
    }
    json_end_array(&json);
}

bool list_functions(struct cli *cli, const struct symbols_request *request, const char *pattern,
                    struct error *err)
{
    SCOPED(listing) listing = {binary_symbols(request->binary), request->no_demangle};
    gather(&listing, pattern);
    if (listing.failed || listing.text.failed)
        return fail_memory(err);
    if (!binary_check(request->binary, err))
        return false;
    const char *path = binary_facts(request->binary)->path;
    const struct symbols *symbols = listing.symbols;
    if (!symbols->rows.count)
        return fail(err, "%s names no function; give its debug file's folder with --debug-dir",
                    path);
    if (!listing.entries.count && pattern && strchr(pattern, '*'))
        return fail(err, "%s has no function that matches '%s'; leave it out to list them all",
                    path, pattern);
    if (!listing.entries.count)
        return fail(err, "%s has no function that matches '%s'; try a glob such as '*%s*'", path,
                    pattern, pattern);
    bool is_wide = symbols->rows.items[symbols->rows.count - 1].address > UINT32_MAX;
    if (request->json)
        print_json(cli->out, &listing);
    else
        print_text(cli->out, &listing, is_wide ? 16 : 8);
    return true;
}

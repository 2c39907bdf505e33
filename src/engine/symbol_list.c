#include "engine/symbol_list.h"

#include "base/numbers.h"
#include "base/text.h"
#include "elf/symbols/demangle.h"
#include "elf/symbols/simplify_name.h"
#include "query/filter/pattern.h"

void symbol_list_fini(struct symbol_list *listing)
{
    vector_fini(&listing->entries);
    arena_fini(&listing->names);
    buffer_fini(&listing->text);
}

static void add(struct symbol_list *listing, const struct symbol *symbol)
{
    const char *shown = symbol_name(listing->symbols, symbol);
    if (!listing->no_demangle && name_is_mangled(shown)) {
        buffer_clear(&listing->text);
        demangle(&listing->text, shown);
        const char *text = buffer_text(&listing->text);
        shown = arena_copy_text(&listing->names, text, strlen(text));
    }
    listing->failed |=
        !shown || !vector_push(&listing->entries, (struct listed_symbol){symbol, shown});
}

static void add_from(struct symbol_list *listing, const struct symbol *first,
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

static bool entry_matches(struct symbol_list *listing, const char *pattern, enum rule rule,
                          struct listed_symbol entry)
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
static void keep_matches(struct symbol_list *listing, const char *pattern)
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
    const struct listed_symbol *a = left, *b = right;
    int order = strcmp(a->shown, b->shown);
    return order ? order : COMPARE(a->symbol, b->symbol);
}

/* The index by name answers for linkage names; demangled ones have to be made first. */
bool symbol_list_init(struct symbol_list *listing, const char *pattern, struct error *err)
{
    const struct symbols *symbols = listing->symbols;
    struct symbol_cursor cursor;
    if (pattern)
        add_from(listing, symbols_find(symbols, pattern, &cursor), &cursor);
    if (!listing->entries.count && listing->no_demangle)
        add_from(listing, symbols_find_prefix(symbols, pattern ? pattern : "", &cursor), &cursor);
    if (!listing->entries.count) {
        for (size_t i = 0; i < symbols->rows.count; i++)
            add(listing, &symbols->rows.items[i]);
        if (pattern)
            keep_matches(listing, pattern);
        vector_sort(&listing->entries, compare_entries);
    }
    return !(listing->failed || listing->text.failed) || fail_memory(err);
}

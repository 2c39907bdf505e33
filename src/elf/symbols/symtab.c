#include "elf/symbols/symtab.h"

#include <stdatomic.h>

#include "base/bsearch.h"
#include "base/cleanup.h"
#include "base/numbers.h"
#include "base/text.h"

/* How many symbols a look-up passes over to find an enclosing function. */
enum { MOST_NESTED = 16 };

void symbols_fini(struct symbols *symbols)
{
    vector_fini(&symbols->rows);
    vector_fini(&symbols->labels);
    buffer_fini(&symbols->text);
    free(atomic_exchange(&symbols->by_name, NULL));
}

const char *symbol_label(const struct symbols *symbols, const struct symbol *symbol)
{
    if (symbol->label_kind == LABEL_NONE)
        return "";
    return (const char *)symbols->text.bytes + symbols->labels.items[symbol->label];
}

/* Lower is better: `read` before `__read`, `free` before `cfree@GLIBC_2.2.5`, exported before
 * local. A weak name is often a default that stands for the global one. */
static unsigned alias_rank(const struct symbols *symbols, const struct symbol *symbol)
{
    const char *name = symbol_name(symbols, symbol);
    unsigned underscores = (unsigned)MIN(strspn(name, "_"), 3);
    return (unsigned)symbol->unsized << 6 | (unsigned)(strchr(name, '.') != NULL) << 5 |
           (unsigned)(symbol->label_kind == LABEL_OLD_VERSION) << 4 | underscores << 2 |
           symbol->binding;
}

static int compare_aliases(const void *left, const void *right, void *table)
{
    const struct symbol *a = left, *b = right;
    const char *a_name = symbol_name(table, a), *b_name = symbol_name(table, b);
    int order = COMPARE(alias_rank(table, a), alias_rank(table, b));
    order = order ? order : COMPARE(strlen(a_name), strlen(b_name));
    order = order ? order : strcmp(a_name, b_name);
    return order ? order : COMPARE((unsigned)b->label_kind, (unsigned)a->label_kind);
}

/* One pass of a radix sort, by the byte of the address at `shift`. */
static void distribute(const struct symbol *from, struct symbol *to, size_t count, unsigned shift)
{
    size_t next[UINT8_MAX + 2] = {0};
    for (size_t i = 0; i < count; i++)
        next[(uint8_t)(from[i].address >> shift) + 1]++;
    for (size_t byte = 1; byte <= UINT8_MAX; byte++)
        next[byte] += next[byte - 1];
    for (size_t i = 0; i < count; i++)
        to[next[(uint8_t)(from[i].address >> shift)]++] = from[i];
}

static bool sort_by_address(struct symbol *rows, size_t count)
{
    uint64_t differing = 0;
    bool sorted = true;
    for (size_t i = 1; i < count; i++) {
        differing |= rows[i].address ^ rows[0].address;
        sorted &= rows[i - 1].address <= rows[i].address;
    }
    if (sorted)
        return true;
    AUTO_FREE struct symbol *spare = array_new(count, sizeof *spare);
    for (unsigned shift = 0; spare && shift < 64; shift += 8) {
        if (!(uint8_t)(differing >> shift))
            continue;
        distribute(rows, spare, count, shift);
        memcpy(rows, spare, count * sizeof *rows);
    }
    return spare != NULL;
}

/* The same symbol can stand in several tables, with or without its version. */
static bool repeats(const struct symbols *symbols, const struct symbol *kept, size_t count,
                    const struct symbol *symbol)
{
    for (size_t i = count - MIN(count, MOST_NESTED); i < count; i++) {
        if (text_equal(symbol_name(symbols, &kept[i]), symbol_name(symbols, symbol)) &&
            (symbol->label_kind < LABEL_VERSION ||
             text_equal(symbol_label(symbols, &kept[i]), symbol_label(symbols, symbol))))
            return true;
    }
    return false;
}

/* Moves the rows from `first` to `end`, which share an address, down to `kept`. */
static size_t keep_aliases(struct symbols *symbols, size_t first, size_t end, size_t kept)
{
    struct symbol *rows = symbols->rows.items;
    if (end - first > 1)
        qsort_r(rows + first, end - first, sizeof *rows, compare_aliases, symbols);
    uint64_t room =
        end < symbols->rows.count ? rows[end].address - rows[first].address : UINT32_MAX;
    size_t start = kept;
    for (size_t i = first; i < end; i++) {
        if (repeats(symbols, rows + start, kept - start, &rows[i]))
            continue;
        rows[kept] = rows[i];
        if (rows[kept].unsized)
            rows[kept].size = (uint32_t)MIN(rows[kept].size, room);
        kept++;
    }
    return kept;
}

void symbols_finish(struct symbols *symbols)
{
    const struct symbol *rows = symbols->rows.items;
    if (symbols->text.failed || !sort_by_address(symbols->rows.items, symbols->rows.count)) {
        symbols->text.failed = true;
        symbols->rows.count = 0;
    }
    size_t kept = 0;
    uint64_t covered_end = 0;
    for (size_t first = 0, end; first < symbols->rows.count; first = end) {
        uint64_t address = rows[first].address;
        bool is_inner_label = address < covered_end;
        for (end = first; end < symbols->rows.count && rows[end].address == address; end++) {
            is_inner_label &= rows[end].unsized;
            covered_end = MAX(covered_end, rows[end].unsized ? 0 : address + rows[end].size);
        }
        if (!is_inner_label)
            kept = keep_aliases(symbols, first, end, kept);
    }
    symbols->rows.count = kept;
}

static size_t count_below(const struct symbols *symbols, uint64_t address)
{
    return COUNT_LEADING(i, symbols->rows.count, symbols->rows.items[i].address < address);
}

const struct symbol *symbols_at(const struct symbols *symbols, uint64_t address)
{
    const struct symbol *rows = symbols->rows.items;
    size_t end = address == UINT64_MAX ? symbols->rows.count : count_below(symbols, address + 1);
    for (unsigned tries = 0; end && tries < MOST_NESTED; tries++) {
        size_t first = end - 1;
        if (first && rows[first - 1].address == rows[first].address)
            first = count_below(symbols, rows[first].address);
        for (size_t i = first; i < MIN(end, first + MOST_NESTED); i++)
            if (address - rows[i].address < rows[i].size)
                return &rows[i];
        end = first;
    }
    return NULL;
}

bool symbols_is_equal_alias(const struct symbols *symbols, const struct symbol *best,
                            const char *name)
{
    const struct symbol *end = symbols->rows.items + symbols->rows.count;
    unsigned rank = alias_rank(symbols, best);
    for (const struct symbol *alias = best;
         alias < end && alias->address == best->address && alias_rank(symbols, alias) == rank;
         alias++) {
        if (text_equal(symbol_name(symbols, alias), name))
            return true;
    }
    return false;
}

static const char *row_name(const struct symbols *symbols, uint32_t row)
{
    return symbol_name(symbols, &symbols->rows.items[row]);
}

/* Among equal names the current version comes first, and then the lower address. */
static int compare_names(const void *left, const void *right, void *table)
{
    const struct symbols *symbols = table;
    uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;
    int order = strcmp(row_name(symbols, a), row_name(symbols, b));
    order = order ? order
                  : COMPARE(symbols->rows.items[a].label_kind == LABEL_OLD_VERSION,
                            symbols->rows.items[b].label_kind == LABEL_OLD_VERSION);
    return order ? order : COMPARE(a, b);
}

/* Threads that race each build an index, and all use the first that is published. */
static const uint32_t *name_index(const struct symbols *table)
{
    struct symbols *symbols = (struct symbols *)table;
    uint32_t *published = atomic_load(&symbols->by_name);
    if (published)
        return published;
    AUTO_FREE uint32_t *index = array_new(symbols->rows.count, sizeof *index);
    if (!index)
        return NULL;
    for (size_t row = 0; row < symbols->rows.count; row++)
        index[row] = (uint32_t)row;
    qsort_r(index, symbols->rows.count, sizeof *index, compare_names, symbols);
    return atomic_compare_exchange_strong(&symbols->by_name, &published, index) ? TAKE(index)
                                                                                : published;
}

struct name_key {
    const char *text;
    size_t length;
    bool is_prefix;
};

static int compare_with_key(const char *name, struct name_key key)
{
    int order = strncmp(name, key.text, key.length);
    return order ? order : !key.is_prefix && name[key.length];
}

/* The first place whose name compares with the key as `least` or more. */
static size_t name_bound(const struct symbols *symbols, const uint32_t *index, struct name_key key,
                         int least)
{
    return COUNT_LEADING(i, symbols->rows.count,
                         compare_with_key(row_name(symbols, index[i]), key) < least);
}

static struct symbol_cursor cursor_for(const struct symbols *symbols, struct name_key key)
{
    const uint32_t *index = name_index(symbols);
    if (!index)
        return (struct symbol_cursor){.failed = true};
    return (struct symbol_cursor){symbols, index + name_bound(symbols, index, key, 0),
                                  index + name_bound(symbols, index, key, 1), NULL, false};
}

static bool has_version(const struct symbols *symbols, const struct symbol *symbol,
                        const char *version)
{
    bool wants_current = version[1] == '@';
    return (symbol->label_kind == LABEL_VERSION ||
            (symbol->label_kind == LABEL_OLD_VERSION && !wants_current)) &&
           text_equal(symbol_label(symbols, symbol), version + 1 + wants_current);
}

const struct symbol *symbols_next(struct symbol_cursor *cursor)
{
    while (cursor->next != cursor->end) {
        const struct symbol *symbol = &cursor->symbols->rows.items[*cursor->next++];
        if (!cursor->version || has_version(cursor->symbols, symbol, cursor->version))
            return symbol;
    }
    return NULL;
}

const struct symbol *symbols_find(const struct symbols *symbols, const char *name,
                                  struct symbol_cursor *cursor)
{
    struct symbol_cursor unwanted;
    cursor = cursor ? cursor : &unwanted;
    const char *version = text_ends_with(name, "@plt") ? NULL : strchr(name, '@');
    size_t length = version ? (size_t)(version - name) : strlen(name);
    *cursor = cursor_for(symbols, (struct name_key){name, length, false});
    cursor->version = version;
    return symbols_next(cursor);
}

const struct symbol *symbols_find_prefix(const struct symbols *symbols, const char *prefix,
                                         struct symbol_cursor *cursor)
{
    *cursor = cursor_for(symbols, (struct name_key){prefix, strlen(prefix), true});
    return symbols_next(cursor);
}

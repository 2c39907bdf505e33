/* Functions of an ELF file by address and by name. */
#include "api/api.h"
#include "elf/binary.h"

/* Once the table is read, the binary has no more use for the options that it borrows. */
struct cairn_symbols {
    struct binary *binary;
    const struct symbols *table;
};

DEFINE_AUTO(cairn_symbols);

static struct cairn_symbols *open_symbols(const char *path, const struct binary_options *options,
                                          struct error *err)
{
    AUTO(cairn_symbols) *symbols = calloc(1, sizeof *symbols);
    if (!symbols)
        return as_null(fail_memory(err));
    if (!(symbols->binary = binary_open(path, options, err)))
        return NULL;
    symbols->table = binary_symbols(symbols->binary);
    if (!binary_check(symbols->binary, err))
        return NULL;
    /* Builds the index of names now, so that a look-up cannot fail. */
    struct symbol_cursor cursor = {0};
    symbols_find(symbols->table, "", &cursor);
    return cursor.failed ? as_null(fail_memory(err)) : TAKE(symbols);
}

struct cairn_symbols *cairn_symbols_open(struct cairn_context *context, const char *path,
                                         const struct cairn_open_options *options)
{
    struct binary_options own = {.monitor = &context->monitor};
    bool ready = api_begin(context, "reading symbols") && api_check_path(path, &context->error) &&
                 api_read_search(&own.search, options, &context->error);
    return api_end_with(context, ready ? open_symbols(path, &own, &context->error) : NULL);
}

void cairn_symbols_free(struct cairn_symbols *symbols)
{
    if (symbols)
        binary_free(symbols->binary);
    free(symbols);
}

static const char *describe(const struct cairn_symbols *symbols, const struct symbol *symbol,
                            uint64_t *start, uint64_t *length)
{
    if (!symbol)
        return NULL;
    if (start)
        *start = symbol->address;
    if (length)
        *length = symbol->size;
    return symbol_name(symbols->table, symbol);
}

const char *cairn_symbols_at(const struct cairn_symbols *symbols, uint64_t address, uint64_t *start,
                             uint64_t *length)
{
    return describe(symbols, symbols_at(symbols->table, address), start, length);
}

const char *cairn_symbols_find(const struct cairn_symbols *symbols, const char *name, size_t index,
                               uint64_t *start, uint64_t *length)
{
    struct symbol_cursor cursor;
    const struct symbol *symbol = symbols_find(symbols->table, name, &cursor);
    for (; symbol && index; index--)
        symbol = symbols_next(&cursor);
    return describe(symbols, symbol, start, length);
}

#include <inttypes.h>

#include "base/text.h"
#include "cli/symbols/symbols.h"
#include "io/json.h"

static uint32_t stated_size(const struct symbol *symbol)
{
    return symbol->unsized ? 0 : symbol->size;
}

static void print_text(struct output *out, const struct symbol_list *listing, int address_digits)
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

static void print_json(struct output *out, const struct symbol_list *listing)
{
    struct json json = {.out = out};
    json_array(&json, NULL);
    for (size_t i = 0; i < listing->entries.count && !output_failed(out); i++) {
        struct listed_symbol entry = listing->entries.items[i];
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
    SCOPED(symbol_list) listing = {binary_symbols(request->binary), request->no_demangle};
    if (!symbol_list_init(&listing, pattern, err) || !binary_check(request->binary, err))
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

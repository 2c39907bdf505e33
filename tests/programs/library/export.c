/* export FILE FORMAT INCLUDE [PROCESS]: writes to standard output through libcairn. */
#include <cairn.h>
#include <stdlib.h>

int main(int count, char **arguments)
{
    struct cairn_context *context = cairn_context_new(NULL);
    struct cairn_selection selection = {sizeof selection};
    selection.processes = count > 4 ? (const char *const *)arguments + 4 : NULL;
    struct cairn_export_options options = {sizeof options, strtoul(arguments[3], NULL, 0)};
    struct cairn_profile *whole = cairn_open(context, arguments[1], NULL);
    struct cairn_profile *part = cairn_select(context, whole, &selection);
    struct cairn_profile *again = cairn_select(context, part, NULL);
    bool ok = options.include ? cairn_export_with(context, again, arguments[2], "-", &options)
                              : cairn_export(context, again, arguments[2], "-");
    cairn_profile_free(again);
    cairn_profile_free(part);
    cairn_profile_free(whole);
    cairn_context_free(context);
    return !ok;
}

/* One symbol a line, for --symbol-ordering-file. */
#include "format/common/optimized_module.h"
#include "pgo/function_order.h"

static bool write_order(const struct profile *profile, struct output *out,
                        const struct write_options *options, struct error *err)
{
    SCOPED(sampled_module) module = {0};
    if (!open_optimized_module(&module, profile, options, "symbol-order", err))
        return false;
    AUTO_FREE uint32_t *order = function_order(&module);
    /* Local symbols may share a name, and lld warns of repeats. */
    SCOPED(string_pool) written = {0};
    for (size_t i = 0; order && i < sampled_function_count(&module); i++) {
        const char *name = sampled_name(&module, order[i]);
        string_id id = string_pool_find(&written, name);
        if (id)
            continue;
        if (!string_pool_intern(&written, name, strlen(name), &id))
            return fail_memory(err);
        output_safe_text(out, name);
        output_char(out, '\n');
    }
    return order || fail_memory(err);
}

const struct format format_symbol_order = {
    .name = "symbol-order",
    .one_event = true,
    .one_module = true,
    .whole_names = true,
    .detail = DETAIL_PROCESSES,
    .write = write_order,
};

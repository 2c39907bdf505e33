#include "base/text.h"
#include "format/common/lines.h"
#include "format/folded/folded.h"
#include "query/flame_tree.h"

static const char *suffix_of(const struct call_node *node)
{
    if (node->code == CODE_MANAGED)
        return SUFFIX_JIT;
    if (node->inlined)
        return SUFFIX_INLINED;
    if (node->code == CODE_KERNEL)
        return SUFFIX_KERNEL;
    return node->code == CODE_JIT ? SUFFIX_JIT : "";
}

/* A `;` becomes `:`, as the tools that read this format expect. */
static void put_field(struct buffer *line, const struct call_node *node, const char *name)
{
    if (node->parent)
        buffer_put_byte(line, ';');
    else if (line_is_remark(name))
        buffer_printf(line, "\\x%02x", (uint8_t)*name++);
    size_t start = line->size;
    text_put_safe(line, name);
    for (size_t i = start; i < line->size; i++)
        if (line->bytes[i] == ';')
            line->bytes[i] = ':';
    buffer_put_text(line, suffix_of(node));
}

bool folded_write(const struct profile *profile, struct output *out,
                  const struct write_options *options, struct error *err)
{
    SCOPED(call_graph) tree = {0};
    if (!flame_tree_init(&tree, profile, options->count, err))
        return false;
    AUTO_FREE size_t *line_size = array_new(tree.nodes.count, sizeof *line_size); /* by node */
    if (!line_size)
        return fail_memory(err);

    SCOPED(buffer) line = {0};
    for (uint32_t id = 0; (id = call_graph_next(&tree, id, 0)) && !output_failed(out);) {
        const struct call_node *node = &tree.nodes.items[id];
        line.size = line_size[node->parent];
        put_field(&line, node, flame_node_name(node, profile));
        line_size[id] = line.size;
        if (!node->is_leaf)
            continue;
        output_buffer(out, &line);
        output_char(out, ' ');
        output_decimal(out, node->self.weight,
                       options->count ? 1 : profile_shown_event(profile)->scale);
        output_char(out, '\n');
    }
    return true;
}

#include "analysis/event_loop/node_callbacks.h"

#include "base/text.h"
#include "profile/managed.h"

/* What lies between a node and the loop above it. */
enum way { BY_NODE, BY_HTTP_SERVER, BY_PACKAGE, BY_ROUTER, BY_PROGRAM };

struct place {
    node_id copy, loop; /* in the new graph; the latter is 0 outside any loop */
    enum way way;
};

/* NULL unless it is JavaScript from a file. */
static const char *script_of(const struct profile *profile, const struct call_node *node)
{
    if (node->kind != NODE_FUNCTION || node->code != CODE_MANAGED)
        return NULL;
    const struct function *function = &profile->functions.items[node->subject];
    const char *language = language_of_module(profile_module_name(profile, function->module));
    bool is_script = function->file && language && text_equal(language, "javascript");
    return is_script ? profile_text(profile, function->file) : NULL;
}

/* What an HTTP server calls for every request is a router, if it calls more of the program. */
static enum way way_through(enum way above, const char *script)
{
    bool is_own = script && !text_starts_with(script, "node:") && !strstr(script, "/node_modules/");
    if (above >= BY_ROUTER)
        return BY_PROGRAM;
    if (is_own)
        return above == BY_HTTP_SERVER ? BY_ROUTER : BY_PROGRAM;
    if (script && !text_starts_with(script, "node:"))
        return BY_PACKAGE;
    return script && text_equal(script, "node:_http_server") ? BY_HTTP_SERVER : above;
}

static struct place place_under(struct call_graph *lifted, const struct profile *profile,
                                struct place above, const struct call_node *node)
{
    const char *script = script_of(profile, node);
    bool is_handler =
        above.loop && above.way != BY_PROGRAM && way_through(BY_NODE, script) == BY_PROGRAM;
    node_id copy = call_graph_child(lifted, is_handler ? above.loop : above.copy, node);
    if (node->kind == NODE_FUNCTION &&
        text_equal(profile_function_name(profile, node->subject), "uv_run"))
        return (struct place){copy, copy, BY_NODE};
    return (struct place){copy, above.loop, way_through(above.way, script)};
}

bool node_callbacks_lift(struct call_graph *graph, const struct profile *profile, struct error *err)
{
    if (!profile_has_managed_code(profile))
        return true;
    SCOPED(call_graph) lifted = {0};
    AUTO_FREE struct place *places = array_new(graph->nodes.count, sizeof *places);
    if (!places || !call_graph_start(&lifted, err))
        return fail_memory(err);
    for (node_id id = 0; id < graph->nodes.count; id++) {
        const struct call_node *node = &graph->nodes.items[id];
        if (id)
            places[id] = place_under(&lifted, profile, places[node->parent], node);
        if (node->is_leaf)
            call_graph_charge(&lifted, places[id].copy, node->self);
    }
    lifted.leaves = TAKE(graph->leaves);
    for (size_t row = 0; lifted.leaves && row < profile->samples.rows; row++)
        if (lifted.leaves[row] != NO_LEAF)
            lifted.leaves[row] = places[lifted.leaves[row]].copy;
    call_graph_fini(graph);
    *graph = lifted;
    lifted = (struct call_graph){0};
    return call_graph_finish(graph, err);
}

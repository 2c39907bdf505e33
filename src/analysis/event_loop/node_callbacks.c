#include "analysis/event_loop/node_callbacks.h"

#include "base/text.h"
#include "profile/managed.h"

/* What lies between a node and the loop above it. */
enum route { BY_NODE, BY_HTTP_SERVER, BY_PACKAGE, BY_ROUTER, BY_PROGRAM };

struct place {
    node_id loop; /* 0 outside any */
    enum route route;
};

static bool is_own(const char *script)
{
    return script && !text_starts_with(script, "node:") && !strstr(script, "/node_modules/");
}

bool node_call_is_work(const struct profile *profile, const struct call_node *caller,
                       const struct call_node *callee)
{
    return is_own(call_node_script(profile, caller, LANGUAGE_JAVASCRIPT)) &&
           !is_own(call_node_script(profile, callee, LANGUAGE_JAVASCRIPT));
}

/* What an HTTP server calls for every request is a router, if it calls more of the program. */
static enum route route_through(enum route above, const char *script)
{
    if (above >= BY_ROUTER)
        return BY_PROGRAM;
    if (is_own(script))
        return above == BY_HTTP_SERVER ? BY_ROUTER : BY_PROGRAM;
    if (script && !text_starts_with(script, "node:"))
        return BY_PACKAGE;
    return script && text_equal(script, "node:_http_server") ? BY_HTTP_SERVER : above;
}

static bool is_loop(const struct profile *profile, const struct call_node *node)
{
    return node->kind == NODE_FUNCTION &&
           text_equal(profile_function_name(profile, node->subject), "uv_run");
}

bool node_callbacks_lift(struct call_tree *tree, const struct profile *profile, struct error *err)
{
    if (!profile_has_managed_code(profile))
        return true;
    AUTO_FREE struct place *places = array_new(tree->nodes.count, sizeof *places);
    AUTO_FREE node_id *callers = array_new(tree->nodes.count, sizeof *callers);
    if (!places || !callers)
        return fail_memory(err);
    for (node_id id = 1; id < tree->nodes.count; id++) {
        const struct call_node *node = &tree->nodes.items[id];
        const struct place above = places[node->parent];
        const char *script = call_node_script(profile, node, LANGUAGE_JAVASCRIPT);
        bool is_handler = above.loop && above.route != BY_PROGRAM && is_own(script);
        callers[id] = is_handler ? above.loop : node->parent;
        places[id] = is_loop(profile, node)
                         ? (struct place){id, BY_NODE}
                         : (struct place){above.loop, route_through(above.route, script)};
    }
    return call_tree_regraft(tree, callers, profile->samples.rows, err);
}

/*
 * Only a fork indents: a sole callee stands straight below its caller. Past MOST_GUIDES forks the
 * outer guides give way to their number, so that no depth pushes names off the screen.
 */
#include "cli/tree_output.h"

#include <math.h>

#include "base/text.h"
#include "cli/console.h"
#include "cli/print_costs.h"

enum {
    MOST_GUIDES = 10,
    FEWEST_GUIDES = 2,
    GUIDES_DROPPED = 6,
    GUIDE_WIDTH = 2,
    COUNTER_WIDTH = 6,
    MANY_CALLEES = 20
};

/* A node on the path from the top. */
struct step {
    node_id node;
    node_id next;     /* the child to visit next; 0 when none is left */
    size_t shown;     /* the lines that its children take */
    size_t hidden;    /* the children below the threshold, if they are worth a line; or 0 */
    struct cost rest; /* their cost */
    uint64_t depth;   /* in functions */
    size_t number;    /* its place in the output */
};

struct printer {
    struct output *out;
    const struct tree_view *view;
    const struct call_node *nodes;
    VECTOR(struct step) path;
    VECTOR(bool) guides; /* for each fork on the path, whether more branches follow */
    size_t printed;
    struct labeller labeller;
    struct buffer label;
    struct json *json; /* NULL for text */
    bool colour;
};

static void printer_fini(struct printer *printer)
{
    vector_fini(&printer->path);
    vector_fini(&printer->guides);
    labeller_fini(&printer->labeller);
    buffer_fini(&printer->label);
}

static bool is_heavy(const struct printer *printer, struct cost cost)
{
    return fabs((double)cost.weight) >= printer->view->limits.least_weight;
}

static node_id shown_from(const struct printer *printer, node_id node)
{
    while (node && !is_heavy(printer, printer->nodes[node].total))
        node = printer->nodes[node].next_sibling;
    return node;
}

static struct step step_for(const struct printer *printer, node_id node, uint64_t depth)
{
    struct step step = {.node = node, .depth = depth, .number = printer->printed};
    if (depth && depth == printer->view->limits.depth)
        return step;
    const struct call_node *nodes = printer->nodes;
    step.next = shown_from(printer, nodes[node].first_child);
    for (node_id id = nodes[node].first_child; id; id = nodes[id].next_sibling) {
        bool heavy = is_heavy(printer, nodes[id].total);
        step.shown += heavy;
        step.hidden += !heavy;
        cost_add(&step.rest, heavy ? (struct cost){0} : nodes[id].total);
    }
    if (!is_heavy(printer, step.rest) || (!step.shown && step.hidden < MANY_CALLEES))
        step.hidden = 0;
    step.shown += step.hidden > 0;
    return step;
}

static const char *task_name(const struct profile *profile, const struct call_node *node)
{
    string_id name = node->kind == NODE_PROCESS ? profile->processes.items[node->subject].name
                                                : profile->threads.items[node->subject].name;
    return name ? profile_text(profile, name) : "[unknown]";
}

/* 0 if it is not known, or the node stands for several. */
static int32_t task_id(const struct tree_view *view, const struct call_node *node)
{
    if (view->merged)
        return 0;
    return node->kind == NODE_PROCESS ? view->profile->processes.items[node->subject].pid
                                      : view->profile->threads.items[node->subject].tid;
}

static bool enters_kernel(const struct tree_view *view, node_id node)
{
    return !view->inverted && call_tree_enters_kernel(view->graph, node);
}

static const char *label_of(struct printer *printer, node_id id)
{
    const struct call_node *node = &printer->nodes[id];
    struct buffer *label = &printer->label;
    buffer_clear(label);
    if (node->kind == NODE_FUNCTION) {
        buffer_put_text(label, labeller_name(&printer->labeller, node->subject));
        buffer_put_text(label, node->inlined ? " [i]" : node->code == CODE_JIT ? " [j]" : "");
        if (node->code == CODE_KERNEL)
            buffer_put_text(label, enters_kernel(printer->view, id) ? " [into kernel]" : " [k]");
    } else if (id) {
        buffer_printf(label, "%s %s", node->kind == NODE_PROCESS ? "process" : "thread",
                      task_name(printer->view->profile, node));
        if (task_id(printer->view, node))
            buffer_printf(label, " (%d)", task_id(printer->view, node));
    }
    return id ? buffer_text(label) : "all";
}

static const char *colour_of(const struct call_node *node)
{
    if (node->kind != NODE_FUNCTION)
        return "\033[1m";
    return node->code == CODE_KERNEL ? "\033[36m" : node->code == CODE_MARKER ? "\033[33m" : "";
}

/* Gives the columns used. */
static size_t print_guides(struct printer *printer, bool at_fork)
{
    size_t count = printer->guides.count;
    size_t dropped = 0;
    if (count > MOST_GUIDES) {
        dropped = (count - FEWEST_GUIDES) / GUIDES_DROPPED * GUIDES_DROPPED;
        output_printf(printer->out, "+%-*zu", COUNTER_WIDTH - 1, dropped);
    }
    for (size_t i = dropped; i < count; i++) {
        bool more = printer->guides.items[i];
        if (at_fork && i + 1 == count)
            output_text(printer->out, more ? "├ " : "└ ");
        else
            output_text(printer->out, more ? "│ " : "  ");
    }
    return (count - dropped) * GUIDE_WIDTH + (dropped ? COUNTER_WIDTH : 0);
}

#define TOTAL_CELLS "%6s %9s  "
#define SELF_CELL "%6s  "
enum { TOTAL_WIDTH = 18, SELF_WIDTH = 8 };

static void print_line(struct printer *printer, const struct call_node *node, const char *label,
                       bool at_fork)
{
    struct cost whole = printer->nodes[0].total;
    struct quantity weight = figures_weight(printer->view->profile, node->total.weight);
    size_t used = TOTAL_WIDTH + MAX(strlen(weight.text), 9) - 9;
    output_printf(printer->out, TOTAL_CELLS, cost_share(node->total, whole).text, weight.text);
    if (!printer->view->inverted) {
        output_printf(printer->out, SELF_CELL,
                      node->self.weight ? cost_share(node->self, whole).text : "");
        used += SELF_WIDTH;
    }
    used += print_guides(printer, at_fork);
    const char *colour = printer->colour ? colour_of(node) : "";
    output_text(printer->out, colour);
    figures_print_fitted(printer->out, label, used);
    output_text(printer->out, *colour ? "\033[0m\n" : "\n");
}

static void print_rest(struct printer *printer, const struct step *step)
{
    buffer_clear(&printer->label);
    buffer_printf(&printer->label, "(%s smaller)", quantity_count((int64_t)step->hidden).text);
    if (step->shown > 1)
        printer->guides.items[printer->guides.count - 1] = false;
    print_line(printer, &(struct call_node){.kind = NODE_FUNCTION, .total = step->rest},
               buffer_text(&printer->label), step->shown > 1);
}

static void json_node(struct printer *printer, node_id id, const struct step *parent)
{
    static const char *const TYPES[] = {"all", "process", "thread", "function"};
    const struct tree_view *view = printer->view;
    const struct call_node *node = &printer->nodes[id];
    struct json *json = printer->json;
    json_object(json, NULL);
    json_string(json, "type", TYPES[node->kind]);
    json_int(json, "depth", (int64_t)printer->path.count);
    if (parent)
        json_int(json, "parent", (int64_t)parent->number);
    else
        json_null(json, "parent");
    if (node->kind == NODE_FUNCTION) {
        figures_json_function(json, view->profile, node->subject);
        json_string(json, "kind", code_kind_name(node->code));
        json_bool(json, "inlined", node->inlined);
        json_bool(json, "enters_kernel", enters_kernel(view, id));
    } else {
        json_string(json, "name", id ? task_name(view->profile, node) : "all");
        if (id && task_id(view, node))
            json_int(json, node->kind == NODE_PROCESS ? "pid" : "tid", task_id(view, node));
    }
    if (!view->inverted)
        figures_json_weight(json, "self", view->profile, node->self.weight);
    figures_json_weight(json, "total", view->profile, node->total.weight);
    json_int(json, "samples", (int64_t)node->total.count);
    json_end_object(json);
}

static bool enter(struct printer *printer, node_id id, const struct step *parent)
{
    const struct call_node *node = &printer->nodes[id];
    bool at_fork = parent && parent->shown > 1;
    if (at_fork)
        printer->guides.items[printer->guides.count - 1] = parent->next || parent->hidden;
    if (printer->json)
        json_node(printer, id, parent);
    else
        print_line(printer, node, label_of(printer, id), at_fork);
    struct step step =
        step_for(printer, id, parent ? parent->depth + (node->kind == NODE_FUNCTION) : 0);
    printer->printed++;
    return vector_push(&printer->path, step) &&
           (step.shown < 2 || vector_push(&printer->guides, true));
}

static bool print_nodes(struct output *out, const struct tree_view *view, struct json *json,
                        struct error *err)
{
    SCOPED(printer) printer = {
        .out = out,
        .view = view,
        .nodes = view->graph->nodes.items,
        .labeller = {.profile = view->profile},
        .json = json,
        .colour = output_is_terminal(out) && terminal_has_colour(STDOUT_FILENO),
    };
    bool sound = enter(&printer, 0, NULL);
    while (sound && printer.path.count && !output_failed(out)) {
        struct step *step = &printer.path.items[printer.path.count - 1];
        node_id child = step->next;
        if (child) {
            step->next = shown_from(&printer, printer.nodes[child].next_sibling);
            sound = enter(&printer, child, step);
            continue;
        }
        if (step->hidden && !json)
            print_rest(&printer, step);
        printer.guides.count -= step->shown > 1;
        printer.path.count--;
    }
    return (sound && !printer.label.failed) || fail_memory(err);
}

bool tree_print_text(struct output *out, const struct tree_view *view, struct error *err)
{
    figures_print_heading(out, view->profile);
    if (!cost_is_some(view->graph->nodes.items[0].total))
        return true;
    if (view->inverted)
        output_printf(out, "\n" TOTAL_CELLS "Function, and its callers below it\n", "Self", "");
    else
        output_printf(out, "\n" TOTAL_CELLS SELF_CELL "Function, and its callees below it\n",
                      "Total", "", "Self");
    return print_nodes(out, view, NULL, err);
}

bool tree_print_json(struct output *out, const struct tree_view *view, struct error *err)
{
    struct json json = {.out = out};
    json_object(&json, NULL);
    figures_json_heading(&json, view->profile);
    json_bool(&json, "inverted", view->inverted);
    json_array(&json, "nodes");
    if (!print_nodes(out, view, &json, err))
        return false;
    json_end_array(&json);
    json_end_object(&json);
    return true;
}

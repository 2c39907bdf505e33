/*
 * A flame graph in one SVG file. It is whole without its script, which adds zoom and search. The
 * root is at the top, so that the first screen shows the most however deep the stacks go.
 */
#include <inttypes.h>
#include <math.h>

#include "base/numbers.h"
#include "base/quantity.h"
#include "base/text.h"
#include "format/format.h"
#include "profile/pseudo_frames.h"
#include "query/flame_tree.h"

enum {
    ROW_PIXELS = 17,
    HEADING_PIXELS = 72,
    NARROWEST = 20000,        /* a frame narrower than this part of the whole is left out */
    NARROWEST_LABELLED = 100, /* the script labels the rest when they have room */
    BILLION = 1000000000,
};

static const uint8_t SCRIPT[] = {
#include "flame_script.inc"
};

static const char STYLE[] =
    "<style>\n"
    "text,input{font:12px system-ui,sans-serif;fill:#1c1c1c}\n"
    "#title{font-size:16px;font-weight:600}\n"
    "#reset{fill:#0b57d0;cursor:pointer}\n"
    "#search{width:100%;box-sizing:border-box}\n"
    ".f{cursor:pointer}.f rect{stroke:#fff;stroke-width:.5}.f:hover rect{stroke:#000}\n"
    ".i text{font-style:italic}.above{opacity:.55}.match rect{fill:#f28cf2}.hidden{display:none}\n"
    "</style>\n";

enum paint {
    PAINT_USER,
    PAINT_KERNEL,
    PAINT_JIT,
    PAINT_MANAGED,
    PAINT_WAITING,
    PAINT_OTHER,
    PAINT_NEGATIVE,
    PAINT_COUNT
};

/* A module chooses between a paint's two colours, and a name how light the result is. */
static const struct {
    const char *meaning;
    uint8_t from[3], to[3];
} PAINTS[PAINT_COUNT] = {
    [PAINT_USER] = {"user code", {244, 132, 96}, {246, 206, 84}},
    [PAINT_KERNEL] = {"kernel", {122, 170, 232}, {140, 160, 236}},
    [PAINT_JIT] = {"JIT", {130, 204, 120}, {160, 208, 110}},
    [PAINT_MANAGED] = {"managed code", {226, 150, 206}, {226, 150, 206}},
    [PAINT_WAITING] = {"waiting", {120, 208, 208}, {120, 208, 208}},
    [PAINT_OTHER] = {"not code", {196, 196, 196}, {196, 196, 196}},
    [PAINT_NEGATIVE] = {"negative", {176, 150, 220}, {176, 150, 220}},
};

struct box {
    double start, width; /* in weight; a negative weight is as wide as a positive one */
    uint32_t depth;
};

struct graph {
    const struct profile *profile;
    struct output *out;
    struct call_tree tree;
    struct box *boxes; /* by node */
    const char *unit;
    uint64_t scale; /* of the nodes' weights */
    uint32_t rows;
    bool uses_paint[PAINT_COUNT];
    struct buffer text;
};

static void graph_fini(struct graph *graph)
{
    call_tree_fini(&graph->tree);
    free(graph->boxes);
    buffer_fini(&graph->text);
}

static bool is_drawn(const struct graph *graph, uint32_t id)
{
    double width = graph->boxes[id].width;
    return !id || (width > 0 && width * NARROWEST >= graph->boxes[0].width);
}

static enum paint paint_of(const struct graph *graph, uint32_t id)
{
    const struct call_node *node = &graph->tree.nodes.items[id];
    const char *name = flame_node_name(node, graph->profile);
    enum marker marker = node->code == CODE_MARKER ? marker_from_name(name, strlen(name)) : 0;
    if (node->total.weight < 0)
        return PAINT_NEGATIVE;
    if (is_state_marker(marker))
        return PAINT_WAITING;
    if (!id || node->code == CODE_MARKER || node->kind == NODE_PROCESS)
        return PAINT_OTHER;
    return node->code == CODE_KERNEL    ? PAINT_KERNEL
           : node->code == CODE_JIT     ? PAINT_JIT
           : node->code == CODE_MANAGED ? PAINT_MANAGED
                                        : PAINT_USER;
}

static void lay_out(struct graph *graph)
{
    const struct call_node *nodes = graph->tree.nodes.items;
    struct box *boxes = graph->boxes;
    for (size_t id = graph->tree.nodes.count - 1; id; id--) {
        struct box *parent = &boxes[nodes[id].parent];
        boxes[id].width += fabs((double)nodes[id].self.weight);
        parent->width += boxes[id].width;
    }
    for (uint32_t id = 0; id < graph->tree.nodes.count; id++) {
        double start = boxes[id].start;
        for (uint32_t child = nodes[id].first_child; child; child = nodes[child].next_sibling) {
            boxes[child].start = start;
            boxes[child].depth = boxes[id].depth + 1;
            start += boxes[child].width;
        }
        if (is_drawn(graph, id)) {
            graph->rows = MAX(graph->rows, boxes[id].depth + 1);
            graph->uses_paint[paint_of(graph, id)] = true;
        }
    }
}

static void write_escaped(struct graph *graph, const char *text)
{
    buffer_clear(&graph->text);
    text_put_safe(&graph->text, text);
    for (text = buffer_text(&graph->text); *text;) {
        size_t plain = strcspn(text, "<>&");
        output_write(graph->out, text, plain);
        text += plain;
        if (*text)
            output_printf(graph->out, "&#%d;", *text++);
    }
}

static void write_weight(struct graph *graph, int64_t weight)
{
    double value = (double)weight / (double)graph->scale;
    if (text_equal(graph->unit, UNIT_NANOSECONDS)) {
        output_text(graph->out, quantity_duration(value).text);
    } else if (text_equal(graph->unit, UNIT_BYTES)) {
        output_text(graph->out, quantity_bytes(value).text);
    } else {
        if (graph->scale == 1)
            output_text(graph->out, quantity_count(weight).text);
        else
            output_decimal(graph->out, weight, graph->scale);
        output_char(graph->out, ' ');
        write_escaped(graph, graph->unit);
    }
}

/* `blend` and `lightness` run from 0 to 255. */
static void write_fill(struct output *out, enum paint paint, int blend, int lightness)
{
    output_text(out, " fill=\"#");
    for (size_t i = 0; i < 3; i++) {
        int from = PAINTS[paint].from[i];
        int value = from + (PAINTS[paint].to[i] - from) * blend / 255;
        output_printf(out, "%02x", value + (255 - value) * lightness / 255);
    }
    output_char(out, '"');
}

static int hash_byte(const char *text)
{
    return (int)(hash_bytes(text, strlen(text)) >> 56);
}

static void write_place(struct graph *graph, const struct box *box, bool inlined)
{
    struct output *out = graph->out;
    double whole = graph->boxes[0].width;
    int64_t start = llround(share_of(box->start, whole) * BILLION);
    int64_t width = box->depth ? llround(share_of(box->width, whole) * BILLION) : BILLION;
    output_printf(out, "<svg class=\"f%s\" x=\"", inlined ? " i" : "");
    output_decimal(out, start / 1000, BILLION / 100000);
    output_printf(out, "%%\" y=\"%" PRIu64 "\" width=\"", (uint64_t)box->depth * ROW_PIXELS);
    output_decimal(out, width / 1000, BILLION / 100000);
    output_printf(out, "%%\" height=\"%d\" data-at=\"", ROW_PIXELS);
    output_decimal(out, start, BILLION);
    output_char(out, ' ');
    output_decimal(out, width, BILLION);
    output_printf(out, " %" PRIu32 "\">", box->depth);
}

static void write_frame(struct graph *graph, uint32_t id)
{
    struct output *out = graph->out;
    const struct call_node *node = &graph->tree.nodes.items[id];
    const struct box *box = &graph->boxes[id];
    const char *name = id ? flame_node_name(node, graph->profile) : "all";
    const char *module = profile_module_name(graph->profile, node->module);
    write_place(graph, box, node->inlined);
    output_text(out, "<title>");
    write_escaped(graph, name);
    output_char(out, '\n');
    write_weight(graph, node->total.weight);
    output_text(out, ", ");
    write_escaped(graph, quantity_share(box->width, graph->boxes[0].width).text);
    output_text(out, *module ? "\n" : "");
    write_escaped(graph, module);
    output_text(out, node->inlined ? "\ninlined" : "");
    output_text(out, "</title><rect width=\"100%\" height=\"100%\"");
    write_fill(out, paint_of(graph, id), hash_byte(*module ? module : name), hash_byte(name) / 3);
    output_text(out, "/><text x=\"3\" y=\"13\">");
    if (box->width * NARROWEST_LABELLED >= graph->boxes[0].width)
        write_escaped(graph, name);
    output_text(out, "</text></svg>\n");
}

static void write_legend(struct graph *graph)
{
    enum { ENTRY_PIXELS = 90 };
    for (int paint = 0, x = 0; paint < PAINT_COUNT; paint++) {
        if (!graph->uses_paint[paint])
            continue;
        output_printf(graph->out, "<rect x=\"%d\" y=\"34\" width=\"11\" height=\"11\"", x);
        write_fill(graph->out, paint, 128, 40);
        output_printf(graph->out, "/><text x=\"%d\" y=\"44\">%s</text>\n", x + 15,
                      PAINTS[paint].meaning);
        x += ENTRY_PIXELS;
    }
}

static void write_heading(struct graph *graph, const char *title)
{
    struct output *out = graph->out;
    output_text(out,
                "<svg x=\"1%\" width=\"98%\">\n<svg width=\"74%\"><text id=\"title\" y=\"22\">");
    write_escaped(graph, title);
    output_text(out, " · ");
    write_weight(graph, graph->tree.nodes.items[0].total.weight);
    output_text(out, "</text></svg>\n");
    write_legend(graph);
    output_text(out,
                "<text id=\"details\" y=\"64\"/>\n"
                "<foreignObject class=\"hidden\" x=\"75%\" y=\"4\" width=\"25%\" height=\"28\">"
                "<input xmlns=\"http://www.w3.org/1999/xhtml\" id=\"search\" type=\"search\" "
                "placeholder=\"Search (/)\" aria-label=\"Search\"/></foreignObject>\n"
                "<text id=\"matched\" x=\"100%\" y=\"44\" text-anchor=\"end\"/>\n"
                "<text id=\"reset\" class=\"hidden\" x=\"75%\" y=\"44\">Reset zoom (Esc)</text>\n"
                "</svg>\n");
}

static void write_graph(struct graph *graph, const char *title)
{
    struct output *out = graph->out;
    output_printf(out,
                  "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
                  "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"100%%\" height=\"%" PRIu64
                  "\">\n<title>",
                  HEADING_PIXELS + (graph->rows + UINT64_C(1)) * ROW_PIXELS);
    write_escaped(graph, title);
    output_printf(out, "</title>\n%s<rect width=\"100%%\" height=\"100%%\" fill=\"#fff\"/>\n",
                  STYLE);
    write_heading(graph, title);
    output_printf(out, "<svg id=\"frames\" x=\"1%%\" y=\"%d\" width=\"98%%\">\n", HEADING_PIXELS);
    uint32_t id = 0;
    do {
        if (is_drawn(graph, id))
            write_frame(graph, id);
    } while ((id = call_tree_next(&graph->tree, id, 0)) && !output_failed(out));
    output_text(out, "</svg>\n<script><![CDATA[\n");
    output_write(out, SCRIPT, sizeof SCRIPT);
    output_text(out, "]]></script>\n</svg>\n");
}

static bool weights_are_counts(const struct profile *profile)
{
    const struct samples *samples = &profile->samples;
    for (size_t row = 0; row < samples->rows; row++)
        if (profile_shows_sample(profile, row) && samples->weight[row] != samples->count[row])
            return false;
    return true;
}

/* What follows a number: the unit, or for a plain count the event's name. */
static const char *unit_of(const struct profile *profile, bool by_count)
{
    const struct event *event = profile_shown_event(profile);
    const char *unit = profile_text(profile, event->unit);
    if (by_count)
        return "samples";
    if (!text_equal(unit, UNIT_COUNT))
        return unit;
    return weights_are_counts(profile) ? "samples" : profile_text(profile, event->name);
}

static bool write_svg(const struct profile *profile, struct output *out,
                      const struct write_options *options, struct error *err)
{
    SCOPED(graph) graph = {profile, out, .unit = unit_of(profile, options->count),
                           .scale = options->count ? 1 : profile_shown_event(profile)->scale};
    if (!flame_tree_init(&graph.tree, profile, options->count, err))
        return false;
    if (!(graph.boxes = array_new(graph.tree.nodes.count, sizeof *graph.boxes)))
        return fail_memory(err);
    lay_out(&graph);
    write_graph(&graph, export_title(profile, options));
    return !graph.text.failed || fail_memory(err);
}

const struct format format_svg = {
    .name = "svg",
    .endings = (const char *const[]){".svg", NULL},
    .detail = DETAIL_PROCESSES,
    .one_event = true,
    .write = write_svg,
};

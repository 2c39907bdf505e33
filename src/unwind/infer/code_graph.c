#include "unwind/infer/code_graph.h"

#include "base/map.h"
#include "base/numbers.h"
#include "base/vector.h"

enum { PAGE_BYTES = 4096, MOST_SEARCH_STEPS = 32768, MOST_KEPT_NODES = 32768 };

struct node {
    struct instruction instruction;
    uint64_t elf_addr;
    uint32_t search; /* the last that reached it */
    uint32_t parent; /* the node that led that search here; itself at the start */
};

struct edge {
    uint64_t to_elf_addr;
    uint32_t from;
};

struct code_graph {
    const struct unwind_source *source;
    struct decoder decoder;
    uint64_t page_elf_addr;
    size_t page_size;
    uint8_t page[PAGE_BYTES + LONGEST_INSTRUCTION_BYTES];
    VECTOR(struct node) nodes;
    struct map node_at;
    struct map popped_by; /* by a function's address, plus 1 */

    uint32_t search, steps;
    uint64_t toward;
    struct unwind_range bounds;
    bool goes_on;
    struct edge next; /* if it goes on; else one of `pending` */
    VECTOR(struct edge) pending;
    VECTOR(uint32_t) trail;
};

struct code_graph *code_graph_new(const struct machine *machine, const struct unwind_source *source,
                                  struct error *err)
{
    struct code_graph *graph = calloc(1, sizeof *graph);
    if (!graph)
        return as_null(fail_memory(err));
    graph->source = source;
    if (decoder_init(&graph->decoder, machine, err))
        return graph;
    code_graph_free(graph);
    return NULL;
}

void code_graph_free(struct code_graph *graph)
{
    if (!graph)
        return;
    decoder_fini(&graph->decoder);
    vector_fini(&graph->nodes);
    map_fini(&graph->node_at);
    map_fini(&graph->popped_by);
    vector_fini(&graph->pending);
    vector_fini(&graph->trail);
    free(graph);
}

const struct machine *code_graph_machine(const struct code_graph *graph)
{
    return graph->decoder.machine;
}

struct instruction code_graph_decode(struct code_graph *graph, struct cursor code,
                                     uint64_t elf_addr)
{
    if (!cursor_left(&code))
        return (struct instruction){.size = 4, .control = CONTROL_STOPS};
    struct instruction instruction = {.via = NO_REGISTER};
    graph->decoder.machine->instructions->decode(&graph->decoder, code, elf_addr, &instruction);
    return instruction;
}

static struct instruction decode(struct code_graph *graph, uint64_t elf_addr)
{
    if (elf_addr - graph->page_elf_addr >= MIN(graph->page_size, PAGE_BYTES)) {
        graph->page_elf_addr = elf_addr;
        graph->page_size =
            graph->source->read(graph->source->context, elf_addr, graph->page, sizeof graph->page);
    }
    struct cursor code = cursor_over(graph->page, graph->page_size);
    cursor_skip(&code, elf_addr - graph->page_elf_addr);
    return code_graph_decode(graph, code, elf_addr);
}

/* A function that returns a struct pops its pointer, and one of stdcall all its arguments. Every
 * return of a function pops alike, so the first that is met tells. */
static uint16_t popped_by(struct code_graph *graph, uint64_t function)
{
    enum { MOST_INSTRUCTIONS = 2000 };
    struct map_entry *known = map_put(&graph->popped_by, function);
    if (!known || known->number)
        return known ? (uint16_t)(known->number - 1) : 0;
    struct instruction met = {0};
    for (unsigned i = 0; i < MOST_INSTRUCTIONS && met.control <= CONTROL_JUMPS; i++) {
        met = decode(graph, function);
        bool leaps = met.control == CONTROL_JUMPS && met.target_elf_addr > function;
        function = leaps ? met.target_elf_addr : function + met.size;
    }
    known->number = 1U + met.popped_bytes;
    return met.popped_bytes;
}

static struct instruction decode_with_callee(struct code_graph *graph, uint64_t elf_addr)
{
    const struct machine *machine = graph->decoder.machine;
    struct instruction call = decode(graph, elf_addr);
    if (machine->word_size == 4 && call.control == CONTROL_CALLS && call.target_elf_addr)
        call.popped_bytes = popped_by(graph, call.target_elf_addr);
    return call;
}

static struct node *node_at(struct code_graph *graph, uint64_t elf_addr)
{
    const struct map_entry *known = map_find(&graph->node_at, elf_addr);
    if (known)
        return &graph->nodes.items[known->number];
    struct map_entry *entry = NULL;
    if (vector_push(&graph->nodes, (struct node){decode_with_callee(graph, elf_addr), elf_addr}))
        entry = map_put(&graph->node_at, elf_addr);
    if (!entry) {
        source_lacks_memory(graph->source);
        return NULL;
    }
    entry->number = graph->nodes.count - 1;
    return &graph->nodes.items[entry->number];
}

struct instruction code_graph_instruction(struct code_graph *graph, uint64_t elf_addr)
{
    const struct node *node = node_at(graph, elf_addr);
    return node ? node->instruction : (struct instruction){.size = 4, .control = CONTROL_STOPS};
}

void code_search_begin(struct code_graph *graph, uint64_t from, uint64_t toward,
                       struct unwind_range bounds)
{
    if (graph->nodes.count > MOST_KEPT_NODES) {
        graph->nodes.count = 0;
        map_fini(&graph->node_at);
    }
    graph->search++;
    graph->steps = graph->pending.count = 0;
    graph->toward = toward;
    graph->bounds = bounds;
    graph->goes_on = true;
    graph->next = (struct edge){from};
}

static uint64_t distance(const struct code_graph *graph, struct edge edge)
{
    return MAX(edge.to_elf_addr, graph->toward) - MIN(edge.to_elf_addr, graph->toward);
}

static bool take_edge(struct code_graph *graph, struct edge *edge)
{
    struct edge *edges = graph->pending.items, *nearest = edges;
    if (graph->goes_on) {
        graph->goes_on = false;
        *edge = graph->next;
        return true;
    }
    if (!graph->pending.count)
        return false;
    for (size_t i = 1; i < graph->pending.count; i++)
        if (distance(graph, edges[i]) < distance(graph, *nearest))
            nearest = &edges[i];
    *edge = *nearest;
    *nearest = edges[--graph->pending.count];
    return true;
}

/* A call may never return, so where a branch leads to the same place, the branch is believed. */
static bool is_pending(const struct code_graph *graph, uint64_t elf_addr)
{
    for (size_t i = 0; i < graph->pending.count; i++)
        if (graph->pending.items[i].to_elf_addr == elf_addr)
            return true;
    return false;
}

static void add_edges(struct code_graph *graph, const struct node *node)
{
    const struct instruction *instruction = &node->instruction;
    uint32_t number = node - graph->nodes.items;
    enum control control = instruction->control;
    graph->next = (struct edge){node->elf_addr + instruction->size, number};
    graph->goes_on = control < CONTROL_JUMPS &&
                     (control != CONTROL_CALLS || !is_pending(graph, graph->next.to_elf_addr));
    if ((control == CONTROL_BRANCHES || control == CONTROL_JUMPS) &&
        !vector_push(&graph->pending, (struct edge){instruction->target_elf_addr, number}))
        source_lacks_memory(graph->source);
}

const struct instruction *code_search_next(struct code_graph *graph, uint64_t *elf_addr)
{
    for (struct edge edge; graph->steps < MOST_SEARCH_STEPS && take_edge(graph, &edge);) {
        *elf_addr = edge.to_elf_addr;
        struct node *node =
            range_contains(graph->bounds, *elf_addr) ? node_at(graph, *elf_addr) : NULL;
        if (!node || node->search == graph->search)
            continue;
        node->search = graph->search;
        node->parent = graph->steps++ ? edge.from : (uint32_t)(node - graph->nodes.items);
        add_edges(graph, node);
        return &node->instruction;
    }
    return NULL;
}

static void apply_effect(struct flow *flow, struct effect effect)
{
    int64_t amount;
    if (effect.kind == EFFECT_ADD)
        flow_add(flow, effect.value, effect.base, effect.offset);
    else if (effect.kind == EFFECT_LOAD)
        flow_load(flow, effect.value, effect.base, effect.offset);
    else if (effect.kind == EFFECT_STORE)
        flow_store(flow, effect.value, effect.base, effect.offset);
    else if (flow_offset(flow, effect.addend, FLOW_ZERO, &amount) && amount == (int32_t)amount)
        flow_add(flow, effect.value, effect.base, effect.offset * amount);
    else
        flow_forget(flow, effect.value);
}

/* A call is taken to clobber only the link register: code that uses another register after a call
 * knows that it is callee-saved. */
static void apply(struct code_path *path, const struct instruction *instruction)
{
    struct flow *flow = &path->flow;
    int64_t sp;
    for (unsigned i = 0; i < instruction->effect_count; i++)
        apply_effect(flow, instruction->effects[i]);
    for (uint32_t left = instruction->clobbered; left; left &= left - 1)
        flow_forget(flow, __builtin_ctz(left));
    if (instruction->control == CONTROL_CALLS &&
        flow_offset(flow, flow->machine->sp, flow->machine->sp, &sp))
        path->call_alignments |= 1U << (sp & 15);
    if (instruction->control == CONTROL_CALLS)
        flow_add(flow, flow->machine->sp, flow->machine->sp, instruction->popped_bytes);
    path->enters_kernel |= instruction->control == CONTROL_ENTERS_KERNEL;
}

void code_search_follow(struct code_graph *graph, uint64_t elf_addr, struct code_path *path)
{
    const struct node *nodes = graph->nodes.items;
    graph->trail.count = 0;
    for (uint32_t at = map_find(&graph->node_at, elf_addr)->number; nodes[at].parent != at;) {
        if (!vector_push(&graph->trail, at = nodes[at].parent)) {
            source_lacks_memory(graph->source);
            flow_forget(&path->flow, path->flow.machine->sp);
            return;
        }
    }
    for (size_t i = graph->trail.count; i-- > 0;)
        apply(path, &nodes[graph->trail.items[i]].instruction);
}

#include "pgo/code/control_flow.h"

#include "base/numbering.h"
#include "base/numbers.h"
#include "pgo/code/jump_table.h"

enum { UNKNOWN_TABLE };

struct builder {
    struct control_flow *graph;
    struct function_code *code;
    const struct binary *binary;
    bool *starts_block;             /* by instruction */
    struct numbering tables;        /* by address */
    VECTOR(struct flow_edge) jumps; /* from an instruction to a table */
    VECTOR(struct flow_edge) cases; /* from a table to an instruction */
    uint32_t first_table;           /* among the blocks */
    bool failed;
};

static void builder_fini(struct builder *builder)
{
    free(builder->starts_block);
    numbering_fini(&builder->tables);
    vector_fini(&builder->jumps);
    vector_fini(&builder->cases);
}

static void read_table(struct builder *builder, uint32_t jump)
{
    struct jump_table table = jump_table_find(builder->code, builder->binary, jump);
    uint32_t number;
    bool is_new = numbering_add(&builder->tables, table.address, &number);
    builder->failed |= !vector_push(&builder->jumps, (struct flow_edge){jump, number});
    for (size_t entry = 0; is_new; entry++) {
        uint32_t target = jump_table_target(builder->code, builder->binary, table, entry);
        if (target == NO_INSTRUCTION)
            break;
        if (target == builder->code->instructions.count)
            continue;
        builder->starts_block[target] = true;
        builder->failed |= !vector_push(&builder->cases, (struct flow_edge){number, target});
    }
}

static void find_block_starts(struct builder *builder)
{
    const struct function_code *code = builder->code;
    bool is_in_padding = false;
    builder->starts_block[0] = true;
    for (uint32_t i = 0; i < code->instructions.count; i++) {
        const struct code_instruction *instruction = &code->instructions.items[i];
        bool pads = instruction->control == CONTROL_PADS;
        builder->starts_block[i] |= is_in_padding && !pads;
        is_in_padding = pads ? is_in_padding : !instruction_goes_on(instruction);
        if (!instruction_ends_block(instruction))
            continue;
        builder->starts_block[i + 1] = true;
        uint32_t target = function_code_at(code, instruction->target);
        if (instruction->target && target != NO_INSTRUCTION)
            builder->starts_block[target] = true;
        if (instruction->control == CONTROL_JUMPS_INDIRECTLY)
            read_table(builder, i);
    }
}

static bool add_blocks(struct builder *builder)
{
    struct control_flow *graph = builder->graph;
    for (uint32_t i = 0; i < builder->code->instructions.count; i++) {
        if (builder->starts_block[i] &&
            !vector_push(&graph->blocks, (struct basic_block){i, .is_entry = i == 0}))
            return false;
        builder->code->instructions.items[i].block = (uint32_t)graph->blocks.count - 1;
        graph->blocks.items[graph->blocks.count - 1].end = i + 1;
    }
    builder->first_table = (uint32_t)graph->blocks.count;
    return vector_resize(&graph->blocks, graph->blocks.count + builder->tables.keys.count);
}

static void add_edge(struct builder *builder, uint32_t from, uint32_t to)
{
    builder->failed |= !vector_push(&builder->graph->edges, (struct flow_edge){from, to});
    builder->graph->blocks.items[to].predecessors++;
}

/* To an instruction, or out of the function. */
static void lead(struct builder *builder, uint32_t from, uint32_t instruction)
{
    if (instruction < builder->code->instructions.count)
        add_edge(builder, from, builder->code->instructions.items[instruction].block);
    else
        builder->graph->blocks.items[from].is_exit = true;
}

static bool is_padding(const struct builder *builder, const struct basic_block *block)
{
    const struct code_instruction *all = builder->code->instructions.items;
    return !block->predecessors && !block->is_entry && all[block->end - 1].control == CONTROL_PADS;
}

static void add_known_edges(struct builder *builder)
{
    const struct code_instruction *all = builder->code->instructions.items;
    for (size_t i = 0; i < builder->jumps.count; i++) {
        struct flow_edge jump = builder->jumps.items[i];
        add_edge(builder, all[jump.from].block, builder->first_table + jump.to);
    }
    for (size_t i = 0; i < builder->cases.count; i++)
        lead(builder, builder->first_table + builder->cases.items[i].from,
             builder->cases.items[i].to);
    for (uint32_t id = 0; id < builder->first_table; id++) {
        const struct code_instruction *last = &all[builder->graph->blocks.items[id].end - 1];
        if (instruction_ends_block(last) && last->control != CONTROL_JUMPS_INDIRECTLY)
            lead(builder, id,
                 last->target ? function_code_at(builder->code, last->target) : NO_INSTRUCTION);
    }
    for (uint32_t id = 0; id < builder->first_table; id++) {
        const struct basic_block *block = &builder->graph->blocks.items[id];
        if (instruction_goes_on(&all[block->end - 1]) && !is_padding(builder, block))
            lead(builder, id, block->end);
    }
}

static void connect_unreached(struct builder *builder)
{
    struct basic_block *blocks = builder->graph->blocks.items;
    uint32_t table = builder->first_table + UNKNOWN_TABLE;
    blocks[table].is_exit = true;
    for (uint32_t id = 1; id < builder->first_table; id++) {
        if (blocks[id].predecessors || is_padding(builder, &blocks[id]))
            continue;
        if (blocks[table].predecessors)
            add_edge(builder, table, id);
        else
            blocks[id].is_entry = true;
    }
}

static int compare_edges(const void *a, const void *b)
{
    const struct flow_edge *left = a, *right = b;
    return COMPARE(id_pair(left->from, left->to), id_pair(right->from, right->to));
}

static void drop_repeated_edges(struct control_flow *graph)
{
    struct flow_edge *edges = graph->edges.items;
    size_t kept = 0;
    vector_sort(&graph->edges, compare_edges);
    for (size_t i = 0; i < graph->edges.count; i++) {
        if (kept && compare_edges(&edges[kept - 1], &edges[i]) == 0)
            graph->blocks.items[edges[i].to].predecessors--;
        else
            edges[kept++] = edges[i];
    }
    graph->edges.count = kept;
}

bool control_flow_init(struct control_flow *graph, struct function_code *code,
                       const struct binary *binary)
{
    *graph = (struct control_flow){0};
    SCOPED(builder) builder = {graph, code, binary,
                               array_new(code->instructions.count + 1, sizeof(bool))};
    numbering_of(&builder.tables, 0); /* is UNKNOWN_TABLE */
    if (!builder.starts_block)
        return false;
    find_block_starts(&builder);
    if (builder.tables.failed || !add_blocks(&builder))
        return false;
    add_known_edges(&builder);
    connect_unreached(&builder);
    drop_repeated_edges(graph);
    return !builder.failed;
}

void control_flow_fini(struct control_flow *graph)
{
    vector_fini(&graph->blocks);
    vector_fini(&graph->edges);
}

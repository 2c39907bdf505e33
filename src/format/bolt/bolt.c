/*
 * BOLT's .fdata, in the form that it has for branch records: a line for each edge and each call,
 * "1 FROM OFFSET 1 TO OFFSET MISPREDICTIONS COUNT". From bare samples BOLT would get no call graph.
 */
#include <inttypes.h>

#include "format/common/optimized_module.h"
#include "pgo/execution_counts.h"

struct writer {
    struct output *out;
    const struct execution_counts *counts;
    struct buffer names;
    size_t *name_of; /* by function, an offset in `names` */
};

struct place {
    uint32_t function, instruction;
};

static void writer_fini(struct writer *writer)
{
    buffer_fini(&writer->names);
    free(writer->name_of);
}

/* BOLT numbers the local symbols of each name from 1, in address order. */
static void spell(struct buffer *to, const struct symbols *symbols, const struct symbol *symbol)
{
    const char *name = symbol_name(symbols, symbol);
    for (const char *at = name; *at; at++) {
        if (*at == ' ' || *at == '\\')
            buffer_put_byte(to, '\\');
        buffer_put_byte(to, (uint8_t)*at);
    }
    if (symbol->binding != SYMBOL_LOCAL)
        return;
    struct symbol_cursor cursor;
    unsigned number = 1;
    for (const struct symbol *other = symbols_find(symbols, name, &cursor); other;
         other = symbols_next(&cursor))
        number += other->binding == SYMBOL_LOCAL && other->address < symbol->address;
    buffer_printf(to, "/%u", number);
    to->failed |= cursor.failed;
}

static bool name_functions(struct writer *writer, const struct sampled_module *module)
{
    if (!(writer->name_of = array_new(sampled_function_count(module), sizeof *writer->name_of)))
        return false;
    for (uint32_t id = 0; id < sampled_function_count(module); id++) {
        writer->name_of[id] = writer->names.size;
        spell(&writer->names, module->symbols, sampled_symbol(module, id));
        buffer_put_byte(&writer->names, '\0');
    }
    return !writer->names.failed;
}

static void put_place(const struct writer *writer, struct place place)
{
    if (place.function == NO_FUNCTION) {
        output_text(writer->out, "0 [unknown] 0 ");
        return;
    }
    const struct function_code *code = &writer->counts->functions.items[place.function].code;
    output_text(writer->out, "1 ");
    output_safe_text(writer->out,
                     (const char *)writer->names.bytes + writer->name_of[place.function]);
    output_printf(writer->out, " %" PRIx64 " ",
                  code->instructions.items[place.instruction].address - code->symbol->address);
}

static void put_branch(const struct writer *writer, struct place from, struct place to,
                       double count)
{
    uint64_t whole = execution_count(writer->counts, count);
    if (!whole)
        return;
    put_place(writer, from);
    put_place(writer, to);
    output_printf(writer->out, "0 %" PRIu64 "\n", whole);
}

/* Jumps that share a table are taken to have the same mix of cases. */
static void put_cases(const struct writer *writer, struct place jump, uint32_t table, double count)
{
    const struct control_flow *graph = &writer->counts->functions.items[jump.function].graph;
    const struct block_counts *counts = &writer->counts->contexts.items[jump.function].counts;
    double share = share_of(count, counts->blocks.items[table]);
    for (size_t i = 0; i < graph->edges.count; i++) {
        struct flow_edge edge = graph->edges.items[i];
        if (edge.from == table)
            put_branch(writer, jump,
                       (struct place){jump.function, graph->blocks.items[edge.to].first},
                       share * counts->edges.items[i]);
    }
}

/* BOLT works out those on which a block merely runs into the next. */
static void put_edges(const struct writer *writer, uint32_t id)
{
    const struct counted_function *function = &writer->counts->functions.items[id];
    const struct basic_block *blocks = function->graph.blocks.items;
    for (size_t i = 0; i < function->graph.edges.count; i++) {
        struct flow_edge edge = function->graph.edges.items[i];
        struct place from = {id, blocks[edge.from].end - 1};
        double count = writer->counts->contexts.items[id].counts.edges.items[i];
        if (block_is_table(&blocks[edge.to]))
            put_cases(writer, from, edge.to, count);
        else if (!block_is_table(&blocks[edge.from]) &&
                 instruction_ends_block(&function->code.instructions.items[from.instruction]))
            put_branch(writer, from, (struct place){id, blocks[edge.to].first}, count);
    }
}

/* BOLT takes a function's count from the calls to it, so entries that they leave unexplained are
 * given to an unknown caller. */
static bool put_calls(const struct writer *writer)
{
    const struct execution_counts *counts = writer->counts;
    AUTO_FREE double *called = array_new(counts->functions.count, sizeof *called);
    for (size_t i = 0; called && i < counts->calls.count; i++) {
        const struct counted_call *call = &counts->calls.items[i];
        if (call->callee == NO_CONTEXT)
            continue;
        put_branch(writer, (struct place){call->caller, call->instruction},
                   (struct place){call->callee}, call->count);
        called[call->callee] += call->count;
    }
    for (uint32_t id = 0; called && id < counts->functions.count; id++) {
        double rest = MAX(counts->contexts.items[id].counts.entries - called[id], 0);
        put_branch(writer, (struct place){NO_FUNCTION}, (struct place){id},
                   execution_count(counts, called[id]) ? rest : MAX(rest, 1 / counts->scale));
    }
    return called;
}

static bool write_fdata(const struct profile *profile, struct output *out,
                        const struct write_options *options, struct error *err)
{
    SCOPED(sampled_module) module = {0};
    SCOPED(execution_counts) counts = {0};
    SCOPED(writer) writer = {out, &counts};
    if (!open_optimized_module(&module, profile, options, "bolt", err) ||
        !execution_counts_init(&counts, &module, false, options->monitor, err))
        return false;
    struct binary_range relocations;
    if (!binary_find_section(module.binary, ".rela.text", &relocations))
        monitor_warn(options->monitor,
                     "%s has no relocations, so BOLT cannot move its functions; link it with "
                     "-Wl,--emit-relocs and record again",
                     binary_facts(module.binary)->path);
    if (!name_functions(&writer, &module))
        return fail_memory(err);
    for (uint32_t id = 0; id < counts.functions.count; id++)
        put_edges(&writer, id);
    return put_calls(&writer) || fail_memory(err);
}

const struct format format_bolt = {
    .name = "bolt",
    .endings = (const char *const[]){".fdata", NULL},
    .one_event = true,
    .one_module = true,
    .whole_names = true,
    .detail = DETAIL_PROCESSES,
    .write = write_fdata,
};

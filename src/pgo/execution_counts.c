#include "pgo/execution_counts.h"

#include "pgo/call_contexts.h"
#include "unwind/arch/machines.h"

/* What one call of another module's function is taken to cost, in average instructions. */
#define FOREIGN_COST 50.0
/* What it is worth that a call is on a stack, even if its callee has no samples of its own. */
#define PRESENCE_SAMPLES 0.1

/* See struct observation. The callers' counts stand for this many instructions of the callee. */
#define CALL_TRUST 4
#define ENTRY_TRUST 30
#define ENTRY_COST 10

/* A function is fitted by its own samples first, and then by its neighbours' fits too. */
enum { PASSES = 2 };

#define COUNTS_A_SAMPLE 100
#define LARGEST_COUNT 1e8

/* What the last fit says of a context. */
struct call_evidence {
    double cost;    /* its samples an entry; 0 if it has none */
    double called;  /* how often, by its callers' counts */
    double covered; /* its samples under those calls */
};

static bool decode_functions(struct execution_counts *counts, struct error *err)
{
    const struct sampled_module *module = counts->module;
    const struct binary_facts *facts = binary_facts(module->binary);
    const struct machine *machine = machine_of(facts->arch);
    if (!machine || !machine->instructions)
        return fail(err,
                    "%s is for %s, and only the code of x86 and arm64 can be counted; "
                    "symbol-order works for any",
                    facts->path, arch_name(facts->arch));
    SCOPED(decoder) decoder = {0};
    if (!decoder_init(&decoder, machine, err))
        return false;
    if (!vector_resize(&counts->functions, sampled_function_count(module)))
        return fail_memory(err);
    for (uint32_t id = 0; id < counts->functions.count; id++) {
        struct counted_function *function = &counts->functions.items[id];
        if (!function_code_init(&function->code, module->binary, sampled_symbol(module, id),
                                &decoder, err))
            return false;
        if (!control_flow_init(&function->graph, &function->code, module->binary))
            return fail_memory(err);
    }
    return true;
}

/* The end of the calls that one instruction makes. */
static const struct counted_call *end_of_site(const struct call_context *context,
                                              const struct counted_call *first)
{
    const struct counted_call *end = first;
    while (end < context->calls_end && end->instruction == first->instruction)
        end++;
    return end;
}

/* 0 if it is not known. */
static double cost_of_call(const struct counted_call *call, const struct call_evidence *evidence)
{
    return call->callee == NO_CONTEXT ? 0 : evidence[call->callee].cost;
}

static double samples_of_call(const struct counted_call *call)
{
    return call->samples + (call->on_stack ? PRESENCE_SAMPLES : 0);
}

/* How often a call was made, by its callee's time alone. */
static double implied_count(const struct counted_call *call, const struct call_evidence *evidence)
{
    double cost = cost_of_call(call, evidence);
    return samples_of_call(call) / (cost > 0 ? cost : FOREIGN_COST);
}

/* The callees' time under a call is one more instruction of the call's block. */
static struct observation observe_site(const struct execution_counts *counts,
                                       const struct counted_call *first,
                                       const struct counted_call *end,
                                       const struct call_evidence *evidence)
{
    const struct code_instruction *instruction = call_instruction(counts, first);
    struct observation row = {instruction->block, .trust = CALL_TRUST};
    double cost = instruction->control == CONTROL_CALLS ? cost_of_call(first, evidence) : 0;
    if (cost <= 0) {
        row.samples = first->on_stack || end[-1].on_stack ? PRESENCE_SAMPLES : 0;
    } else if (instruction->target) {
        row.samples = samples_of_call(first);
        row.cost = cost;
    } else {
        double implied = 0;
        for (const struct counted_call *call = first; call < end; call++) {
            row.samples += samples_of_call(call);
            implied += implied_count(call, evidence);
        }
        row.cost = row.samples / implied;
    }
    return row;
}

static bool observe_calls(struct observations *seen, const struct execution_counts *counts,
                          const struct call_context *context, const struct call_evidence *evidence)
{
    for (const struct counted_call *first = context->calls, *end; first != context->calls_end;
         first = end) {
        end = end_of_site(context, first);
        if (!vector_push(&seen->rows, observe_site(counts, first, end, evidence)))
            return false;
    }
    return true;
}

/* The callers tell how often the first block ran, if most of the samples lie under them. */
static bool observe_entry(struct observations *seen, const struct control_flow *graph,
                          const struct call_context *context, const struct call_evidence *evidence)
{
    if (graph->blocks.items[0].predecessors || evidence->covered <= context->self / 2)
        return true;
    double entries = evidence->called * context->self / evidence->covered;
    return vector_push(&seen->rows,
                       (struct observation){0, entries * ENTRY_COST, ENTRY_COST, ENTRY_TRUST});
}

static bool fit_context(struct execution_counts *counts, size_t id,
                        const struct call_evidence *evidence)
{
    struct call_context *context = &counts->contexts.items[id];
    const struct counted_function *function = &counts->functions.items[context->function];
    SCOPED(observations) seen = {0};
    return observe_instructions(&seen, &function->code, &function->graph, context->samples) &&
           observe_calls(&seen, counts, context, evidence) &&
           observe_entry(&seen, &function->graph, context, &evidence[id]) &&
           block_counts_fit(&context->counts, &function->graph, &seen);
}

/* Shares each instruction's count among the functions that it calls. */
static void count_site(struct execution_counts *counts, struct counted_call *first, size_t count,
                       const struct call_evidence *evidence)
{
    const struct code_instruction *instruction = call_instruction(counts, first);
    const struct block_counts *caller = &counts->contexts.items[first->caller].counts;
    double runs = instruction->control == CONTROL_CALLS ? caller->blocks.items[instruction->block]
                                                        : caller->exits.items[instruction->block];
    if (instruction->target) {
        first->count = runs;
        return;
    }
    double implied = 0;
    for (size_t i = 0; i < count; i++)
        implied += implied_count(&first[i], evidence);
    for (size_t i = 0; i < count; i++)
        first[i].count = runs * implied_count(&first[i], evidence) / implied;
}

static void count_calls(struct execution_counts *counts, struct call_evidence *evidence)
{
    for (size_t id = 0; id < counts->contexts.count; id++) {
        const struct call_context *context = &counts->contexts.items[id];
        evidence[id] = (struct call_evidence){share_of(context->self, context->counts.entries)};
    }
    for (size_t i = 0, count; i < counts->calls.count; i += count) {
        struct counted_call *first = &counts->calls.items[i];
        count = (size_t)(end_of_site(&counts->contexts.items[first->caller], first) - first);
        count_site(counts, first, count, evidence);
    }
    for (size_t i = 0; i < counts->calls.count; i++) {
        const struct counted_call *call = &counts->calls.items[i];
        if (call->callee == NO_CONTEXT || call_instruction(counts, call)->control != CONTROL_CALLS)
            continue;
        evidence[call->callee].called += call->count;
        evidence[call->callee].covered += call->samples;
    }
}

static bool fit(struct execution_counts *counts, const struct monitor *monitor, struct error *err)
{
    size_t count = counts->contexts.count;
    AUTO_FREE struct call_evidence *evidence = array_new(count, sizeof *evidence);
    if (!evidence)
        return fail_memory(err);
    for (size_t pass = 0; pass < PASSES; pass++) {
        for (size_t id = 0; id < count; id++) {
            if (!monitor_step(monitor, "counting blocks", pass * count + id, PASSES * count, err))
                return false;
            if (!fit_context(counts, id, evidence))
                return fail_memory(err);
        }
        count_calls(counts, evidence);
    }
    monitor_finish(monitor);
    return true;
}

static double choose_scale(const struct execution_counts *counts)
{
    double scale = COUNTS_A_SAMPLE;
    for (size_t id = 0; id < counts->contexts.count; id++) {
        const struct block_counts *context = &counts->contexts.items[id].counts;
        for (size_t block = 0; block < context->blocks.count; block++)
            while (context->blocks.items[block] * scale > LARGEST_COUNT)
                scale /= 10;
    }
    return scale;
}

bool execution_counts_init(struct execution_counts *counts, const struct sampled_module *module,
                           bool splits_callers, const struct monitor *monitor, struct error *err)
{
    *counts = (struct execution_counts){module};
    if (!decode_functions(counts, err) ||
        !(find_contexts_and_calls(counts, splits_callers) || fail_memory(err)) ||
        !fit(counts, monitor, err))
        return false;
    counts->scale = choose_scale(counts);
    return true;
}

void execution_counts_fini(struct execution_counts *counts)
{
    for (size_t i = 0; i < counts->functions.count; i++) {
        function_code_fini(&counts->functions.items[i].code);
        control_flow_fini(&counts->functions.items[i].graph);
    }
    for (size_t i = 0; i < counts->contexts.count; i++) {
        free(counts->contexts.items[i].samples);
        block_counts_fini(&counts->contexts.items[i].counts);
    }
    vector_fini(&counts->functions);
    vector_fini(&counts->contexts);
    vector_fini(&counts->calls);
}

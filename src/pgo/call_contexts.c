#include "pgo/call_contexts.h"

#include "query/stacks.h"

/* A context takes enough samples to tell, a callee that is small enough to be inlined, and other
 * callers to differ from. */
enum { LEAST_SAMPLES = 100, MOST_INSTRUCTIONS = 400 };
#define LARGEST_SHARE 0.9

/* The samples of one function under one call site. */
struct site {
    double samples;
    uint32_t caller, callee; /* functions */
    uint32_t context;
};

struct finder {
    struct execution_counts *counts;
    const struct sampled_module *module;
    struct numbering site_numbers;
    VECTOR(struct site) sites;
};

static void finder_fini(struct finder *finder)
{
    numbering_fini(&finder->site_numbers);
    vector_fini(&finder->sites);
}

static const struct function_code *code_of(const struct finder *finder, uint32_t function)
{
    return &finder->counts->functions.items[function].code;
}

/* A module's code spans less than 4 GB. */
static uint64_t site_key(uint64_t address, uint32_t callee)
{
    return id_pair((uint32_t)address, callee);
}

/* The call that a stack's caller is in; NULL if it is in another module, or was interrupted. Some
 * formats give the return address, and some the byte before it: the byte before either is in it. */
static const struct code_instruction *call_above(const struct finder *finder, stack_id stack)
{
    const struct sampled_stack *caller = sampled_caller(finder->module, stack);
    if (caller->function == NO_FUNCTION || finder->module->stacks[stack].total <= 0 ||
        stack_location(finder->module->profile, stack)->kind == CODE_KERNEL)
        return NULL;
    const struct function_code *code = code_of(finder, caller->function);
    uint32_t at = function_code_holding(code, caller->address - 1);
    return at != NO_INSTRUCTION && code->instructions.items[at].control == CONTROL_CALLS
               ? &code->instructions.items[at]
               : NULL;
}

/* A direct call may have led elsewhere, by a tail call or the PLT. */
static bool calls_function(const struct finder *finder, const struct code_instruction *call,
                           uint32_t callee)
{
    return call && callee != NO_FUNCTION &&
           (!call->target || call->target == sampled_symbol(finder->module, callee)->address);
}

static bool add_context(struct finder *finder, uint32_t function)
{
    AUTO_FREE double *samples =
        array_new(code_of(finder, function)->instructions.count, sizeof *samples);
    return samples && vector_push(&finder->counts->contexts,
                                  (struct call_context){function, .samples = TAKE(samples)});
}

static bool add_up_sites(struct finder *finder, double *self_of_function)
{
    for (stack_id id = 1; id < finder->module->profile->stacks.count; id++) {
        const struct sampled_stack *stack = &finder->module->stacks[id];
        if (stack->function != NO_FUNCTION)
            self_of_function[stack->function] += stack->self;
        const struct code_instruction *call = call_above(finder, id);
        if (!calls_function(finder, call, stack->function))
            continue;
        uint32_t number, caller = sampled_caller(finder->module, id)->function;
        struct site site = {0, caller, stack->function, stack->function};
        bool is_new =
            numbering_add(&finder->site_numbers, site_key(call->address, stack->function), &number);
        if (finder->site_numbers.failed || (is_new && !vector_push(&finder->sites, site)))
            return false;
        finder->sites.items[number].samples += stack->self;
    }
    return true;
}

static bool deserves_context(const struct finder *finder, const struct site *site, double self)
{
    size_t size = code_of(finder, site->callee)->instructions.count;
    return site->samples >= LEAST_SAMPLES && size <= MOST_INSTRUCTIONS &&
           size < code_of(finder, site->caller)->instructions.count &&
           site->samples < LARGEST_SHARE * self;
}

static bool split_callers(struct finder *finder)
{
    AUTO_FREE double *self = array_new(finder->counts->functions.count, sizeof *self);
    if (!self || !add_up_sites(finder, self))
        return false;
    for (size_t i = 0; i < finder->sites.count; i++) {
        struct site *site = &finder->sites.items[i];
        if (!deserves_context(finder, site, self[site->callee]))
            continue;
        site->context = (uint32_t)finder->counts->contexts.count;
        if (!add_context(finder, site->callee))
            return false;
    }
    return true;
}

static uint32_t context_under(const struct finder *finder, const struct code_instruction *call,
                              uint32_t callee)
{
    const struct map_entry *entry =
        call ? map_find(&finder->site_numbers.numbers, site_key(call->address, callee)) : NULL;
    return entry ? finder->sites.items[entry->number].context : callee;
}

static uint32_t context_of(const struct finder *finder, stack_id stack)
{
    return context_under(finder, call_above(finder, stack), finder->module->stacks[stack].function);
}

static function_id outermost_function(const struct profile *profile, stack_id stack)
{
    const struct frame *frame = &profile->frames.items[stack_location(profile, stack)->frame];
    while (frame->outer)
        frame = &profile->frames.items[frame->outer];
    return frame->function;
}

static bool add_sampled_call(struct finder *finder, stack_id id)
{
    const struct sampled_module *module = finder->module;
    const struct code_instruction *instruction = call_above(finder, id);
    if (!instruction)
        return true;
    const struct function_code *code = code_of(finder, sampled_caller(module, id)->function);
    struct counted_call call = {context_of(finder, module->profile->stacks.items[id].caller),
                                (uint32_t)(instruction - code->instructions.items), NO_CONTEXT,
                                .samples = module->stacks[id].self, .on_stack = true};
    if (calls_function(finder, instruction, module->stacks[id].function))
        call.callee = context_of(finder, id);
    else if (!instruction->target)
        call.foreign = outermost_function(module->profile, id);
    return vector_push(&finder->counts->calls, call);
}

static void add_own_samples(struct finder *finder, stack_id id)
{
    const struct sampled_stack *stack = &finder->module->stacks[id];
    if (stack->function == NO_FUNCTION)
        return;
    struct call_context *context = &finder->counts->contexts.items[context_of(finder, id)];
    context->samples[function_code_holding(code_of(finder, stack->function), stack->address)] +=
        stack->self;
    context->self += stack->self;
}

/* The code tells of those that no sample met, and of tail calls, which no stack holds. */
static bool add_direct_calls(struct finder *finder, uint32_t context)
{
    uint32_t function = finder->counts->contexts.items[context].function;
    const struct function_code *code = code_of(finder, function);
    for (uint32_t i = 0; i < code->instructions.count; i++) {
        const struct code_instruction *call = &code->instructions.items[i];
        uint32_t callee =
            call->target ? sampled_function_at(finder->module, call->target) : NO_FUNCTION;
        if (callee != NO_FUNCTION && (callee != function || call->control == CONTROL_CALLS) &&
            !vector_push(&finder->counts->calls,
                         (struct counted_call){context, i, context_under(finder, call, callee)}))
            return false;
    }
    return true;
}

static int compare_calls(const void *a, const void *b)
{
    const struct counted_call *left = a, *right = b;
    int order = COMPARE(id_pair(left->caller, left->instruction),
                        id_pair(right->caller, right->instruction));
    return order ? order
                 : COMPARE(id_pair(left->callee, left->foreign),
                           id_pair(right->callee, right->foreign));
}

static void merge_calls(struct execution_counts *counts)
{
    struct counted_call *calls = counts->calls.items;
    size_t kept = 0;
    vector_sort(&counts->calls, compare_calls);
    for (size_t i = 0; i < counts->calls.count; i++) {
        if (kept && compare_calls(&calls[kept - 1], &calls[i]) == 0) {
            calls[kept - 1].samples += calls[i].samples;
            calls[kept - 1].on_stack |= calls[i].on_stack;
            continue;
        }
        struct call_context *caller = &counts->contexts.items[calls[i].caller];
        caller->calls = caller->calls ? caller->calls : &calls[kept];
        calls[kept++] = calls[i];
        caller->calls_end = &calls[kept];
    }
    counts->calls.count = kept;
}

bool find_contexts_and_calls(struct execution_counts *counts, bool splits_callers)
{
    SCOPED(finder) finder = {counts, counts->module};
    bool ok = true;
    for (uint32_t function = 0; ok && function < counts->functions.count; function++)
        ok = add_context(&finder, function);
    ok = ok && (!splits_callers || split_callers(&finder));
    for (stack_id id = 1; ok && id < counts->module->profile->stacks.count; id++) {
        add_own_samples(&finder, id);
        ok = add_sampled_call(&finder, id);
    }
    for (uint32_t context = 0; ok && context < counts->contexts.count; context++)
        ok = add_direct_calls(&finder, context);
    merge_calls(counts);
    return ok;
}

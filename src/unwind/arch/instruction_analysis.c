#include "unwind/arch/instruction_analysis.h"

void flow_init(struct flow *flow, const struct machine *machine)
{
    *flow = (struct flow){.machine = machine};
    for (unsigned number = 0; number < UNWIND_GENERAL_COUNT; number++)
        flow->registers[number] = (struct flow_value){FLOW_SUM, number, 0};
}

static struct flow_value plus(struct flow_value value, int64_t offset)
{
    if (value.kind != FLOW_SUM && offset != 0)
        return (struct flow_value){FLOW_UNKNOWN};
    value.offset += offset;
    return value;
}

static struct flow_value word_at(const struct flow *flow, struct flow_value address)
{
    if (address.kind != FLOW_SUM)
        return (struct flow_value){FLOW_UNKNOWN};
    for (size_t i = flow->store_count; i-- > 0;) {
        struct flow_value stored = flow->stores[i].address;
        if (stored.base == address.base && stored.offset == address.offset)
            return flow->stores[i].value;
    }
    address.kind = FLOW_WORD_AT;
    return address;
}

void flow_add(struct flow *flow, unsigned target, unsigned source, int64_t offset)
{
    flow->registers[target] = plus(flow->registers[source], offset);
}

void flow_forget(struct flow *flow, unsigned target)
{
    flow->registers[target].kind = FLOW_UNKNOWN;
}

void flow_load(struct flow *flow, unsigned target, int64_t offset)
{
    flow->registers[target] = word_at(flow, plus(flow->registers[flow->machine->sp], offset));
}

/* Registers are saved early, so the stores that find no room are of no interest. */
void flow_store(struct flow *flow, unsigned source, int64_t offset)
{
    struct flow_value address = plus(flow->registers[flow->machine->sp], offset);
    if (address.kind != FLOW_SUM || flow->store_count == FLOW_MOST_STORES)
        return;
    flow->stores[flow->store_count].address = address;
    flow->stores[flow->store_count++].value = flow->registers[source];
}

static struct value_rule as_rule(struct flow_value value, struct flow_value cfa)
{
    if (value.kind == FLOW_SUM)
        return value_of_register(value.base, value.offset);
    if (value.kind == FLOW_WORD_AT && value.base == cfa.base)
        return value_at(value.offset - cfa.offset);
    return (struct value_rule){.kind = VALUE_UNDEFINED};
}

bool flow_row(const struct flow *flow, const struct unwind_row *reached, struct unwind_row *row)
{
    struct value_rule base = reached->cfa;
    struct flow_value cfa = plus(flow->registers[base.source], base.offset);
    if (cfa.kind != FLOW_SUM)
        return false;
    row_begin(row, reached->kind);
    row->return_register = reached->return_register;
    row->cfa = value_of_register(cfa.base, cfa.offset);
    for (unsigned number = 0; number < UNWIND_GENERAL_COUNT; number++) {
        struct value_rule rule = row_get(reached, number);
        struct flow_value value = flow->registers[number];
        if (rule.kind == VALUE_AT_OFFSET)
            value = word_at(flow, plus(cfa, rule.offset));
        bool is_same = value.kind == FLOW_SUM && value.base == number && value.offset == 0;
        if (!is_same && number != flow->machine->sp)
            row_set(row, number, as_rule(value, cfa));
    }
    return row_get(row, row->return_register).kind != VALUE_UNDEFINED;
}

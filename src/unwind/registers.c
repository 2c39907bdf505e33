#include "unwind/registers.h"

#include <ctype.h>
#include <stdlib.h>
#include <strings.h>

#include "unwind/arch/machines.h"

uint64_t unwind_regs_pc(const struct unwind_regs *regs)
{
    return unwind_regs_has(regs, UNWIND_PC) ? regs->values[UNWIND_PC] : 0;
}

uint64_t unwind_regs_sp(const struct unwind_regs *regs)
{
    const struct machine *machine = machine_of(regs->arch);
    return machine && unwind_regs_has(regs, machine->sp) ? regs->values[machine->sp] : 0;
}

uint64_t unwind_perf_mask(enum arch arch)
{
    const struct machine *machine = machine_of(arch);
    return machine ? machine->perf_mask : 0;
}

bool unwind_regs_from_perf(struct unwind_regs *regs, enum arch arch, uint64_t mask,
                           const void *values)
{
    const struct machine *machine = machine_of(arch);
    regs->arch = arch;
    regs->valid = 0;
    for (const uint8_t *next = values; machine && mask; mask &= mask - 1) {
        unsigned bit = __builtin_ctzll(mask);
        uint64_t value;
        memcpy(&value, next, sizeof value);
        next += sizeof value;
        value = machine_word(machine, value);
        if (machine->perf_mask >> bit & 1)
            unwind_regs_set(regs, machine->from_perf ? machine->from_perf[bit] : bit, value);
    }
    return unwind_regs_has(regs, UNWIND_PC);
}

static int number_after_prefix(const struct machine *machine, const char *name)
{
    if (!*name || tolower((unsigned char)*name) != machine->register_prefix ||
        !isdigit((unsigned char)name[1]))
        return -1;
    char *end;
    unsigned long number = strtoul(name + 1, &end, 10);
    return !*end && number < machine->dwarf_pc ? (int)number : -1;
}

int unwind_register_number(enum arch arch, const char *name)
{
    const struct machine *machine = machine_of(arch);
    if (!machine)
        return -1;
    for (const struct register_name *known = machine->names; known->name; known++)
        if (strcasecmp(known->name, name) == 0)
            return known->number;
    return number_after_prefix(machine, name);
}

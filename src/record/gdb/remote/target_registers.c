#include "record/gdb/remote/target_registers.h"

#include "record/gdb/remote/rsp_packet.h"

static bool fetch(void *client, const char *name, struct buffer *to)
{
    return rsp_client_read_description(client, name, to);
}

/* The first general register tells the families apart: "r0" is unknown to RISC-V, "zero" to Arm. */
static bool suits_arch(const struct target_xml *description)
{
    bool has_pc = false, has_general = false;
    int telling =
        unwind_register_number(description->arch, description->arch == ARCH_ARM ? "r7" : "x8");
    for (size_t i = 0; i < description->registers.count; i++) {
        const struct described_register *row = &description->registers.items[i];
        has_pc |=
            row->walk_number == UNWIND_PC && row->size == arch_pointer_size(description->arch);
        has_general |= row->walk_number == telling && row->number == (uint32_t)telling;
    }
    return has_pc && has_general && !(description->has_arm_state && description->is_cortex_m);
}

bool registers_describe(struct target_xml *description, struct rsp_client *client,
                        struct error *err)
{
    bool parsed = target_xml_read(description, fetch, client, err);
    if (!rsp_client_check(client, err))
        return false;
    if (!parsed)
        return fail_in(err, "%s: cannot use the target's description", rsp_client_address(client));
    if (!description->registers.count) {
        struct cursor hex = rsp_client_read_registers(client);
        return rsp_client_check(client, err) &&
               target_xml_assume(description, cursor_left(&hex) / 2, err);
    }
    return suits_arch(description) ||
           fail(err, "%s: the target is %s, but the ELF file is for %s; name its own with --elf",
                rsp_client_address(client),
                description->is_cortex_m     ? "a Cortex-M"
                : *description->architecture ? description->architecture
                                             : "another processor",
                description->has_arm_state ? "a Cortex-R or Cortex-A"
                                           : arch_name(description->arch));
}

/* A server spells a value that it does not have as "xxxxxxxx". */
static bool parse_value(struct cursor hex, enum arch arch, uint64_t *value)
{
    uint8_t bytes[sizeof *value];
    unsigned size = arch_pointer_size(arch);
    if (!packet_read_hex(&hex, bytes, size))
        return false;
    struct cursor in = cursor_over(bytes, size);
    *value = cursor_uint(&in, size);
    return true;
}

static bool take_value(const struct described_register *row, struct cursor hex,
                       struct unwind_regs *regs)
{
    uint64_t value;
    if (row->walk_number < 0 || !parse_value(hex, regs->arch, &value))
        return false;
    unwind_regs_set(regs, row->walk_number, value);
    return true;
}

/* In thread mode the process stack pointer, if it is in use, is the stack pointer. */
static bool is_needed(const struct described_register *row, const struct unwind_regs *regs)
{
    enum { EXCEPTION_NUMBER = 0x1ff };
    return row->walk_number != UNWIND_PSP || !unwind_regs_has(regs, UNWIND_XPSR) ||
           regs->values[UNWIND_XPSR] & EXCEPTION_NUMBER;
}

bool registers_read(struct target_xml *description, struct rsp_client *client, bool pc_only,
                    struct unwind_regs *regs)
{
    *regs = (struct unwind_regs){.arch = description->arch};
    struct described_register *rows = description->registers.items;
    struct cursor hex = rsp_client_read_registers(client);
    if (!cursor_left(&hex))
        return false;
    size_t next = 0;
    for (; next < description->registers.count && cursor_left(&hex); next++)
        take_value(&rows[next], cursor_slice(&hex, 2 * rows[next].size), regs);

    /* The reply may end early, and what it leaves out takes a request each. */
    for (; next < description->registers.count; next++) {
        struct described_register *row = &rows[next];
        bool is_pc = row->walk_number == UNWIND_PC;
        if (row->walk_number < 0 || (pc_only && !is_pc) || !is_needed(row, regs))
            continue;
        if (!take_value(row, rsp_client_read_register(client, row->number), regs) && !is_pc)
            row->walk_number = -1;
    }
    return unwind_regs_has(regs, UNWIND_PC);
}

bool registers_read_cycles(const struct target_xml *description, struct rsp_client *client,
                           uint64_t *cycles)
{
    return description->cycles_number &&
           parse_value(rsp_client_read_register(client, description->cycles_number),
                       description->arch, cycles);
}

#include "record/gdb/target_registers.h"

#include "record/gdb/rsp_packet.h"

enum { WORD_BYTES = 4 };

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
        has_pc |= row->walk_number == UNWIND_PC && row->size == WORD_BYTES;
        has_general |= row->walk_number == telling && row->number == (uint32_t)telling;
    }
    return has_pc && has_general;
}

bool registers_describe(struct target_xml *description, struct rsp_client *client,
                        struct error *err)
{
    bool parsed = target_xml_read(description, fetch, client, err);
    if (!rsp_client_check(client, err))
        return false;
    if (!parsed) {
        error_prefix(err, "%s: cannot use the target's description", rsp_client_address(client));
        return false;
    }
    if (!description->registers.count) {
        struct cursor hex = rsp_client_read_registers(client);
        return rsp_client_check(client, err) &&
               target_xml_assume(description, cursor_left(&hex) / 2, err);
    }
    return suits_arch(description) ||
           fail(err, "%s: the target is %s, but the ELF file is for %s; name its own with --elf",
                rsp_client_address(client),
                *description->architecture ? description->architecture : "another processor",
                arch_name(description->arch));
}

/* A server spells a value that it does not have as "xxxxxxxx". */
static bool take_value(const struct described_register *row, struct cursor hex,
                       struct unwind_regs *regs)
{
    uint8_t bytes[WORD_BYTES];
    if (row->walk_number < 0 || !packet_read_hex(&hex, bytes, sizeof bytes))
        return false;
    struct cursor value = cursor_over(bytes, sizeof bytes);
    unwind_regs_set(regs, row->walk_number, cursor_u32(&value));
    return true;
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
        if (row->walk_number < 0 || (pc_only && !is_pc))
            continue;
        if (!take_value(row, rsp_client_read_register(client, row->number), regs) && !is_pc)
            row->walk_number = -1;
    }
    return unwind_regs_has(regs, UNWIND_PC);
}

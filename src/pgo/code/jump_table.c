#include "pgo/code/jump_table.h"

#include "base/numbers.h"

uint32_t jump_table_target(const struct function_code *code, const struct binary *binary,
                           struct jump_table table, size_t entry)
{
    uint8_t bytes[sizeof(uint64_t)];
    size_t size = binary_read(binary, table.address + entry * table.entry_size, bytes,
                              entry < table.most_entries ? table.entry_size : 0);
    struct cursor in = cursor_over(bytes, size);
    uint64_t target = table.entry_size == sizeof(uint64_t)
                          ? cursor_u64(&in)
                          : table.address + (uint64_t)(int32_t)cursor_u32(&in);
    if (in.failed)
        return NO_INSTRUCTION;
    return target == code->symbol->address + code->symbol->size ? (uint32_t)code->instructions.count
                                                                : function_code_at(code, target);
}

/* The instruction that reads the entry: the jump itself, or one shortly before it; or NULL. */
static const struct code_instruction *find_read(const struct function_code *code, uint32_t jump)
{
    const struct code_instruction *all = code->instructions.items;
    for (uint32_t i = jump + 1; i-- && (i == jump || !instruction_ends_block(&all[i]));)
        if (all[i].table_use == TABLE_OFFSETS || all[i].table_use == TABLE_POINTERS)
            return &all[i];
    return NULL;
}

/* Whether the straight code from an instruction on ends in another indirect jump. */
static bool serves_other_jump(const struct function_code *code, size_t from, uint32_t jump)
{
    const struct code_instruction *all = code->instructions.items;
    while (from + 1 < code->instructions.count && !instruction_ends_block(&all[from]))
        from++;
    return from != jump && all[from].control == CONTROL_JUMPS_INDIRECTLY;
}

/* The address is loaded just before the jump, or else once for a whole loop, which may be anywhere
 * in the function. */
static uint64_t find_address(const struct function_code *code, const struct binary *binary,
                             uint32_t jump, uint8_t table_register, struct jump_table table)
{
    size_t count = code->instructions.count;
    for (size_t back = 1; back < count; back++) {
        size_t at = (jump + count - back) % count;
        const struct code_instruction *load = &code->instructions.items[at];
        table.address = load->table;
        if (load->table_use == TABLE_ADDRESS && load->table_register == table_register &&
            !serves_other_jump(code, at, jump) &&
            jump_table_target(code, binary, table, 0) != NO_INSTRUCTION)
            return table.address;
    }
    return 0;
}

struct jump_table jump_table_find(const struct function_code *code, const struct binary *binary,
                                  uint32_t jump)
{
    const struct code_instruction *read = find_read(code, jump);
    if (!read)
        return (struct jump_table){0};
    struct jump_table table = {read->table, read->table_use == TABLE_OFFSETS ? 4 : 8, UINT16_MAX};
    if (read->table_register)
        table.address = find_address(code, binary, jump, read->table_register, table);
    if (!table.address || jump_table_target(code, binary, table, 0) == NO_INSTRUCTION)
        return (struct jump_table){0};
    for (size_t i = 0; i < code->instructions.count; i++) {
        uint64_t other = code->instructions.items[i].table;
        if (other > table.address)
            table.most_entries =
                MIN(table.most_entries, (other - table.address) / table.entry_size);
    }
    return table;
}

#include "unwind/frame/machine.h"

void machine_entry_row(const struct machine *machine, struct unwind_row *row)
{
    int pushed = machine->call_pushes ? machine->word_size : 0;
    row_begin(row, ROW_CALL);
    row->cfa = value_of_register(machine->sp, pushed);
    row->return_register = machine->link;
    if (pushed)
        row_set(row, machine->link, value_at(-pushed));
}

struct cursor code_at(const struct unwind_source *code, uint64_t elf_addr,
                      struct code_buffer *buffer)
{
    size_t size = 0;
    if (code->read)
        size = code->read(code->context, elf_addr, buffer->bytes, sizeof buffer->bytes);
    return cursor_over(buffer->bytes, size);
}

bool code_matches(const struct unwind_source *code, uint64_t elf_addr, const char *bytes,
                  size_t size)
{
    struct code_buffer buffer;
    return cursor_starts_with(code_at(code, elf_addr, &buffer), bytes, size);
}

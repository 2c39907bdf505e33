/*
 * Unwind rules from Go's frame sizes. A frame of `size` bytes on x86-64 lies below its return
 * address, and begins with the caller's frame pointer. On arm64 it ends with the return address, at
 * the stack pointer, and the caller's frame pointer lies in the word below that.
 */
#include "base/text.h"
#include "runtime/go/go_code.h"
#include "unwind/arch/machines.h"

struct place {
    const struct go_table *table;
    const struct machine *machine;
    struct go_function function;
    struct go_run size; /* of the frame */
    uint64_t elf_addr;
};

static bool is_in(const struct place *place, const char *name)
{
    return text_equal(place->function.name, name);
}

/* The run in which the prologue has first moved the stack pointer. */
static struct go_run first_frame(const struct place *place)
{
    struct go_run run;
    go_run_at(place->table, &place->function, GO_FRAME_SIZE, place->function.start, &run);
    if (!go_run_at(place->table, &place->function, GO_FRAME_SIZE, run.end, &run))
        run = (struct go_run){0};
    return run;
}

static void ordinary_row(const struct place *place, int64_t size, struct unwind_row *row)
{
    const struct machine *machine = place->machine;
    int64_t word = machine->word_size;
    machine_entry_row(machine, row);
    row->cfa.offset += size;
    row->keeps_frame_pointer = word == sizeof(uint64_t);
    if (size > 0 && !machine->call_pushes)
        row_set(row, machine->link, value_at(-size));
    if (size > 0 && row->keeps_frame_pointer && place->elf_addr != first_frame(place).start)
        row_set(row, machine->fp, value_at(machine->call_pushes ? -2 * word : -size - word));
}

/* A signal handler makes it look as if the interrupted code had called the function. On arm64 it
 * first pushes that code's link register. */
static void make_injected(const struct machine *machine, struct unwind_row *row)
{
    enum { PUSHED_BYTES = 16 };
    row->kind = ROW_SIGNAL;
    if (machine->call_pushes)
        return;
    struct value_rule saved = row_get(row, machine->link);
    row->return_register = UNWIND_PC;
    row_set(row, UNWIND_PC, saved.kind == VALUE_SAME ? value_of_register(machine->link, 0) : saved);
    row_set(row, machine->link, value_at(0));
    row_set(row, machine->sp, (struct value_rule){.kind = VALUE_IS_OFFSET, .offset = PUSHED_BYTES});
}

/* On arm64 the sizes of such a function also count what it takes of the other stack. */
static void switching_row(const struct place *place, bool is_return, struct unwind_row *row)
{
    if (is_in(place, "runtime.clone")) {
        row->kind = is_return ? ROW_OUTERMOST : ROW_CLONE;
    } else if (is_return && is_in(place, "runtime.mcall")) {
        row_begin(row, ROW_OUTERMOST);
    } else {
        if (!place->machine->call_pushes && place->size.value)
            ordinary_row(place, first_frame(place).value, row);
        row->kind = ROW_OTHER_STACK;
    }
}

static void adjust_row(const struct place *place, bool is_return, struct unwind_row *row)
{
    enum { X86_64_R12 = 12 };
    const struct machine *machine = place->machine;
    if (place->function.flags & GO_TOP_FRAME && !is_in(place, "runtime.sigtramp")) {
        row_begin(row, ROW_OUTERMOST);
    } else if (is_in(place, "runtime.asyncPreempt") || is_in(place, "runtime.sigpanic")) {
        make_injected(machine, row);
    } else if (place->function.flags & GO_WRITES_SP || is_in(place, "runtime.cgocallback")) {
        switching_row(place, is_return, row);
    } else if (is_in(place, "crosscall2") && !machine->call_pushes && place->size.value) {
        row_set(row, machine->link, value_at(-machine->word_size)); /* as C would */
        row_set(row, machine->fp, value_at(-2 * machine->word_size));
        row->keeps_frame_pointer = false;
    } else if (place->size.value < 0) { /* vfork has popped its return address */
        row_set(row, machine->link, value_of_register(X86_64_R12, 0));
    }
}

/* Go's own trampoline serves where no C library is linked. */
static bool signal_row(const struct place *place, const struct unwind_source *source,
                       struct unwind_row *row)
{
    struct go_function function;
    if (!go_function_at(place->table, place->elf_addr, &function) ||
        !text_starts_with(function.name, "runtime.sigreturn") || !place->machine->recognise ||
        !place->machine->recognise(source, place->elf_addr, row))
        return false;
    row->planted = true;
    return true;
}

bool go_row(const struct unwind_extension *extension, const struct unwind_source *source,
            uint64_t elf_addr, bool is_return, struct unwind_row *row)
{
    struct place place = {&((const struct go_code *)extension)->table, machine_of(source->arch),
                          .elf_addr = elf_addr};
    if (signal_row(&place, source, row))
        return true;
    if (!go_function_at(place.table, elf_addr - is_return, &place.function) ||
        !go_run_at(place.table, &place.function, GO_FRAME_SIZE, elf_addr - is_return, &place.size))
        return false;
    ordinary_row(&place, place.size.value, row);
    adjust_row(&place, is_return, row);
    return true;
}

#include "unwind/go.h"

#include "base/numbers.h"
#include "base/text.h"
#include "unwind/table_private.h"

static const struct {
    const char *name;
    enum row_kind in_a_call, elsewhere;
} FUNCTIONS[] = {
    {"runtime.goexit", ROW_OUTERMOST, ROW_OUTERMOST},
    {"runtime.mstart", ROW_OUTERMOST, ROW_OUTERMOST},
    {"runtime.rt0_go", ROW_OUTERMOST, ROW_OUTERMOST},
    {"runtime.clone", ROW_OUTERMOST, ROW_OTHER_STACK},
    {"runtime.mcall", ROW_OUTERMOST, ROW_OTHER_STACK}, /* the scheduler works for no goroutine */
    {"runtime.systemstack", ROW_OTHER_STACK, ROW_OTHER_STACK},
    {"runtime.morestack", ROW_OTHER_STACK, ROW_OTHER_STACK},
    {"runtime.asmcgocall", ROW_OTHER_STACK, ROW_OTHER_STACK},
    {"runtime.cgocallback", ROW_OTHER_STACK, ROW_OTHER_STACK},
    {"runtime.sigreturn", ROW_OTHER_STACK, ROW_OTHER_STACK},
    {"runtime.sigreturn__sigaction", ROW_OTHER_STACK, ROW_OTHER_STACK},
    /* These call the vDSO on the thread's own stack. */
    {"runtime.nanotime1", ROW_OTHER_STACK, ROW_OTHER_STACK},
    {"runtime.walltime", ROW_OTHER_STACK, ROW_OTHER_STACK},
    {"time.now", ROW_OTHER_STACK, ROW_OTHER_STACK},
};

/* The symbols of assembly functions may end in the name of their calling convention. */
static bool is_called(const char *symbol, const char *name)
{
    return text_starts_with(symbol, name) &&
           (!symbol[strlen(name)] || text_equal(symbol + strlen(name), ".abi0"));
}

bool go_row(const struct unwind_table *table, uint64_t elf_addr, bool is_return,
            struct unwind_row *row)
{
    struct unwind_range range;
    const char *symbol = table_symbol(table, elf_addr - is_return, &range);
    for (size_t i = 0; symbol && i < COUNT_OF(FUNCTIONS); i++) {
        if (is_called(symbol, FUNCTIONS[i].name)) {
            row_begin(row, is_return ? FUNCTIONS[i].in_a_call : FUNCTIONS[i].elsewhere);
            return true;
        }
    }
    return false;
}

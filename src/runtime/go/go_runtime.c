/*
 * Go. Its code is native, and describes itself in the pclntab (elf/symbols/go_pclntab.h), so there
 * is nothing to attach to. What is particular is that a thread has three stacks:
 *
 *   the goroutine's  Go code. Its outermost frame is runtime.goexit.
 *   g0's             The thread's own: the scheduler, some of the runtime's work, C, the vDSO.
 *   gsignal's        Signal handlers. It is an ordinary alternate stack.
 *
 * A call into C that calls back into Go goes to and fro:
 *
 *   goroutine  goexit > main > cgocall                                    cgocallbackg > callback
 *   g0                                 > asmcgocall > C > crosscall2 > cgocallback >
 *
 * The pclntab gives a frame's size at each address, from which rows.c makes an unwind rule. It also
 * marks the few assembly functions that write the stack pointer. In those, switches.c finds the
 * stack pointer from before the switch, and the same rule then holds. The runtime keeps those
 * pointers in its own structures, from which record/linux/bpf/go_stacks.bpf.h reads them, and
 * copies each stack that is in use. Without BPF the kernel's frame-pointer chain leads on instead
 * (unwind/chain.h).
 *
 * The scheduler works for no goroutine, so a stack ends where it was entered, as at runtime.mcall.
 */
#include "elf/binary.h"
#include "runtime/go/go_code.h"
#include "runtime/runtime.h"

static void free_code(struct unwind_extension *extension)
{
    struct go_code *code = (struct go_code *)extension;
    go_table_fini(&code->table);
    free(code);
}

static struct unwind_extension *extend(struct binary *binary)
{
    SCOPED(go_table) table;
    if (!go_table_init(&table, binary_file(binary)))
        return NULL;
    struct go_code *code = malloc(sizeof *code);
    if (!code) {
        binary_lacks_memory(binary);
        return NULL;
    }
    *code = (struct go_code){{go_row, go_switch_stacks, free_code}, table};
    table = (struct go_table){0};
    return &code->extension;
}

const struct runtime runtime_go = {.extend = extend};

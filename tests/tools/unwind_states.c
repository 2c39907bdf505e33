/*
 * unwind_states ELF
 * Unwinds states of a program that runs at its own addresses, of any architecture. Each line of
 * input is "STACK NAME=VALUE...": the bytes from the stack pointer up and the registers, all in
 * hexadecimal. Each line of output is "END GUESSED FUNCTION ADDRESS...", innermost first.
 */
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "elf/binary.h"
#include "process/dso_unwind.h"
#include "support/c/named_registers.h"
#include "unwind/walk.h"

struct image {
    struct binary *binary;
    struct unwind_table *table;
};

static bool find_region(void *context, uint64_t runtime_addr, struct code_region *region)
{
    const struct image *image = context;
    const struct segment *segment = binary_segment_at(image->binary, runtime_addr);
    if (!segment || !segment->executable)
        return false;
    *region = (struct code_region){segment->address, segment->address + segment->memory_size,
                                   .table = image->table};
    return true;
}

/* The bytes take the place of their digits. */
static struct stack_memory parse_state(char *line, struct unwind_regs *regs)
{
    char *digits = strsep(&line, " ");
    size_t size = strlen(digits) / 2;
    for (size_t i = 0; i < size; i++)
        digits[i] = strtoul((char[]){digits[2 * i], digits[2 * i + 1], 0}, NULL, 16);
    for (char *name; (name = strsep(&line, "=")) && line;)
        unwind_regs_set_named(regs, name, strtoull(strsep(&line, " "), NULL, 16));
    return (struct stack_memory){unwind_regs_sp(regs), (const uint8_t *)digits, size};
}

static void print_frames(const struct unwind_frames *frames, const struct symbols *symbols)
{
    const struct symbol *symbol = symbols_at(symbols, frames->items[0].runtime_addr);
    printf("%s %d %s", walk_end_name(frames->end), frames->guessed,
           symbol ? symbol_name(symbols, symbol) : "?");
    for (size_t i = 0; i < frames->count; i++)
        printf(" %" PRIx64, frames->items[i].runtime_addr);
    printf("\n");
}

int main(int count, char **arguments)
{
    struct error err = {.message = "usage: unwind_states ELF"};
    AUTO(binary) *binary = count == 2 ? binary_open(arguments[1], NULL, &err) : NULL;
    AUTO(unwind_table) *table = binary ? dso_unwind_table_new(binary, &err) : NULL;
    AUTO(unwinder) *unwinder = table ? unwinder_new(&err) : NULL;
    if (!unwinder) {
        fprintf(stderr, "%s\n", err.message);
        return 1;
    }
    struct unwind_space space = {find_region, &(struct image){binary, table}};
    AUTO_FREE char *line = NULL;
    for (size_t capacity = 0; getline(&line, &capacity, stdin) > 0;) {
        struct unwind_regs regs = {binary_facts(binary)->arch};
        struct stack_memory stack = parse_state(line, &regs);
        print_frames(unwind_stack(unwinder, &regs, &stack, &space), binary_symbols(binary));
    }
    return 0;
}

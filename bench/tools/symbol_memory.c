/* Prints a binary's count of functions, and the bytes of its rows, names and index by name. */
#include <malloc.h>
#include <stdio.h>

#include "elf/binary.h"

static size_t heap_in_use(void)
{
    struct mallinfo2 heap = mallinfo2();
    return heap.uordblks + heap.hblkhd;
}

int main(int count, char **arguments)
{
    struct error err = {.message = "usage: symbol_memory ELF"};
    AUTO(binary) *binary = count == 2 ? binary_open(arguments[1], NULL, &err) : NULL;
    if (!binary) {
        fprintf(stderr, "%s\n", err.message);
        return 1;
    }
    const struct symbols *symbols = binary_symbols(binary);
    size_t before = heap_in_use();
    symbols_find(symbols, "main", NULL);
    size_t index_bytes = heap_in_use() - before;
    printf("%zu %zu %zu %zu\n", symbols->rows.count, symbols->rows.count * sizeof(struct symbol),
           symbols->text.size, index_bytes);
    return 0;
}

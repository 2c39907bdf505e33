/* Finds an ELF file's symbol tables, with or without section headers, and decodes their entries. */
#pragma once

#include "elf/file/elf_file.h"

/* Places in the file. All zeros is no table. */
struct elf_table {
    uint64_t offset, count;
    uint64_t names_offset, names_size;
};

struct elf_table elf_full_table(const struct elf_file *file);
struct elf_table elf_dynamic_table(const struct elf_file *file);

/* Reads a table a piece at a time. Set the first two members. */
struct elf_table_reader {
    const struct elf_file *file;
    struct elf_table table;
    uint64_t index; /* of the next entry */
    struct buffer piece;
    struct cursor in; /* has failed if the table is cut short */
};

void elf_table_reader_fini(struct elf_table_reader *reader);

/* False at the end. */
bool elf_table_next(struct elf_table_reader *reader, GElf_Sym *symbol);

/* For entries in any order: the whole table, and one of its entries or else all zeros. */
struct cursor elf_table_load(const struct elf_file *file, struct elf_table table,
                             struct buffer *to);
GElf_Sym elf_table_entry(const struct elf_file *file, struct cursor entries, uint32_t index);

/* Looks through the whole table for a defined symbol. */
bool elf_table_find(const struct elf_file *file, struct elf_table table, const char *name,
                    GElf_Sym *symbol);

/* Appends the name of the variable that holds an address, and gives its symbol. */
bool elf_table_find_variable(const struct elf_file *file, struct elf_table table, uint64_t address,
                             GElf_Sym *symbol, struct buffer *name);

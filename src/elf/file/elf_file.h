/* The headers of one ELF file, and reads of its bytes. Once it is open, only `resource_errno`
 * changes. */
#pragma once

#include <gelf.h>
#include <stdatomic.h>

#include "base/buffer.h"
#include "base/cleanup.h"
#include "base/cursor.h"
#include "base/error.h"
#include "base/numbers.h"
#include "base/vector.h"
#include "elf/file/elf_facts.h"

struct elf_section {
    const char *name;
    GElf_Shdr header;
};

struct elf_file {
    struct binary_facts facts;
    int fd; /* -1 for one in memory */
    uint8_t *memory;
    uint64_t size;
    GElf_Ehdr header;
    VECTOR(GElf_Phdr) program_headers;
    VECTOR(struct segment) segments;
    VECTOR(struct elf_section) sections;
    struct buffer section_names, dynamic;
    bool lost_sections;        /* it states section headers that cannot be read */
    atomic_int resource_errno; /* ENOMEM or EMFILE kept a part from being read; it sticks */
    char *path;
    char build_id[BUILD_ID_TEXT_SIZE];
};

/* Takes over `fd`, even on failure. */
struct elf_file *elf_file_from_fd(int fd, const char *path, struct error *err);
/* See regular_file_open(). */
struct elf_file *elf_file_open(int root_fd, const char *path, struct error *err);
/* The bytes are copied. */
struct elf_file *elf_file_from_memory(const char *name, const void *bytes, size_t size,
                                      struct error *err);
void elf_file_free(struct elf_file *file);
DEFINE_AUTO(elf_file);

/* Keeps `system_code` in `resource_errno` if it is a resource error. Always false. */
bool elf_file_note_errno(const struct elf_file *file, int system_code);

/* Gives the number of bytes read. */
size_t elf_file_read(const struct elf_file *file, uint64_t offset, void *to, size_t size);

/* Appends all of those bytes, or none. */
bool elf_file_append(const struct elf_file *file, uint64_t offset, uint64_t size,
                     struct buffer *to);

/* A cursor in the file's byte order. */
struct cursor elf_file_cursor(const struct elf_file *file, const void *bytes, size_t size);

/* Replaces what `to` held with those bytes, and gives a cursor over them, or a failed one. */
struct cursor elf_file_load(const struct elf_file *file, uint64_t offset, uint64_t size,
                            struct buffer *to);

/* Each is NULL unless there is one that has bytes in the file. */
const GElf_Shdr *elf_file_section(const struct elf_file *file, const char *name);
const GElf_Shdr *elf_file_last_section(const struct elf_file *file, const char *name);
const GElf_Shdr *elf_file_section_of_type(const struct elf_file *file, uint32_t type);
const GElf_Phdr *elf_file_program_header(const struct elf_file *file, uint32_t type);

/* How many bytes the file holds from an address to its segment's end, and where. */
uint64_t elf_file_locate(const struct elf_file *file, uint64_t address, uint64_t *offset);

/* The value of an entry of the dynamic table; 0 if there is none. */
uint64_t elf_file_dynamic(const struct elf_file *file, uint64_t tag);

/* Finds the build ID among ELF notes. */
bool build_id_from_notes(struct cursor notes, uint64_t alignment, char text[BUILD_ID_TEXT_SIZE]);

/*
 * One ELF code file, with the debug file that belongs to it.
 *
 * Opening reads the headers only; all else is read when it is first asked for, and kept. Nothing is
 * mapped, so a file that shrinks gives failed reads. Any thread may use a binary at any time.
 * Addresses are ELF addresses unless their name says otherwise.
 */
#pragma once

#include "base/cleanup.h"
#include "base/monitor.h"
#include "elf/file/elf_facts.h"
#include "elf/search/code_search.h"
#include "elf/search/debuginfod.h"
#include "elf/symbols/symtab.h"

struct binary;
struct elf_file;
struct locator;

/* A pointer to these may be NULL, and so may each member. What they point to is borrowed, and must
 * outlive the binary. */
struct binary_options {
    struct code_search search;
    const struct monitor *monitor; /* gets at most one warning a binary */
    struct debug_server *server;
};

/* Takes over `fd`, which is open for reading, even on failure. `path` is as its process sees it.
 * `root_fd` is that process's root folder, which is duplicated; or -1 for Cairn's own. */
struct binary *binary_from_fd(int fd, const char *path, int root_fd,
                              const struct binary_options *options, struct error *err);
struct binary *binary_open(const char *path, const struct binary_options *options,
                           struct error *err);
/* The bytes are copied. */
struct binary *binary_from_memory(const char *name, const void *bytes, size_t size,
                                  const struct binary_options *options, struct error *err);
/* The vDSO that this kernel gives to programs of Cairn's own architecture. */
struct binary *binary_own_vdso(const struct binary_options *options, struct error *err);

/*
 * The file that was at `path` when a profile was recorded: from --elf, --sysroot, the path itself,
 * --debug-dir, perf's ~/.debug or debuginfod. `build_id` is hexadecimal, or "" if it is not known;
 * a file with another is never given. "[vdso]" is found too, if its build ID is known. Where only
 * a debug file can be had it is given: it has names, but no code. The error suits a module's
 * `problem`; its system code is ENOENT if no file was refused, or ENOMEM or EMFILE.
 */
struct binary *binary_find(const char *path, const char *build_id,
                           const struct binary_options *options, struct error *err);

void binary_free(struct binary *binary);
DEFINE_AUTO(binary);

const struct binary_facts *binary_facts(const struct binary *binary);

/* The run-time address less the ELF address, in an executable mapping of the file. False if no
 * segment is in it. */
bool binary_load_bias(const struct binary *binary, uint64_t runtime_start, uint64_t size,
                      uint64_t file_offset, uint64_t *load_bias);

/* False if no segment holds that byte of the file. */
bool binary_address_of_offset(const struct binary *binary, uint64_t file_offset, uint64_t *address);

/* The segment that holds an address in memory, or NULL. */
const struct segment *binary_segment_at(const struct binary *binary, uint64_t address);

/* Copies what the file holds from `address` on. Gives the number of bytes, which is less than
 * `size` where the segment or the file ends. */
size_t binary_read(const struct binary *binary, uint64_t address, void *to, size_t size);

struct binary_range {
    uint64_t address, size;
};

/* Where a section lies; reads nothing. Without section headers, ".eh_frame_hdr", ".ARM.exidx" and
 * ".eh_frame" are found through the program headers, and the last runs to its segment's end. */
bool binary_find_section(const struct binary *binary, const char *name, struct binary_range *range);

/* Borrowed from the binary. `size` is 0 for what is absent or cannot be read. */
struct binary_bytes {
    const uint8_t *bytes;
    size_t size;
    uint64_t address;
};

/* A whole section, found as above and decompressed. A ".debug_" section that the binary lacks comes
 * from its debug file. */
struct binary_bytes binary_section(struct binary *binary, const char *name);

/* Its functions and PLT stubs, from the fullest tables that it and its debug file have. Never NULL;
 * lives as long as the binary. */
const struct symbols *binary_symbols(struct binary *binary);

/* The value and size of a symbol of any type, data included, as they stand in the table. It reads
 * the whole table for each call. */
bool binary_symbol_value(struct binary *binary, const char *name, struct binary_range *value);

/* Likewise, but only among the exported names, which is quick. */
bool binary_exported_value(struct binary *binary, const char *name, struct binary_range *value);

/* Appends the name of the variable that holds an address, and any offset in it: "pool+40". It too
 * reads the whole table. */
bool binary_name_variable(struct binary *binary, uint64_t address, struct buffer *to);

/* Asks the debug server, if there is one, for a debug file that is not on this machine. It can take
 * seconds, so nothing else does. binary_symbols() may give a fuller table afterwards. */
void binary_fetch_debug_file(struct binary *binary);

/* Whether it has a full symbol table, beyond the exported names. */
bool binary_has_symbols(struct binary *binary);

/* Whether it or its debug file has DWARF, readable or not. */
bool binary_has_lines(struct binary *binary);

/* What was found to be damaged, stale or unreadable so far, with a hint; or "". */
const char *binary_problem(struct binary *binary);

/* False if a part could not be read because memory or descriptors ran out. */
bool binary_check(struct binary *binary, struct error *err);

/* Records the same for a caller that ran out of memory while indexing the binary's bytes. */
void binary_lacks_memory(struct binary *binary);

/* For readers of the files themselves, such as src/dwarf. */

const struct elf_file *binary_file(const struct binary *binary);
/* The file that holds its DWARF or its full symbol table: a separate one, or else its own. */
const struct elf_file *binary_debug_file(struct binary *binary);
/* Starts a search for further files that belong to it. */
struct locator binary_locator(const struct binary *binary);

/* Keeps the first problem, and gives the binary's one warning. A resource error takes precedence,
 * because what could not be read looks damaged. */
void binary_report(struct binary *binary, const char *format, ...) PRINTF_LIKE(2);
/* Reports the `resource_errno` of its files, once. Call it after reading any lazy part. */
void binary_report_resource_error(struct binary *binary);

/*
 * One ELF code file, with the debug file that belongs to it.
 *
 * Opening reads the headers only; all else is read when it is first asked for, and kept. Nothing is
 * mapped, so a file that shrinks gives failed reads. Any thread may use a binary at any time.
 * Addresses are ELF addresses unless their name says otherwise.
 */
#pragma once

#include "base/arch.h"
#include "base/cleanup.h"
#include "base/monitor.h"
#include "elf/search/code_search.h"
#include "elf/search/debuginfod.h"
#include "elf/symbols/symtab.h"

struct binary;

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
 * `problem`; its system code is ENOENT if no file was refused, or that of a shortage.
 */
struct binary *binary_find(const char *path, const char *build_id,
                           const struct binary_options *options, struct error *err);

/* Whether a file's build ID is the one that a profile holds. Never so if either is "". */
bool build_id_matches(const char *recorded, const char *found);

void binary_free(struct binary *binary);
DEFINE_AUTO(binary);

/* A loadable segment. */
struct segment {
    uint64_t address, memory_size;
    uint64_t file_offset, file_size;
    bool executable;
};

struct binary_facts {
    const char *path;
    const char *build_id; /* lower-case hexadecimal, or "" */
    enum arch arch;
    unsigned pointer_size;
    bool big_endian;
    bool has_interpreter;
    bool is_program; /* or a loader: the system starts it at `entry` */
    bool position_independent;
    uint64_t entry;      /* without the Thumb bit */
    int64_t modified_ns; /* since the Unix epoch; 0 for one from memory */
    const struct segment *segments;
    size_t segment_count;
};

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

/* What binary_read() would give. It is kept, so ask for no more than is needed. */
struct binary_bytes binary_bytes_at(struct binary *binary, uint64_t address, size_t most);

/* Its functions and PLT stubs, from the fullest tables that it and its debug file have. Never NULL;
 * lives as long as the binary. */
const struct symbols *binary_symbols(struct binary *binary);

/* The value and size of a symbol of any type, data included, as they stand in the table. It reads
 * the whole table for each call. */
bool binary_symbol_value(struct binary *binary, const char *name, struct binary_range *value);

/* Asks the debug server, if there is one, for a debug file that is not on this machine. It can take
 * seconds, so nothing else does. binary_symbols() may give a fuller table afterwards. */
void binary_fetch_debug_file(struct binary *binary);

/* Whether it has a full symbol table, beyond the exported names. */
bool binary_has_symbols(struct binary *binary);

/* Whether it or its debug file has DWARF, readable or not. */
bool binary_has_lines(struct binary *binary);

/* What was found to be damaged, stale or unreadable so far, with the cure; or "". */
const char *binary_problem(struct binary *binary);

/* False if a part could not be read for want of memory or file descriptors. */
bool binary_check(struct binary *binary, struct error *err);

/* Gives the warning for such a part, on behalf of one who could not index its bytes. */
void binary_lacks_memory(struct binary *binary);

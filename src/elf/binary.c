/* A binary's life, its debug file and its symbols. */
#include "elf/binary.h"

#include <errno.h>
#include <fcntl.h>

#include "elf/binary_parts.h"
#include "elf/search/debug_file_search.h"
#include "elf/symbols/symbol_sections.h"
#include "elf/symbols/symtab_read.h"

void binary_free(struct binary *binary)
{
    if (!binary)
        return;
    for (struct kept_section *kept = binary->sections; kept; kept = kept->next)
        section_fini(&kept->contents);
    symbols_fini(&binary->tables[0]);
    symbols_fini(&binary->tables[1]);
    map_fini(&binary->kept_bytes);
    arena_fini(&binary->arena);
    elf_file_free(binary->debug_file);
    elf_file_free(binary->file);
    fd_close(&binary->root_fd);
    pthread_mutex_destroy(&binary->lock);
    free(binary);
}

/* Takes over `file`, which may be NULL after a failure. */
static struct binary *binary_new(struct elf_file *file, const struct binary_options *options,
                                 struct error *err)
{
    AUTO(elf_file) *owned = file;
    if (!file)
        return NULL;
    struct binary *binary = malloc(sizeof *binary);
    if (!binary)
        return as_null(fail_memory(err));
    *binary = (struct binary){
        .file = TAKE(owned),
        .root_fd = -1,
        .lock = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP,
    };
    if (options)
        binary->options = *options;
    return binary;
}

struct binary *binary_from_fd(int fd, const char *path, int root_fd,
                              const struct binary_options *options, struct error *err)
{
    struct binary *binary = binary_new(elf_file_from_fd(fd, path, err), options, err);
    if (binary && root_fd >= 0 && (binary->root_fd = fcntl(root_fd, F_DUPFD_CLOEXEC, 0)) < 0)
        elf_file_lacks(binary->file, errno);
    return binary;
}

struct binary *binary_open(const char *path, const struct binary_options *options,
                           struct error *err)
{
    return binary_new(elf_file_open(-1, path, err), options, err);
}

struct binary *binary_from_memory(const char *name, const void *bytes, size_t size,
                                  const struct binary_options *options, struct error *err)
{
    return binary_new(elf_file_from_memory(name, bytes, size, err), options, err);
}

struct binary *binary_own_vdso(const struct binary_options *options, struct error *err)
{
    return binary_new(locate_own_vdso(err), options, err);
}

struct binary *binary_find(const char *path, const char *build_id,
                           const struct binary_options *options, struct error *err)
{
    static const struct binary_options DEFAULTS;
    struct locator locator = {options ? options : &DEFAULTS, -1};
    struct elf_file *file = locate_binary(&locator, path, build_id);
    if (file)
        return binary_new(file, options, err);
    if (locator.refusal.kind)
        return as_null(fail_as(err, &locator.refusal));
    error_set(err, ERROR_FAILURE,
              "%s is not on this machine; say where it is with --debug-dir, --sysroot or --elf",
              *path ? path : "the program");
    if (err)
        err->system_code = ENOENT;
    return NULL;
}

const struct binary_facts *binary_facts(const struct binary *binary)
{
    return &binary->file->facts;
}

const struct elf_file *binary_debug_file(struct binary *binary)
{
    LOCK(binary);
    if (binary->sought_debug_file || elf_file_has_dwarf(binary->file))
        return binary->debug_file;
    binary->sought_debug_file = true;
    struct locator locator = {&binary->options, binary->root_fd};
    binary->debug_file = locate_debug_file(&locator, binary->file);
    elf_file_lacks(binary->file, locator.refusal.system_code);
    binary_report_shortage(binary);
    if (!binary->debug_file && locator.refusal.kind)
        binary_report(binary, "%s", locator.refusal.message);
    return binary->debug_file;
}

void binary_fetch_debug_file(struct binary *binary)
{
    LOCK(binary);
    if (binary->fetched_debug_file || binary_debug_file(binary) || elf_file_has_dwarf(binary->file))
        return;
    binary->fetched_debug_file = true;
    binary->debug_file = locate_remote(&binary->options, ARTIFACT_DEBUG_FILE,
                                       binary->file->build_id, binary->file->path);
    if (binary->debug_file)
        binary->symbols = NULL;
}

const struct symbols *binary_symbols(struct binary *binary)
{
    LOCK(binary);
    if (binary->symbols)
        return binary->symbols;
    binary->symbols = &binary->tables[binary->fetched_debug_file && binary->debug_file];
    struct elf_symbols_result result =
        elf_symbols_read(binary->symbols, binary->file, binary_debug_file(binary));
    binary->has_full_table = result.has_full_table;
    binary_report_shortage(binary);
    if (result.damaged)
        binary_report(binary,
                      "%s: its symbols are damaged or cut short, so names are missing; "
                      "build or install it again",
                      binary->file->path);
    return binary->symbols;
}

bool binary_has_symbols(struct binary *binary)
{
    LOCK(binary);
    binary_symbols(binary);
    return binary->has_full_table;
}

bool binary_has_lines(struct binary *binary)
{
    const struct elf_file *debug_file = binary_debug_file(binary);
    return elf_file_has_dwarf(debug_file ? debug_file : binary->file);
}

bool binary_symbol_value(struct binary *binary, const char *name, struct binary_range *value)
{
    const struct elf_file *file = binary->file, *debug_file = binary_debug_file(binary);
    GElf_Sym symbol;
    bool found =
        elf_table_find(file, elf_full_table(file), name, &symbol) ||
        (debug_file && elf_table_find(debug_file, elf_full_table(debug_file), name, &symbol)) ||
        elf_table_find(file, elf_dynamic_table(file), name, &symbol);
    binary_report_shortage(binary);
    if (found)
        *value = (struct binary_range){symbol.st_value, symbol.st_size};
    return found;
}

#include "elf/binary.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>

#include "base/arena.h"
#include "base/lock.h"
#include "base/text.h"
#include "elf/file/section.h"
#include "elf/search/debug_file_search.h"
#include "elf/symbols/demangle.h"
#include "elf/symbols/symbol_sections.h"
#include "elf/symbols/symtab_read.h"

struct kept_section {
    struct kept_section *next;
    const char *name;
    struct section contents;
};

struct binary {
    struct elf_file *file;
    struct binary_options options;
    int root_fd;

    pthread_mutex_t lock; /* recursive; guards all below */
    struct elf_file *debug_file;
    bool sought_debug_file, fetched_debug_file;
    struct symbols tables[2]; /* from before and after a fetch: the first may still be in use */
    struct symbols *symbols;  /* one of them, or NULL */
    bool has_full_table;
    struct kept_section *sections;
    struct arena arena;
    struct error problem;
};

void binary_free(struct binary *binary)
{
    if (!binary)
        return;
    for (struct kept_section *kept = binary->sections; kept; kept = kept->next)
        section_fini(&kept->contents);
    symbols_fini(&binary->tables[0]);
    symbols_fini(&binary->tables[1]);
    arena_fini(&binary->arena);
    elf_file_free(binary->debug_file);
    elf_file_free(binary->file);
    fd_close(&binary->root_fd);
    pthread_mutex_destroy(&binary->lock);
    free(binary);
}

static void recursive_mutex_init(pthread_mutex_t *mutex)
{
    pthread_mutexattr_t attributes;
    pthread_mutexattr_init(&attributes);
    pthread_mutexattr_settype(&attributes, PTHREAD_MUTEX_RECURSIVE);
    pthread_mutex_init(mutex, &attributes);
    pthread_mutexattr_destroy(&attributes);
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
    *binary = (struct binary){.file = TAKE(owned), .root_fd = -1};
    recursive_mutex_init(&binary->lock);
    if (options)
        binary->options = *options;
    return binary;
}

struct binary *binary_from_fd(int fd, const char *path, int root_fd,
                              const struct binary_options *options, struct error *err)
{
    struct binary *binary = binary_new(elf_file_from_fd(fd, path, err), options, err);
    if (binary && root_fd >= 0 && (binary->root_fd = fcntl(root_fd, F_DUPFD_CLOEXEC, 0)) < 0)
        elf_file_note_errno(binary->file, errno);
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
    const struct binary_options given = options ? *options : (struct binary_options){0};
    struct locator locator = {&given.search, given.server, -1};
    struct elf_file *file = locate_binary(&locator, path, build_id);
    if (file)
        return binary_new(file, options, err);
    if (locator.error.kind)
        return as_null(fail_as(err, &locator.error));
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

const struct elf_file *binary_file(const struct binary *binary)
{
    return binary->file;
}

struct locator binary_locator(const struct binary *binary)
{
    return (struct locator){&binary->options.search, binary->options.server, binary->root_fd};
}

/* NULL if it needs none, or none is found. */
static const struct elf_file *separate_debug_file(struct binary *binary)
{
    LOCK_SCOPE(&binary->lock);
    if (binary->sought_debug_file || elf_file_has_dwarf(binary->file))
        return binary->debug_file;
    binary->sought_debug_file = true;
    struct locator locator = binary_locator(binary);
    binary->debug_file = locate_debug_file(&locator, binary->file);
    elf_file_note_errno(binary->file, locator.error.system_code);
    binary_report_resource_error(binary);
    if (!binary->debug_file && locator.error.kind)
        binary_report(binary, "%s", locator.error.message);
    return binary->debug_file;
}

const struct elf_file *binary_debug_file(struct binary *binary)
{
    const struct elf_file *separate = separate_debug_file(binary);
    return separate ? separate : binary->file;
}

void binary_fetch_debug_file(struct binary *binary)
{
    LOCK_SCOPE(&binary->lock);
    if (binary->fetched_debug_file || separate_debug_file(binary) ||
        elf_file_has_dwarf(binary->file))
        return;
    binary->fetched_debug_file = true;
    binary->debug_file = locate_remote(binary->options.server, ARTIFACT_DEBUG_FILE,
                                       binary->file->build_id, binary->file->path);
    if (binary->debug_file)
        binary->symbols = NULL;
}

const struct symbols *binary_symbols(struct binary *binary)
{
    LOCK_SCOPE(&binary->lock);
    if (binary->symbols)
        return binary->symbols;
    binary->symbols = &binary->tables[binary->fetched_debug_file && binary->debug_file];
    struct elf_symbols_result result =
        elf_symbols_read(binary->symbols, binary->file, separate_debug_file(binary));
    binary->has_full_table = result.has_full_table;
    binary_report_resource_error(binary);
    if (result.damaged)
        binary_report(binary,
                      "%s: its symbols are damaged or cut short, so names are missing; "
                      "build or install it again",
                      binary->file->path);
    return binary->symbols;
}

bool binary_has_symbols(struct binary *binary)
{
    LOCK_SCOPE(&binary->lock);
    binary_symbols(binary);
    return binary->has_full_table;
}

bool binary_has_lines(struct binary *binary)
{
    return elf_file_has_dwarf(binary_debug_file(binary));
}

static bool find_value(struct binary *binary, const struct elf_file *file, struct elf_table table,
                       const char *name, struct binary_range *value)
{
    GElf_Sym symbol;
    bool found = elf_table_find(file, table, name, &symbol);
    binary_report_resource_error(binary);
    if (found)
        *value = (struct binary_range){symbol.st_value, symbol.st_size};
    return found;
}

bool binary_exported_value(struct binary *binary, const char *name, struct binary_range *value)
{
    return find_value(binary, binary->file, elf_dynamic_table(binary->file), name, value);
}

bool binary_symbol_value(struct binary *binary, const char *name, struct binary_range *value)
{
    const struct elf_file *file = binary->file, *debug_file = separate_debug_file(binary);
    return find_value(binary, file, elf_full_table(file), name, value) ||
           (debug_file &&
            find_value(binary, debug_file, elf_full_table(debug_file), name, value)) ||
           binary_exported_value(binary, name, value);
}

bool binary_name_variable(struct binary *binary, uint64_t address, struct buffer *to)
{
    const struct elf_file *file = binary_debug_file(binary);
    SCOPED(buffer) name = {0};
    GElf_Sym symbol;
    if (!elf_table_find_variable(file, elf_full_table(file), address, &symbol, &name) &&
        !elf_table_find_variable(binary->file, elf_dynamic_table(binary->file), address, &symbol,
                                 &name))
        return false;
    SCOPED(buffer) plain = {0};
    buffer_put(&plain, name.bytes, name_length_without_clone(buffer_text(&name)));
    demangle(to, buffer_text(&plain));
    if (address != symbol.st_value)
        buffer_printf(to, "+%u", (unsigned)(address - symbol.st_value));
    return true;
}

/* How well a segment explains a mapping: by their overlap, with executable segments first, since
 * linkers let the end of another segment share their page of the file. */
static uint64_t mapping_claim(const struct segment *segment, uint64_t file_offset, uint64_t size)
{
    uint64_t start = MAX(segment->file_offset, file_offset);
    uint64_t end = MIN(segment->file_offset + segment->file_size, file_offset + size);
    return start < end ? (uint64_t)segment->executable << 63 | (end - start) : 0;
}

bool binary_load_bias(const struct binary *binary, uint64_t runtime_start, uint64_t size,
                      uint64_t file_offset, uint64_t *load_bias)
{
    const struct binary_facts *facts = binary_facts(binary);
    uint64_t best = 0;
    for (size_t i = 0; i < facts->segment_count; i++) {
        const struct segment *segment = &facts->segments[i];
        uint64_t claim = mapping_claim(segment, file_offset, size);
        uint64_t bias = runtime_start - file_offset - (segment->address - segment->file_offset);
        if (claim && !facts->position_independent && bias == 0)
            claim = UINT64_MAX;
        if (claim > best) {
            best = claim;
            *load_bias = bias;
        }
    }
    return best > 0;
}

bool binary_address_of_offset(const struct binary *binary, uint64_t file_offset, uint64_t *address)
{
    uint64_t load_bias;
    if (!binary_load_bias(binary, 0, 1, file_offset, &load_bias))
        return false;
    *address = -load_bias;
    return true;
}

const struct segment *binary_segment_at(const struct binary *binary, uint64_t address)
{
    const struct binary_facts *facts = binary_facts(binary);
    for (size_t i = 0; i < facts->segment_count; i++)
        if (address - facts->segments[i].address < facts->segments[i].memory_size)
            return &facts->segments[i];
    return NULL;
}

size_t binary_read(const struct binary *binary, uint64_t address, void *to, size_t size)
{
    uint64_t offset;
    uint64_t held = elf_file_locate(binary->file, address, &offset);
    return elf_file_read(binary->file, offset, to, MIN(size, held));
}

static bool find_in_program_header(const struct binary *binary, uint32_t type,
                                   struct binary_range *range)
{
    const GElf_Phdr *header = elf_file_program_header(binary->file, type);
    if (header)
        *range = (struct binary_range){header->p_vaddr, header->p_filesz};
    return header != NULL;
}

/* Every linker points to .eh_frame with four signed bytes, counted from their own place. */
static bool find_eh_frame_by_header(const struct binary *binary, struct binary_range *range)
{
    enum { PC_RELATIVE_SDATA4 = 0x1b };
    uint8_t bytes[8];
    if (!find_in_program_header(binary, PT_GNU_EH_FRAME, range) ||
        binary_read(binary, range->address, bytes, sizeof bytes) != sizeof bytes ||
        bytes[1] != PC_RELATIVE_SDATA4)
        return false;
    struct cursor in = elf_file_cursor(binary->file, bytes + 4, 4);
    uint64_t offset;
    range->address += 4 + (uint64_t)(int32_t)cursor_u32(&in);
    range->size = elf_file_locate(binary->file, range->address, &offset);
    return range->size > 0;
}

bool binary_find_section(const struct binary *binary, const char *name, struct binary_range *range)
{
    const GElf_Shdr *header = elf_file_section(binary->file, name);
    if (header) {
        *range = (struct binary_range){header->sh_addr, header->sh_size};
        return true;
    }
    if (text_equal(name, ".eh_frame_hdr"))
        return find_in_program_header(binary, PT_GNU_EH_FRAME, range);
    if (text_equal(name, ".ARM.exidx"))
        return binary_facts(binary)->arch == ARCH_ARM &&
               find_in_program_header(binary, PT_ARM_EXIDX, range);
    return text_equal(name, ".eh_frame") && find_eh_frame_by_header(binary, range);
}

static struct section *kept_section(struct binary *binary, const char *name)
{
    for (struct kept_section *kept = binary->sections; kept; kept = kept->next)
        if (text_equal(kept->name, name))
            return &kept->contents;
    struct kept_section *kept = arena_alloc(&binary->arena, sizeof *kept);
    if (!kept || !(kept->name = arena_copy_text(&binary->arena, name, strlen(name))))
        return NULL;
    kept->next = binary->sections;
    binary->sections = kept;
    struct binary_range range;
    if (!elf_file_section(binary->file, name) && binary_find_section(binary, name, &range))
        section_init_at(&kept->contents, binary->file, range.address, range.size);
    else if (!section_init(&kept->contents, binary->file, name) && !kept->contents.damaged &&
             text_starts_with(name, ".debug_") && separate_debug_file(binary))
        section_init(&kept->contents, binary->debug_file, name);
    section_whole(&kept->contents);
    return &kept->contents;
}

struct binary_bytes binary_section(struct binary *binary, const char *name)
{
    LOCK_SCOPE(&binary->lock);
    struct binary_range range = {0};
    binary_find_section(binary, name, &range);
    const struct section *section = kept_section(binary, name);
    if (!section)
        binary_lacks_memory(binary);
    binary_report_resource_error(binary);
    if (!section || section->damaged)
        return (struct binary_bytes){0};
    return (struct binary_bytes){section->bytes, section->size, range.address};
}

void binary_report_resource_error(struct binary *binary)
{
    LOCK_SCOPE(&binary->lock);
    errno = binary->file->resource_errno;
    if (!errno && binary->debug_file)
        errno = binary->debug_file->resource_errno;
    if (!errno || binary->problem.system_code)
        return;
    error_set_errno(&binary->problem, "%s: read only in part, so names or frames may be missing",
                    binary->file->path);
    monitor_warn(binary->options.monitor, "%s", binary->problem.message);
}

void binary_report(struct binary *binary, const char *format, ...)
{
    LOCK_SCOPE(&binary->lock);
    binary_report_resource_error(binary);
    if (*binary->problem.message)
        return;
    va_list args;
    va_start(args, format);
    vsnprintf(binary->problem.message, sizeof binary->problem.message, format, args);
    va_end(args);
    monitor_warn(binary->options.monitor, "%s", binary->problem.message);
}

void binary_lacks_memory(struct binary *binary)
{
    elf_file_note_errno(binary->file, ENOMEM);
    binary_report_resource_error(binary);
}

const char *binary_problem(struct binary *binary)
{
    LOCK_SCOPE(&binary->lock);
    return binary->problem.message;
}

bool binary_check(struct binary *binary, struct error *err)
{
    LOCK_SCOPE(&binary->lock);
    errno = binary->problem.system_code;
    return !errno || fail_errno(err, "cannot read all of %s", binary->file->path);
}

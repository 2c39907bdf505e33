#include "elf/file/elf_file.h"

#include <errno.h>
#include <sys/stat.h>

#include "base/numbers.h"
#include "base/text.h"
#include "os/regular_file.h"

/* Far above what linkers write; it bounds what a damaged header makes Cairn read. */
#define LARGEST_DYNAMIC_BYTES MIB

void elf_file_free(struct elf_file *file)
{
    if (!file)
        return;
    fd_close(&file->fd);
    free(file->memory);
    vector_fini(&file->program_headers);
    vector_fini(&file->segments);
    vector_fini(&file->sections);
    buffer_fini(&file->section_names);
    buffer_fini(&file->dynamic);
    free(file->path);
    free(file);
}

bool elf_file_note_errno(const struct elf_file *file, int system_code)
{
    if (is_resource_error(system_code))
        ((struct elf_file *)file)->resource_errno = system_code;
    return false;
}

size_t elf_file_read(const struct elf_file *file, uint64_t offset, void *to, size_t size)
{
    if (offset >= file->size)
        return 0;
    size = MIN(size, file->size - offset);
    if (!file->memory)
        return regular_file_read(file->fd, offset, to, size);
    memcpy(to, file->memory + offset, size);
    return size;
}

bool elf_file_append(const struct elf_file *file, uint64_t offset, uint64_t size, struct buffer *to)
{
    if (offset > file->size || size > file->size - offset)
        return false;
    uint8_t *room = buffer_reserve(to, size + 1);
    if (!room)
        return elf_file_note_errno(file, ENOMEM);
    if (elf_file_read(file, offset, room, size) != size)
        return false;
    to->size += size;
    return true;
}

struct cursor elf_file_cursor(const struct elf_file *file, const void *bytes, size_t size)
{
    struct cursor in = cursor_over(bytes, size);
    in.big_endian = file->facts.big_endian;
    return in;
}

struct cursor elf_file_load(const struct elf_file *file, uint64_t offset, uint64_t size,
                            struct buffer *to)
{
    buffer_clear(to);
    bool loaded = elf_file_append(file, offset, size, to);
    struct cursor in = elf_file_cursor(file, to->bytes, to->size);
    in.failed = !loaded;
    return in;
}

static bool holds_bytes_called(const struct elf_section *section, const char *name)
{
    return section->header.sh_type != SHT_NOBITS && text_equal(section->name, name);
}

const GElf_Shdr *elf_file_section(const struct elf_file *file, const char *name)
{
    for (size_t i = 0; i < file->sections.count; i++)
        if (holds_bytes_called(&file->sections.items[i], name))
            return &file->sections.items[i].header;
    return NULL;
}

const GElf_Shdr *elf_file_last_section(const struct elf_file *file, const char *name)
{
    for (size_t i = file->sections.count; i-- > 0;)
        if (holds_bytes_called(&file->sections.items[i], name))
            return &file->sections.items[i].header;
    return NULL;
}

const GElf_Shdr *elf_file_section_of_type(const struct elf_file *file, uint32_t type)
{
    for (size_t i = 0; i < file->sections.count; i++)
        if (file->sections.items[i].header.sh_type == type)
            return &file->sections.items[i].header;
    return NULL;
}

const GElf_Phdr *elf_file_program_header(const struct elf_file *file, uint32_t type)
{
    for (size_t i = 0; i < file->program_headers.count; i++) {
        const GElf_Phdr *header = &file->program_headers.items[i];
        if (header->p_type == type && header->p_filesz)
            return header;
    }
    return NULL;
}

uint64_t elf_file_locate(const struct elf_file *file, uint64_t address, uint64_t *offset)
{
    for (size_t i = 0; i < file->segments.count; i++) {
        const struct segment *segment = &file->segments.items[i];
        uint64_t into = address - segment->address;
        *offset = segment->file_offset + into;
        if (into < segment->file_size && *offset < file->size)
            return MIN(segment->file_size - into, file->size - *offset);
    }
    *offset = 0;
    return 0;
}

uint64_t elf_file_dynamic(const struct elf_file *file, uint64_t tag)
{
    struct cursor in = elf_file_cursor(file, file->dynamic.bytes, file->dynamic.size);
    for (uint64_t found; (found = cursor_uint(&in, file->facts.pointer_size)) != DT_NULL;) {
        uint64_t value = cursor_uint(&in, file->facts.pointer_size);
        if (found == tag)
            return value;
    }
    return 0;
}

bool build_id_from_notes(struct cursor notes, uint64_t alignment, char text[BUILD_ID_TEXT_SIZE])
{
    alignment = alignment == 8 ? 8 : 4;
    while (cursor_left(&notes)) {
        uint32_t owner_size = cursor_u32(&notes);
        uint32_t size = cursor_u32(&notes);
        uint32_t type = cursor_u32(&notes);
        const uint8_t *owner = cursor_bytes(&notes, owner_size);
        cursor_seek(&notes, align_up(cursor_offset(&notes), alignment));
        const uint8_t *bytes = cursor_bytes(&notes, size);
        if (notes.failed || !owner || !bytes)
            return false;
        if (type == NT_GNU_BUILD_ID && owner_size == 4 && memcmp(owner, "GNU", 4) == 0 &&
            size <= BUILD_ID_TEXT_SIZE / 2) {
            text_from_bytes(text, bytes, size);
            return true;
        }
        cursor_seek(&notes, align_up(cursor_offset(&notes), alignment));
    }
    return false;
}

/* Older perf.data files pad a short build ID with zeros, and all cut a long one at 20 bytes. */
bool build_id_matches(const char *recorded, const char *found)
{
    size_t shared = MIN(strlen(found), strlen(recorded));
    const char *rest = recorded + shared;
    return shared && strncmp(found, recorded, shared) == 0 && !rest[strspn(rest, "0")] &&
           (!found[shared] || shared == 40);
}

static bool try_notes(struct elf_file *file, uint64_t offset, uint64_t size, uint64_t alignment)
{
    SCOPED(buffer) bytes = {0};
    return build_id_from_notes(elf_file_load(file, offset, MIN(size, 64 * KIB), &bytes), alignment,
                               file->build_id);
}

/* Sections first: a debug file's program headers may still describe the binary's layout. */
static void read_build_id(struct elf_file *file)
{
    const GElf_Shdr *note = elf_file_section(file, ".note.gnu.build-id");
    if (note && try_notes(file, note->sh_offset, note->sh_size, note->sh_addralign))
        return;
    for (size_t i = 0; i < file->program_headers.count; i++) {
        const GElf_Phdr *header = &file->program_headers.items[i];
        if (header->p_type == PT_NOTE &&
            try_notes(file, header->p_offset, header->p_filesz, header->p_align))
            return;
    }
}

static struct segment segment_of(const GElf_Phdr *header)
{
    return (struct segment){
        .address = header->p_vaddr,
        .memory_size = header->p_memsz,
        .file_offset = header->p_offset,
        .file_size = header->p_filesz,
        .executable = header->p_flags & PF_X,
    };
}

static bool read_program_headers(struct elf_file *file, Elf *elf)
{
    GElf_Phdr header;
    for (int i = 0; i < file->header.e_phnum; i++) {
        errno = 0;
        if (!gelf_getphdr(elf, i, &header))
            return errno != ENOMEM;
        if (!vector_push(&file->program_headers, header))
            return false;
        if (header.p_type == PT_LOAD && !vector_push(&file->segments, segment_of(&header)))
            return false;
    }
    return true;
}

static void name_sections(struct elf_file *file, size_t names_index)
{
    if (names_index < file->sections.count) {
        const GElf_Shdr *names = &file->sections.items[names_index].header;
        elf_file_append(file, names->sh_offset, MIN(names->sh_size, 64 * MIB),
                        &file->section_names);
    }
    const char *text = buffer_text(&file->section_names);
    for (size_t i = 0; i < file->sections.count; i++) {
        struct elf_section *section = &file->sections.items[i];
        bool named =
            !file->section_names.failed && section->header.sh_name < file->section_names.size;
        section->name = named ? text + section->header.sh_name : "";
    }
    file->lost_sections = file->header.e_shoff && !file->section_names.size;
}

static bool read_sections(struct elf_file *file, Elf *elf)
{
    struct elf_section section = {0};
    errno = 0;
    for (size_t i = 0; gelf_getshdr(elf_getscn(elf, i), &section.header); i++, errno = 0)
        if (!vector_push(&file->sections, section))
            return false;
    if (errno == ENOMEM)
        return false;
    size_t names_index;
    name_sections(file, elf_getshdrstrndx(elf, &names_index) == 0 ? names_index : SIZE_MAX);
    return true;
}

static enum arch arch_of(const GElf_Ehdr *header)
{
    switch (header->e_machine) {
    case EM_X86_64:
        return ARCH_X86_64;
    case EM_AARCH64:
        return ARCH_ARM64;
    case EM_ARM:
        return ARCH_ARM;
    case EM_386:
        return ARCH_X86;
    case EM_RISCV:
        return header->e_ident[EI_CLASS] == ELFCLASS64 ? ARCH_RISCV64 : ARCH_RISCV32;
    default:
        return ARCH_UNKNOWN;
    }
}

static bool has_data(const struct elf_file *file)
{
    for (size_t i = 0; i < file->program_headers.count; i++)
        if (file->program_headers.items[i].p_type == PT_LOAD &&
            file->program_headers.items[i].p_flags & PF_W)
            return true;
    return false;
}

static void gather_facts(struct elf_file *file)
{
    const GElf_Ehdr *header = &file->header;
    struct binary_facts *facts = &file->facts;
    facts->path = file->path;
    facts->build_id = file->build_id;
    facts->arch = arch_of(header);
    facts->pointer_size = header->e_ident[EI_CLASS] == ELFCLASS64 ? 8 : 4;
    facts->big_endian = header->e_ident[EI_DATA] == ELFDATA2MSB;
    facts->entry = facts->arch == ARCH_ARM ? header->e_entry & ~UINT64_C(1) : header->e_entry;
    facts->position_independent = header->e_type == ET_DYN;
    facts->has_interpreter = elf_file_program_header(file, PT_INTERP) != NULL;
    facts->segments = file->segments.items;
    facts->segment_count = file->segments.count;

    read_build_id(file);
    const GElf_Phdr *dynamic = elf_file_program_header(file, PT_DYNAMIC);
    if (dynamic)
        elf_file_append(file, dynamic->p_offset, MIN(dynamic->p_filesz, LARGEST_DYNAMIC_BYTES),
                        &file->dynamic);
    /* Libraries may state an entry too. A loader, or a static PIE, is one that needs no other;
     * and unlike a vDSO or a file of `perf inject --jit`, it has data. */
    facts->is_program = header->e_type == ET_EXEC || facts->has_interpreter ||
                        (facts->entry && !elf_file_dynamic(file, DT_NEEDED) && has_data(file));
}

/* libelf's error numbers are private, so only errno tells ENOMEM from damage. */
static bool read_headers(struct elf_file *file, struct error *err)
{
    elf_version(EV_CURRENT);
    errno = 0;
    Elf *elf = file->memory ? elf_memory((char *)file->memory, file->size)
                            : elf_begin(file->fd, ELF_C_READ, NULL);
    bool is_elf = elf && elf_kind(elf) == ELF_K_ELF && gelf_getehdr(elf, &file->header);
    bool is_foreign = !is_elf && errno != ENOMEM;
    bool read = is_elf && read_program_headers(file, elf) && read_sections(file, elf);
    elf_end(elf);
    if (is_foreign)
        return fail(err, "%s is no ELF file, or a damaged one; name a program or a library",
                    file->path);
    if (!read)
        return fail_memory(err);
    gather_facts(file);
    return !file->resource_errno || fail_memory(err);
}

static struct elf_file *elf_file_new(const char *path, struct error *err)
{
    AUTO_FREE char *copy = strdup(path);
    struct elf_file *file = copy ? calloc(1, sizeof *file) : NULL;
    if (!file)
        return as_null(fail_memory(err));
    file->fd = -1;
    file->path = TAKE(copy);
    return file;
}

static bool fail_irregular(const char *path, struct error *err)
{
    return fail(err, "%s is no regular file; name a program or a library", path);
}

struct elf_file *elf_file_from_fd(int fd, const char *path, struct error *err)
{
    AUTO_FD owned = fd;
    struct stat status;
    if (fstat(fd, &status) != 0)
        return as_null(fail_errno(err, "cannot read %s", path));
    if (!S_ISREG(status.st_mode))
        return as_null(fail_irregular(path, err));
    AUTO(elf_file) *file = elf_file_new(path, err);
    if (!file)
        return NULL;
    file->fd = fd_take(&owned);
    file->size = regular_file_size(fd, &status);
    file->facts.modified_ns = multiply_saturating(status.st_mtim.tv_sec, NS_PER_SECOND);
    return read_headers(file, err) ? TAKE(file) : NULL;
}

struct elf_file *elf_file_open(int root_fd, const char *path, struct error *err)
{
    int fd = regular_file_open(root_fd, path);
    if (fd >= 0)
        return elf_file_from_fd(fd, path, err);
    return as_null(errno == EINVAL ? fail_irregular(path, err)
                                   : fail_errno(err, "cannot open %s", path));
}

struct elf_file *elf_file_from_memory(const char *name, const void *bytes, size_t size,
                                      struct error *err)
{
    AUTO(elf_file) *file = elf_file_new(name, err);
    if (!file)
        return NULL;
    file->memory = array_new(size, 1);
    if (!file->memory)
        return as_null(fail_memory(err));
    if (size)
        memcpy(file->memory, bytes, size);
    file->size = size;
    return read_headers(file, err) ? TAKE(file) : NULL;
}

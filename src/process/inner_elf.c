#include "process/inner_elf.h"

#include <elf.h>
#include <inttypes.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <sys/stat.h>

#include "base/buffer.h"
#include "base/numbers.h"
#include "os/regular_file.h"

enum { PAGE_BYTES = 4096, MOST_SEGMENTS = 32, FARTHEST_HEADER_BYTES = 64 * MIB, MOST_MISSES = 2 };

struct layout {
    uint64_t size; /* 0 where no ELF file starts */
    bool has_code_there;
};

/* Only a file of the host's own class can have been loaded beside the process's other code. */
static struct layout layout_at(int fd, uint64_t base, uint64_t code_offset)
{
    Elf64_Ehdr header;
    Elf64_Phdr segments[MOST_SEGMENTS];
    if (regular_file_read(fd, base, &header, sizeof header) != sizeof header ||
        memcmp(header.e_ident, ELFMAG, SELFMAG) != 0)
        return (struct layout){0};
    if (header.e_ident[EI_CLASS] != ELFCLASS64 || header.e_phnum > MOST_SEGMENTS)
        return (struct layout){UINT64_MAX};
    struct layout layout = {header.e_shoff + (uint64_t)header.e_shnum * header.e_shentsize};
    size_t got =
        regular_file_read(fd, base + header.e_phoff, segments, header.e_phnum * sizeof *segments);
    for (const Elf64_Phdr *segment = segments; segment < segments + got / sizeof *segments;
         segment++) {
        uint64_t start = base + segment->p_offset, end = start + segment->p_filesz;
        layout.size = MAX(layout.size, end - base);
        layout.has_code_there |= segment->p_type == PT_LOAD && segment->p_flags & PF_X &&
                                 code_offset >= start - start % PAGE_BYTES && code_offset < end;
    }
    return layout;
}

static int copy_of(const struct held_file *outer, uint64_t base, uint64_t size)
{
    static const struct timespec UNCHANGED_SINCE[2] = {0};
    enum { BLOCK_BYTES = 512, MOST_HOLE_BYTES = MIB };
    struct stat status;
    if (fstat(outer->fd, &status) != 0 ||
        size > (uint64_t)status.st_blocks * BLOCK_BYTES + MOST_HOLE_BYTES)
        return -1; /* a sparse file must not cost more memory than disk */
    AUTO_FD fd = memfd_create("inner", MFD_CLOEXEC);
    off_t offset = (off_t)base;
    return fd >= 0 && sendfile(fd, outer->fd, &offset, size) == (ssize_t)size &&
                   futimens(fd, UNCHANGED_SINCE) == 0
               ? fd_take(&fd)
               : -1;
}

static struct dso *hold(struct dso_cache *cache, const struct dso *outer, uint64_t base,
                        uint64_t size)
{
    SCOPED(buffer) path = {0};
    buffer_printf(&path, "%s!%#" PRIx64, outer->path, base);
    struct mmap_event event = {.path = buffer_text(&path)};
    event.identity.inode = outer->identity.inode;
    event.identity.generation = (uint64_t)outer->held.modified_ns;
    struct dso *inner = path.failed ? NULL : dso_cache_hold(cache, 0, &event);
    if (inner && inner->held.fd < 0 && !inner->loaded)
        dso_cache_give_file(cache, inner, copy_of(&outer->held, base, size));
    return inner;
}

struct dso *inner_elf_at(struct dso_cache *cache, struct dso *outer, uint64_t *file_offset)
{
    int fd = outer->held.fd;
    if (fd < 0 || *file_offset < outer->own_bytes || outer->inner_misses == MOST_MISSES)
        return outer; /* a JIT compiler may map thousands of parts of one file */
    if (*file_offset < (outer->own_bytes = layout_at(fd, 0, 0).size))
        return outer;
    for (uint64_t base = *file_offset;
         base && base >= outer->own_bytes && *file_offset - base < FARTHEST_HEADER_BYTES;
         base -= MIN(base, PAGE_BYTES)) {
        struct layout layout = layout_at(fd, base, *file_offset);
        if (layout.has_code_there) {
            *file_offset -= base;
            return hold(cache, outer, base, layout.size);
        }
    }
    outer->inner_misses++;
    return outer;
}

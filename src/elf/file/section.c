#include "elf/file/section.h"

#include <libdeflate.h>
#include <stdio.h>
#include <sys/mman.h>
#include <zlib.h>
#include <zstd.h>
#include <zstd_errors.h>

#include "base/limits.h"
#include "base/text.h"

enum {
    PAGE_BYTES = 4096,
    STEP_BYTES = 64 * 1024,
    COMPRESS_ZSTD = 2, /* ELFCOMPRESS_ZSTD, which older headers lack */
};

/* libdeflate is three times as fast as zlib, but cannot stop halfway. Past this size, the chance of
 * needing only the start counts for more, and so does the memory. */
#define LARGEST_INFLATED_AT_ONCE (16 * MIB)

struct inflater {
    z_stream zlib;
    ZSTD_DStream *zstd; /* NULL for zlib */
    size_t filled;
    bool has_begun;
    ZSTD_inBuffer pending;
    uint8_t input[STEP_BYTES];
};

/* A small section goes on the heap: an anonymous mapping would cost more than its untouched pages
 * save. */
static bool is_small(uint64_t size)
{
    return size < STEP_BYTES;
}

void section_fini(struct section *section)
{
    if (is_small(section->size))
        free(section->bytes);
    else
        munmap(section->bytes, section->size + 1);
    if (section->inflater) {
        inflateEnd(&section->inflater->zlib);
        ZSTD_freeDStream(section->inflater->zstd);
    }
    free(section->inflater);
    free(section->has_page);
    *section = (struct section){0};
}

static void *map_zeros(size_t size)
{
    void *bytes = mmap(NULL, size, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (bytes == MAP_FAILED)
        return NULL;
    madvise(bytes, size, MADV_NOHUGEPAGE);
    return bytes;
}

static bool reserve(struct section *section, uint64_t size)
{
    section->bytes = is_small(size) ? calloc(size + 1, 1) : map_zeros(size + 1);
    section->size = section->bytes ? size : 0;
    return section->bytes;
}

static bool start_inflater(struct section *section, uint32_t method, uint64_t size)
{
    struct inflater *inflater = section->inflater = calloc(1, sizeof *inflater);
    section->too_large = size > DEFAULT_EXPANSION_BYTES;
    if (!inflater || section->too_large)
        return false;
    if (method == COMPRESS_ZSTD)
        return (inflater->zstd = ZSTD_createDStream()) && reserve(section, size);
    return inflateInit(&inflater->zlib) == Z_OK && reserve(section, size);
}

static bool start_compressed(struct section *section, bool gnu_style)
{
    uint8_t bytes[sizeof(Elf64_Chdr)];
    size_t got = elf_file_read(section->file, section->file_offset, bytes, sizeof bytes);
    struct cursor in = elf_file_cursor(section->file, bytes, got);
    unsigned word = section->file->facts.pointer_size;
    uint32_t method = cursor_u32(&in);
    uint64_t size;
    if (gnu_style) { /* "ZLIB", then the size */
        in.big_endian = true;
        method = ELFCOMPRESS_ZLIB;
        size = cursor_u64(&in);
    } else {
        cursor_skip(&in, word - sizeof method);
        size = cursor_uint(&in, word);
        cursor_skip(&in, word);
    }
    section->file_offset += cursor_offset(&in);
    bool is_known = method == ELFCOMPRESS_ZLIB || method == COMPRESS_ZSTD;
    return !in.failed && is_known && section->file_offset <= section->file_end &&
           start_inflater(section, method, size);
}

static bool start(struct section *section, const GElf_Shdr *header, bool gnu_style)
{
    uint64_t file_size = section->file->size;
    if (header->sh_offset > file_size || header->sh_size > file_size - header->sh_offset)
        return false;
    section->file_offset = header->sh_offset;
    section->file_end = header->sh_offset + header->sh_size;
    if (gnu_style || header->sh_flags & SHF_COMPRESSED)
        return start_compressed(section, gnu_style);
    section->has_page = array_new(header->sh_size / PAGE_BYTES + 1, 1);
    return section->has_page && reserve(section, header->sh_size);
}

/* In a .dwo file GCC gives each type unit a section of its own, ahead of the main unit's. */
static const GElf_Shdr *section_called(const struct elf_file *file, const char *name)
{
    return (text_ends_with(name, ".dwo") ? elf_file_last_section : elf_file_section)(file, name);
}

static const GElf_Shdr *gnu_style_section(const struct elf_file *file, const char *name)
{
    char spelled[64];
    snprintf(spelled, sizeof spelled, ".z%s", name + 1);
    return text_starts_with(name, ".debug_") ? section_called(file, spelled) : NULL;
}

bool elf_file_has_dwarf(const struct elf_file *file)
{
    return elf_file_section(file, ".debug_info") || gnu_style_section(file, ".debug_info");
}

bool section_init(struct section *section, const struct elf_file *file, const char *name)
{
    *section = (struct section){.file = file};
    const GElf_Shdr *plain = section_called(file, name);
    const GElf_Shdr *header = plain ? plain : gnu_style_section(file, name);
    if (!header || !header->sh_size)
        return false;
    errno = 0;
    section->damaged = !start(section, header, !plain);
    return !section->damaged || elf_file_note_errno(file, errno);
}

void section_init_at(struct section *section, const struct elf_file *file, uint64_t address,
                     uint64_t size)
{
    *section = (struct section){.file = file};
    GElf_Shdr header = {0};
    uint64_t held = elf_file_locate(file, address, &header.sh_offset);
    header.sh_size = MIN(size, held);
    if ((section->damaged = !start(section, &header, false)))
        elf_file_note_errno(file, ENOMEM);
}

/* For bytes that are about to be written: one call in place of a fault for each page. */
static void populate(struct section *section, size_t offset, size_t size)
{
    if (size >= STEP_BYTES)
        madvise(section->bytes + offset, size, MADV_POPULATE_WRITE);
}

static void fill_pages(struct section *section, size_t start_offset, size_t end_offset)
{
    for (size_t page = start_offset / PAGE_BYTES; page * PAGE_BYTES < end_offset; page++) {
        size_t from = page * PAGE_BYTES;
        while (page * PAGE_BYTES < end_offset && !section->has_page[page])
            section->has_page[page++] = true;
        size_t size = MIN(page * PAGE_BYTES, section->size) - from;
        populate(section, from, size);
        if (size && elf_file_read(section->file, section->file_offset + from, section->bytes + from,
                                  size) != size)
            section->damaged = true;
    }
}

static bool inflate_zstd(struct section *section, ZSTD_outBuffer *out)
{
    struct inflater *inflater = section->inflater;
    size_t status = ZSTD_decompressStream(inflater->zstd, out, &inflater->pending);
    if (ZSTD_getErrorCode(status) == ZSTD_error_memory_allocation)
        return elf_file_note_errno(section->file, ENOMEM);
    return !ZSTD_isError(status);
}

static bool inflate_zlib(struct section *section, ZSTD_outBuffer *out)
{
    struct inflater *inflater = section->inflater;
    z_stream *zlib = &inflater->zlib;
    ZSTD_inBuffer *in = &inflater->pending;
    zlib->next_in = inflater->input + in->pos;
    zlib->avail_in = (uInt)(in->size - in->pos);
    zlib->next_out = (uint8_t *)out->dst + out->pos;
    zlib->avail_out = (uInt)(out->size - out->pos);
    int status = inflate(zlib, Z_NO_FLUSH);
    in->pos = in->size - zlib->avail_in;
    out->pos = out->size - zlib->avail_out;
    if (status == Z_MEM_ERROR)
        return elf_file_note_errno(section->file, ENOMEM);
    return status == Z_OK || status == Z_STREAM_END;
}

/* False if it gets no further. */
static bool inflate_step(struct section *section)
{
    struct inflater *inflater = section->inflater;
    ZSTD_inBuffer *in = &inflater->pending;
    if (in->pos == in->size) {
        size_t size = MIN(section->file_end - section->file_offset, STEP_BYTES);
        size = elf_file_read(section->file, section->file_offset, inflater->input, size);
        section->file_offset += size;
        *in = (ZSTD_inBuffer){inflater->input, size, 0};
    }
    size_t consumed = in->pos;
    ZSTD_outBuffer out = {section->bytes + inflater->filled,
                          MIN(section->size - inflater->filled, STEP_BYTES), 0};
    bool sound = (inflater->zstd ? inflate_zstd : inflate_zlib)(section, &out);
    inflater->filled += out.pos;
    return sound && (out.pos || in->pos > consumed);
}

/* On any failure it falls back to inflate_step(), which keeps the part that is sound. */
static void inflate_at_once(struct section *section)
{
    size_t packed_size = section->file_end - section->file_offset;
    if (section->inflater->zstd || MAX(packed_size, section->size) > LARGEST_INFLATED_AT_ONCE)
        return;
    AUTO_FREE uint8_t *packed = malloc(packed_size + 1);
    struct libdeflate_decompressor *decompressor = packed ? libdeflate_alloc_decompressor() : NULL;
    if (!decompressor)
        return;
    packed_size = elf_file_read(section->file, section->file_offset, packed, packed_size);
    populate(section, 0, section->size);
    if (libdeflate_zlib_decompress(decompressor, packed, packed_size, section->bytes, section->size,
                                   NULL) == LIBDEFLATE_SUCCESS)
        section->inflater->filled = section->size;
    else
        memset(section->bytes, 0, section->size);
    libdeflate_free_decompressor(decompressor);
}

static void inflate_up_to(struct section *section, size_t end_offset)
{
    struct inflater *inflater = section->inflater;
    if (!inflater->has_begun)
        inflate_at_once(section);
    inflater->has_begun = true;
    while (!section->damaged && inflater->filled < end_offset)
        section->damaged = !inflate_step(section);
}

struct cursor section_range(struct section *section, uint64_t offset, uint64_t size)
{
    if (offset >= section->size)
        return cursor_over(NULL, 0);
    size = MIN(size, section->size - offset);
    if (section->inflater)
        inflate_up_to(section, offset + size);
    else
        fill_pages(section, offset, offset + size);
    return elf_file_cursor(section->file, section->bytes + offset, size);
}

const char *section_string(struct section *section, uint64_t offset)
{
    if (offset >= section->size)
        return NULL;
    for (uint64_t at = offset; at < section->size; at = align_up(at + 1, PAGE_BYTES)) {
        struct cursor piece = section_range(section, at, PAGE_BYTES - at % PAGE_BYTES);
        if (memchr(piece.next, '\0', cursor_left(&piece)))
            break;
    }
    return (const char *)section->bytes + offset;
}

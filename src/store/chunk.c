#include "store/chunk.h"

#include <zlib.h>
#include <zstd_errors.h>

#include "base/numbers.h"

#define LARGEST_CHUNK (64 * MIB)
enum { COMPRESSION_LEVEL = 3 };

/* Little-endian. */
struct chunk_header {
    uint32_t kind;
    uint32_t packed_size;
    uint32_t content_size;
    uint32_t packed_checksum;
    uint32_t header_checksum; /* apart, so that a damaged size is not taken for a cut file */
};
_Static_assert(sizeof(struct chunk_header) == 20, "the stored layout");

static uint32_t checksum(const void *bytes, size_t size)
{
    return (uint32_t)crc32_z(0, bytes, size);
}

static uint32_t checksum_of_header(const void *header)
{
    return checksum(header, offsetof(struct chunk_header, header_checksum));
}

void chunk_writer_fini(struct chunk_writer *writer)
{
    ZSTD_freeCCtx(writer->zstd);
    buffer_fini(&writer->packed);
}

void chunk_write_file_header(struct chunk_writer *writer)
{
    uint32_t version = htole32(FILE_VERSION);
    output_write(writer->out, FILE_MAGIC, FILE_MAGIC_BYTES);
    output_write(writer->out, &version, sizeof version);
    writer->size += FILE_HEADER_BYTES;
}

static bool pack(struct chunk_writer *writer, const struct buffer *content)
{
    buffer_clear(&writer->packed);
    if (!content->size)
        return !content->failed;
    size_t room = ZSTD_compressBound(content->size);
    uint8_t *to = buffer_reserve(&writer->packed, room);
    writer->zstd = writer->zstd ? writer->zstd : ZSTD_createCCtx();
    if (content->failed || !to || !writer->zstd)
        return false;
    size_t size =
        ZSTD_compressCCtx(writer->zstd, to, room, content->bytes, content->size, COMPRESSION_LEVEL);
    writer->packed.size = ZSTD_isError(size) ? 0 : size;
    return !ZSTD_isError(size);
}

void chunk_write(struct chunk_writer *writer, uint32_t kind, const struct buffer *content)
{
    struct buffer *packed = &writer->packed;
    if (pack(writer, content)) {
        struct chunk_header header = {htole32(kind), htole32((uint32_t)packed->size),
                                      htole32((uint32_t)content->size),
                                      htole32(checksum(packed->bytes, packed->size)), 0};
        header.header_checksum = htole32(checksum_of_header(&header));
        output_write(writer->out, &header, sizeof header);
        writer->size += sizeof header + packed->size;
    } else {
        packed->failed = true;
    }
    output_buffer(writer->out, packed);
}

void chunk_reader_fini(struct chunk_reader *reader)
{
    ZSTD_freeDCtx(reader->zstd);
    buffer_fini(&reader->content);
}

static enum chunk_status read_header(struct input *input, struct chunk_header *header)
{
    struct cursor in = input_peek(input, sizeof *header);
    const uint8_t *bytes = in.next;
    header->kind = cursor_u32(&in);
    header->packed_size = cursor_u32(&in);
    header->content_size = cursor_u32(&in);
    header->packed_checksum = cursor_u32(&in);
    header->header_checksum = cursor_u32(&in);
    if (in.failed)
        return CHUNK_TRUNCATED;
    if (header->header_checksum != checksum_of_header(bytes) ||
        header->packed_size > LARGEST_CHUNK || header->content_size > LARGEST_CHUNK)
        return CHUNK_DAMAGED;
    input_skip(input, sizeof *header);
    return CHUNK_READ;
}

static enum chunk_status unpack(struct chunk_reader *reader, const struct chunk_header *header,
                                const uint8_t *packed, struct cursor *content)
{
    uint8_t *to = buffer_reserve(&reader->content, header->content_size);
    reader->zstd = reader->zstd ? reader->zstd : ZSTD_createDCtx();
    if (!to || !reader->zstd)
        return CHUNK_NO_MEMORY;
    size_t size =
        ZSTD_decompressDCtx(reader->zstd, to, header->content_size, packed, header->packed_size);
    if (size != header->content_size)
        return ZSTD_getErrorCode(size) == ZSTD_error_memory_allocation ? CHUNK_NO_MEMORY
                                                                       : CHUNK_DAMAGED;
    *content = cursor_over(to, size);
    return CHUNK_READ;
}

enum chunk_status chunk_read(struct chunk_reader *reader, uint32_t *kind, struct cursor *content)
{
    struct chunk_header header;
    enum chunk_status status = read_header(reader->input, &header);
    if (status != CHUNK_READ)
        return status;
    struct cursor in = input_peek(reader->input, header.packed_size);
    const uint8_t *packed = cursor_bytes(&in, header.packed_size);
    if (!packed)
        return CHUNK_TRUNCATED;
    if (header.packed_checksum != checksum(packed, header.packed_size))
        return CHUNK_DAMAGED;

    *kind = header.kind;
    *content = cursor_over(NULL, 0);
    if (header.content_size && header.kind < CHUNK_KIND_COUNT)
        status = unpack(reader, &header, packed, content);
    input_skip(reader->input, header.packed_size);
    return status;
}

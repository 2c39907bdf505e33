#include "record/gdb/verify_image.h"

#include "os/clock.h"

#define BUDGET_NS (200 * NS_PER_MS)

enum { PIECE_BYTES = 256, FEWEST_PIECES = 8 };

static uint64_t piece_count(const struct image_code *code)
{
    return (code->span.end - code->span.start + PIECE_BYTES - 1) / PIECE_BYTES;
}

/* Code that the target declines to give, as under read protection, tells nothing. */
static bool piece_differs(const struct memory_map *image, struct rsp_client *client, uint64_t piece,
                          uint64_t *address)
{
    const struct image_code *code = image->code.items;
    for (; piece >= piece_count(code); code++)
        piece -= piece_count(code);
    uint64_t offset = piece * PIECE_BYTES, start = code->span.start + offset;
    size_t size = MIN(code->span.end - start, PIECE_BYTES);
    uint8_t bytes[PIECE_BYTES];
    if (!rsp_client_read_memory(client, start, bytes, size))
        return false;
    for (size_t i = 0; i < size; i++) {
        if (bytes[i] != image->code_bytes.bytes[code->offset + offset + i]) {
            *address = start + i;
            return true;
        }
    }
    return false;
}

bool image_differs(const struct memory_map *image, struct rsp_client *client, uint64_t *address)
{
    uint64_t pieces = 0;
    for (size_t i = 0; i < image->code.count; i++)
        pieces += piece_count(&image->code.items[i]);

    /* Steps of a prime above any count visit every piece once, and scatter the early ones. */
    const uint64_t step = 2654435761;
    int64_t deadline_ns = clock_monotonic_ns() + BUDGET_NS;
    for (uint64_t i = 0; i < pieces; i++) {
        if (i >= FEWEST_PIECES && clock_monotonic_ns() > deadline_ns)
            break;
        if (piece_differs(image, client, i * step % pieces, address))
            return true;
    }
    return false;
}

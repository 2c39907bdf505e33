#include "record/linux/ring/stack_reassembly.h"

#include "base/limits.h"
#include "record/linux/bpf/protocol.h"

void pieces_fini(struct pieces *pieces)
{
    vector_fini(&pieces->runs);
}

void pieces_discard(struct pieces *pieces)
{
    pieces->stack = (struct batch_stack){0};
    pieces->runs.count = 0;
}

bool is_piece(const struct ring *ring, struct perf_record record)
{
    struct cursor in = perf_record_body(record);
    return record.type == PERF_RECORD_SAMPLE && cursor_u64(&in) == ring->owner_id;
}

/* Gives the bytes that follow the piece, or NULL. */
static const uint8_t *read_piece(struct stack_piece *piece, struct perf_record record)
{
    struct cursor in = perf_record_body(record);
    cursor_skip(&in, sizeof(uint64_t) + sizeof(uint32_t)); /* id, size */
    cursor_copy(&in, piece, sizeof *piece);
    return cursor_bytes(&in, piece->size);
}

static void begin_stack(struct pieces *pieces, struct stack_piece piece)
{
    pieces_discard(pieces);
    pieces->stack = (struct batch_stack){.address = piece.address,
                                         .thread = piece.thread,
                                         .open_ended = piece.flags & PIECE_OPEN_ENDED};
}

/* The piece's bytes start at `position`. */
static void add_runs(struct pieces *pieces, struct stack_piece piece, const struct ring *ring,
                     uint64_t position)
{
    struct batch_stack *stack = &pieces->stack;
    uint64_t gap = piece.address - stack->address - stack->size;
    if (!stack->address || gap > LIMIT_STACK_BYTES)
        return;
    stack->size += gap;
    for (uint64_t end = position + piece.size; position < end;) {
        struct ring_span span = ring_span(ring, position, end);
        pieces->failed |=
            !vector_push(&pieces->runs, (struct stack_segment){stack->address + stack->size,
                                                               span.size, span.offset});
        stack->size += span.size;
        position += span.size;
    }
}

const struct wait_report *pieces_add(struct pieces *pieces, const struct ring *ring,
                                     uint64_t position, struct perf_record record)
{
    struct stack_piece piece;
    const uint8_t *bytes = read_piece(&piece, record);
    if (!bytes)
        return NULL;
    if (piece.flags & PIECE_WAIT)
        return memcpy(&pieces->wait, bytes, MIN(piece.size, sizeof pieces->wait));
    if (piece.flags & PIECE_FIRST)
        begin_stack(pieces, piece);
    if (piece.flags & PIECE_RAN)
        pieces->stack.ran_ns = (int64_t)piece.address;
    else
        add_runs(pieces, piece, ring, position + (size_t)(bytes - record.bytes));
    return NULL;
}

static struct batch_stack end_stack(struct pieces *pieces, struct batch *batch)
{
    struct batch_stack stack = pieces->stack;
    stack.run_count = (uint32_t)pieces->runs.count;
    stack.runs_offset =
        batch_append(batch, pieces->runs.items, stack.run_count * sizeof(struct stack_segment));
    batch->failed |= pieces->failed;
    pieces_discard(pieces);
    return stack;
}

struct batch_stack pieces_copy(struct pieces *pieces, struct batch *batch, const struct ring *ring)
{
    for (size_t i = 0; i < pieces->runs.count; i++) {
        struct stack_segment *run = &pieces->runs.items[i];
        run->offset = batch_append(batch, ring->data + run->offset, run->size);
    }
    return end_stack(pieces, batch);
}

struct batch_stack pieces_lend(struct pieces *pieces, struct batch *batch,
                               struct ring_pin *ring_pin, uint64_t position)
{
    if (!pieces->runs.count || !ring_pin_extend(ring_pin, position))
        return pieces_copy(pieces, batch, ring_pin->ring);
    pieces->stack.ring_pin = ring_pin;
    batch->lent_bytes += pieces->stack.size;
    return end_stack(pieces, batch);
}

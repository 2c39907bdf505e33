#include "record/linux/ring/zero_copy.h"

#include <stdatomic.h>

void ring_pin_fini(struct ring_pin *ring_pin)
{
    free(atomic_exchange(&ring_pin->spill_buffer, NULL));
}

/* The rest must have room for the longest stack, which is half the ring, and for a late waking. */
static bool holds_too_much(const struct ring_pin *ring_pin, uint64_t position)
{
    return position - ring_tail(ring_pin->ring) > ring_pin->ring->size / 4;
}

static bool is_in_the_ring(const struct ring_pin *ring_pin)
{
    return ring_pin->returned < ring_pin->lent && !ring_pin->spill_buffer;
}

bool ring_pin_extend(struct ring_pin *ring_pin, uint64_t position)
{
    if (ring_pin->spill_buffer || holds_too_much(ring_pin, position))
        return false;
    ring_pin->lent = position;
    return true;
}

/* Without memory they stay. The ring may then fill, and the kernel counts what is lost. */
static void move_to_spill_buffer(struct ring_pin *ring_pin)
{
    const struct ring *ring = ring_pin->ring;
    uint8_t *spill_buffer = malloc(ring->size);
    if (!spill_buffer)
        return;
    for (uint64_t position = ring_tail(ring); position < ring_pin->lent;) {
        struct ring_span span = ring_span(ring, position, ring_pin->lent);
        memcpy(spill_buffer + span.offset, ring->data + span.offset, span.size);
        position += span.size;
    }
    ring_pin->spill_buffer = spill_buffer;
}

void ring_pin_pass(struct ring_pin *ring_pin, uint64_t position)
{
    ring_pin->read = position;
    if (is_in_the_ring(ring_pin) && holds_too_much(ring_pin, position))
        move_to_spill_buffer(ring_pin);
    if (!is_in_the_ring(ring_pin))
        ring_release(ring_pin->ring, position);
}

void ring_pin_hand_over(struct ring_pin *ring_pin)
{
    ring_pin->handed_over = ring_pin->lent;
}

void ring_pin_return(struct ring_pin *ring_pin)
{
    ring_pin->returned = ring_pin->handed_over;
    if (ring_pin->returned == ring_pin->lent)
        ring_pin_fini(ring_pin);
    if (!is_in_the_ring(ring_pin))
        ring_release(ring_pin->ring, ring_pin->read);
    else if (ring_pin->returned > ring_tail(ring_pin->ring))
        ring_release(ring_pin->ring, ring_pin->returned);
}

const uint8_t *ring_pin_bytes(const struct ring_pin *ring_pin)
{
    const uint8_t *spill_buffer = ring_pin->spill_buffer;
    return spill_buffer ? spill_buffer : ring_pin->ring->data;
}

bool ring_pin_has_moved(const struct ring_pin *ring_pin, const uint8_t *bytes)
{
#ifndef __SANITIZE_THREAD__ /* which refuses fences, and does not see the kernel write */
    atomic_thread_fence(memory_order_acquire);
#endif
    return ring_pin_bytes(ring_pin) != bytes;
}

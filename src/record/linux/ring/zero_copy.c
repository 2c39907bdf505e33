#include "record/linux/ring/zero_copy.h"

#include <stdatomic.h>

void ring_pin_fini(struct ring_pin *pin)
{
    free(atomic_exchange(&pin->spill_buffer, NULL));
}

/* The rest must have room for the longest stack, which is half the ring, and for a late waking. */
static bool holds_too_much(const struct ring_pin *pin, uint64_t position)
{
    return position - ring_tail(pin->ring) > pin->ring->size / 4;
}

static bool is_in_the_ring(const struct ring_pin *pin)
{
    return pin->unpinned < pin->pinned && !pin->spill_buffer;
}

bool ring_pin_extend(struct ring_pin *pin, uint64_t position)
{
    if (pin->spill_buffer || holds_too_much(pin, position))
        return false;
    pin->pinned = position;
    return true;
}

/* Without memory they stay. The ring may then fill, and the kernel counts what is lost. */
static void move_to_spill_buffer(struct ring_pin *pin)
{
    const struct ring *ring = pin->ring;
    uint8_t *spill_buffer = malloc(ring->size);
    if (!spill_buffer)
        return;
    for (uint64_t position = ring_tail(ring); position < pin->pinned;) {
        struct ring_span span = ring_span(ring, position, pin->pinned);
        memcpy(spill_buffer + span.offset, ring->data + span.offset, span.size);
        position += span.size;
    }
    pin->spill_buffer = spill_buffer;
}

void ring_pin_pass(struct ring_pin *pin, uint64_t position)
{
    pin->read = position;
    if (is_in_the_ring(pin) && holds_too_much(pin, position))
        move_to_spill_buffer(pin);
    if (!is_in_the_ring(pin))
        ring_release(pin->ring, position);
}

void ring_pin_hand_over(struct ring_pin *pin)
{
    pin->handed_over = pin->pinned;
}

void ring_pin_release(struct ring_pin *pin)
{
    pin->unpinned = pin->handed_over;
    if (pin->unpinned == pin->pinned)
        ring_pin_fini(pin);
    if (!is_in_the_ring(pin))
        ring_release(pin->ring, pin->read);
    else if (pin->unpinned > ring_tail(pin->ring))
        ring_release(pin->ring, pin->unpinned);
}

const uint8_t *ring_pin_bytes(const struct ring_pin *pin)
{
    const uint8_t *spill_buffer = pin->spill_buffer;
    return spill_buffer ? spill_buffer : pin->ring->data;
}

bool ring_pin_has_moved(const struct ring_pin *pin, const uint8_t *bytes)
{
#ifndef __SANITIZE_THREAD__ /* which refuses fences, and does not see the kernel write */
    atomic_thread_fence(memory_order_acquire);
#endif
    return ring_pin_bytes(pin) != bytes;
}

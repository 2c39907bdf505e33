#include "record/linux/loan.h"

#include <stdatomic.h>

void loan_fini(struct loan *loan)
{
    free(atomic_exchange(&loan->refuge, NULL));
}

/* The rest must have room for the longest stack, which is half the ring, and for a late waking. */
static bool holds_too_much(const struct loan *loan, uint64_t position)
{
    return position - ring_tail(loan->ring) > loan->ring->size / 4;
}

static bool is_in_the_ring(const struct loan *loan)
{
    return loan->returned < loan->lent && !loan->refuge;
}

bool loan_extend(struct loan *loan, uint64_t position)
{
    if (loan->refuge || holds_too_much(loan, position))
        return false;
    loan->lent = position;
    return true;
}

/* Without memory they stay. The ring may then fill, and the kernel counts what is lost. */
static void move_to_refuge(struct loan *loan)
{
    const struct ring *ring = loan->ring;
    uint8_t *refuge = malloc(ring->size);
    if (!refuge)
        return;
    for (uint64_t position = ring_tail(ring); position < loan->lent;) {
        struct ring_span span = ring_span(ring, position, loan->lent);
        memcpy(refuge + span.offset, ring->data + span.offset, span.size);
        position += span.size;
    }
    loan->refuge = refuge;
}

void loan_pass(struct loan *loan, uint64_t position)
{
    loan->read = position;
    if (is_in_the_ring(loan) && holds_too_much(loan, position))
        move_to_refuge(loan);
    if (!is_in_the_ring(loan))
        ring_release(loan->ring, position);
}

void loan_hand_over(struct loan *loan)
{
    loan->handed_over = loan->lent;
}

void loan_return(struct loan *loan)
{
    loan->returned = loan->handed_over;
    if (loan->returned == loan->lent)
        loan_fini(loan);
    if (!is_in_the_ring(loan))
        ring_release(loan->ring, loan->read);
    else if (loan->returned > ring_tail(loan->ring))
        ring_release(loan->ring, loan->returned);
}

const uint8_t *loan_bytes(const struct loan *loan)
{
    const uint8_t *refuge = loan->refuge;
    return refuge ? refuge : loan->ring->data;
}

bool loan_has_moved(const struct loan *loan, const uint8_t *bytes)
{
#ifndef __SANITIZE_THREAD__ /* which refuses fences, and does not see the kernel write */
    atomic_thread_fence(memory_order_acquire);
#endif
    return loan_bytes(loan) != bytes;
}

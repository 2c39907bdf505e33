/*
 * Detects address reuse: whether the object at an address now is the one that a sample was running.
 *
 * HotSpot frees compiled code and unloads classes, and soon puts others at the same addresses,
 * often of the very same shape. But it counts each such discarding, after it has found the things
 * dead and before it frees them. An epoch is a time in which such a counter stands still: whatever
 * a thread runs during an epoch stays in place until the epoch ends. So a thing is proven for a
 * sample if it was read in the sample's epoch, or in an earlier one and again after the sample.
 */
#pragma once

#include "runtime/hotspot/vm_structs.h"

/* In rising order. */
enum trust { TRUST_NONE, TRUST_GUESS, TRUST_PROVEN };

/* The earliest sample times for which an object is proven, and guessed, to be the same. They differ
 * only in the first epoch: a JVM that seldom frees probably did not just before Cairn attached. */
struct known_since {
    int64_t proven_ns, guessed_ns;
};

struct epochs {
    uint64_t counter;  /* its address; without one, each check may find a new epoch */
    uint64_t baseline; /* the counter's value before anything is freed */
    uint64_t number;   /* of the present one, from 1 */
    uint64_t discards;
    struct known_since since;
    int64_t checked_ns; /* the present epoch had not ended by then */
    bool has_exited;
};

/* Of one method or one piece of code. */
struct lifetime {
    uint64_t identity; /* differs from that of anything else that its address may hold */
    struct known_since since;
    int64_t read_ns;     /* it was still there then */
    uint64_t live_epoch; /* the last in which a thread is known to have run it; or 0 */
};

struct epochs epochs_of_code(const struct vm *vm);
struct epochs epochs_of_classes(const struct vm *vm);

/* Reads the counter, and makes all later reads fresher than `checked_ns`. Call it for a sample
 * later than `checked_ns`, and after reading anything that is to be kept. False once the process
 * has gone. */
bool epochs_check(struct epochs *epochs, const struct vm *vm);

/* For a thing that was read after the check of `read_ns`, and before the latest. */
static inline struct lifetime lifetime_begin(const struct epochs *epochs, uint64_t identity,
                                             int64_t read_ns)
{
    return (struct lifetime){identity, epochs->since, read_ns};
}

/* Whether it must be read again before lifetime_check(). */
bool lifetime_is_stale(const struct lifetime *lifetime, const struct epochs *epochs,
                       int64_t sample_ns);

/* How sure it is that this object is the one that the sample's thread was running. */
enum trust lifetime_check(struct lifetime *lifetime, const struct epochs *epochs,
                          int64_t sample_ns);

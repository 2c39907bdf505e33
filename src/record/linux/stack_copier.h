/* The BPF program that copies whole stacks, from user space's side. */
#pragma once

#include <stdint.h>

#include "base/cleanup.h"
#include "base/error.h"

struct stack_copier;

/* Whether this build has the program and this process may load it. Here and below, an error's
 * message is only the reason; its code is EPERM if privilege is what lacks. */
bool stack_copier_is_possible(struct error *err);

/* It will copy at most `most_bytes` for a sample. */
struct stack_copier *stack_copier_load(uint64_t most_bytes, struct error *err);
void stack_copier_free(struct stack_copier *copier);
DEFINE_AUTO(stack_copier);

/* Each sets errno. `event_fd` is that CPU's bpf-output event, or a sampling event. */
bool stack_copier_set_ring(const struct stack_copier *copier, int cpu, int event_fd);
bool stack_copier_attach(const struct stack_copier *copier, int event_fd);

/* Runs `load`, which sets errno, with libbpf silenced. `refusal` begins the message of any failure
 * but a shortage. */
bool bpf_load_quietly(bool (*load)(void *context), void *context, const char *refusal,
                      struct error *err);

struct bpf_object;

/* Loads another object that includes stack_copy.bpf.h, to copy as this one does and into the same
 * rings. Sets errno. */
bool stack_copier_load_beside(const struct stack_copier *copier, struct bpf_object *object);

/* An open-ended copy of that size was too short for the thread's walk. Later ones are longer. */
void stack_copier_reach_further(const struct stack_copier *copier, uint32_t thread, uint64_t size);

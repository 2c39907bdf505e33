/* A file's control-flow graph, decoded as far as searches go into it. For one thread at a time. */
#pragma once

#include "base/cleanup.h"
#include "unwind/infer/instruction.h"

struct code_graph;

/* `source` is borrowed. NULL without memory or without Capstone. */
struct code_graph *code_graph_new(const struct machine *machine, const struct unwind_source *source,
                                  struct error *err);
void code_graph_free(struct code_graph *graph);

const struct machine *code_graph_machine(const struct code_graph *graph);

/* The first of these bytes, which need not be the source's, and are not remembered. */
struct instruction code_graph_decode(struct code_graph *graph, struct cursor code,
                                     uint64_t elf_addr);

/* Where there is no code, or no memory, it is one that stops. */
struct instruction code_graph_instruction(struct code_graph *graph, uint64_t elf_addr);

/* Starts a search of what can run after `from` without leaving `bounds`. It passes over calls, and
 * of the branches that it has seen, it takes first the one that leads nearest to `toward`. */
void code_search_begin(struct code_graph *graph, uint64_t from, uint64_t toward,
                       struct unwind_range bounds);

/* The next instruction that the search reaches, borrowed until the next call; NULL at its end. */
const struct instruction *code_search_next(struct code_graph *graph, uint64_t *elf_addr);

/* What happens between the search's start and an instruction that it has reached. */
struct code_path {
    struct flow flow;
    /* Bit N is set if, at some call, the stack pointer was its first value plus N, modulo 16. */
    uint16_t call_alignments;
    bool enters_kernel;
};

/* Adds to `path` the effects of the instructions that led the search to an address. */
void code_search_follow(struct code_graph *graph, uint64_t elf_addr, struct code_path *path);

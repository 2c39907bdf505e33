/* The sampled blocks and the mappings that one process holds. Each change goes to the writer. */
#pragma once

#include "record/linux/heap/row_writer.h"

struct live_block {
    struct cohort *cohort;
    struct holding holding;
};

/* Set `writer`, and leave the rest zero. */
struct live_blocks {
    struct row_writer *writer;
    struct map blocks; /* by address */
    VECTOR(struct live_mapping {
        uint64_t start;
        struct live_block block;
    }) mappings; /* in the order of their addresses */
    int64_t bytes;
    bool has_ended;
};

/* What is left was never freed. The writer has just been flushed. */
void live_blocks_fini(struct live_blocks *live);

/* Each takes over a block from row_writer_allocate(). Free or unmap its place first. */
void live_blocks_add(struct live_blocks *live, uint64_t address, struct live_block block);
void live_blocks_add_mapping(struct live_blocks *live, uint64_t start, struct live_block block);

/* What is not known is ignored: it may be of the process's parent, or from before the recording. */
void live_blocks_free(struct live_blocks *live, uint64_t address, bool is_temporary);
void live_blocks_unmap(struct live_blocks *live, uint64_t start, uint64_t size);

void live_blocks_free_all(struct live_blocks *live);

/* The process is over, so its heap no longer adds to the size. Records may still follow. */
void live_blocks_end(struct live_blocks *live);

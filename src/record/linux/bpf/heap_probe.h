/* What the BPF program behind the heap's probes shares with user space, beside the records. */
#pragma once

#include "preload/heap_protocol.h"

/* A probe's cookie: what its function does with its arguments. */
enum probed_call {
    CALL_MALLOC,         /* (size) */
    CALL_CALLOC,         /* (count, size) */
    CALL_MEMALIGN,       /* (alignment, size) */
    CALL_POSIX_MEMALIGN, /* (&block, alignment, size) */
    CALL_REALLOC,        /* (block, size) */
    CALL_REALLOCARRAY,   /* (block, count, size) */
    CALL_MMAP,
    CALL_MREMAP,
    CALL_CONTROL, /* what it maps is the allocator's own */
    /* The return from these needs no probe. */
    CALL_FREE,
    CALL_MUNMAP,
    /* No exception can pass a return probe, so operator new has probes on its ways out. */
    CALL_NEW,         /* (size) */
    CALL_NEW_RETURNS, /* a return instruction */
    CALL_NEW_ESCAPES, /* a throw, or a jump to its handler of failures */
};

struct probe_state {
    struct heap_settings settings;
    struct heap_losses lost;
    __u64 namespace_device, namespace_inode; /* of the recorder's PID namespace */
};

/* A copy of one `CodeBlob`: a compiled method, the interpreter, or some of the JVM's stubs. */
#pragma once

#include "base/buffer.h"
#include "base/cleanup.h"
#include "base/map.h"
#include "runtime/hotspot/lifetimes.h"

enum blob_kind {
    BLOB_INTERPRETER,
    BLOB_COMPILED,   /* an nmethod from C1 or C2 */
    BLOB_JNI,        /* an nmethod that wraps a native method */
    BLOB_TRAMPOLINE, /* only jumps on, as for a virtual call */
    BLOB_ADAPTER,    /* moves arguments and the return address, then jumps on */
    BLOB_DEOPTIMIZER,
    BLOB_CONTINUATIONS, /* where a virtual thread's frames return for those in the heap */
    BLOB_SUBTYPE_CHECK, /* the one stub whose caller pushes its arguments */
    BLOB_UPCALL,        /* by which a foreign function calls Java */
    BLOB_STUBS,
};

/* Addresses are the JVM's. */
struct code_blob {
    struct lifetime lifetime;
    bool has_run; /* until it has, it may have been copied before it was complete */
    int64_t copied_ns;
    uint64_t start, end;
    enum blob_kind kind;
    struct vm_text name;
    uint64_t frame_bytes; /* with the return address; 0 if it has no fixed frame */
    uint64_t code_start;
    struct cursor code;
    uint64_t verified_entry, frame_complete; /* the bounds of its prologue */

    /* Of an nmethod. */
    uint64_t method;
    uint64_t stubs_start, deopt_handlers[2];
    uint64_t original_pc_slot; /* from the stack pointer */
    struct cursor pc_descs, scopes, metadata;

    struct buffer copies[3]; /* which those cursors are in: the blob, and its side tables */
    struct map sites;        /* by code_key(), for those that are proven */
};

/* Reads only enough to tell whether a blob of that kind is still the same; 0 if none is there. */
uint64_t code_blob_identity(const struct vm *vm, uint64_t start, enum blob_kind kind);

/* NULL unless it is sound. Its lifetime has only the identity. */
struct code_blob *code_blob_read(struct vm *vm, uint64_t start);
void code_blob_free(struct code_blob *blob);
DEFINE_AUTO(code_blob);

size_t code_blob_copied_bytes(const struct code_blob *blob);

static inline bool code_blob_is_nmethod(const struct code_blob *blob)
{
    return blob->kind == BLOB_COMPILED || blob->kind == BLOB_JNI;
}

static inline uint64_t code_key(uint64_t pc, bool is_return)
{
    return pc << 1 | is_return;
}

/* Instructions, as a string literal. */
struct code_pattern {
    const char *bytes;
    size_t size;
};
#define PATTERN(literal) ((struct code_pattern){literal, sizeof(literal) - 1})

/* The address of the first match that starts from `from` and before `to`; or 0. */
uint64_t code_blob_search(const struct code_blob *blob, uint64_t from, uint64_t to,
                          struct code_pattern pattern);

static inline bool code_blob_has(const struct code_blob *blob, uint64_t address,
                                 struct code_pattern pattern)
{
    return code_blob_search(blob, address, address + 1, pattern);
}

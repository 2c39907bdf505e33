#include "runtime/hotspot/nmethod_scopes.h"

#include "base/bsearch.h"
#include "base/numbers.h"
#include "unwind/arch/machines.h"

enum { ENTRY_INDEX = -1, MOST_FOLLOWED_INSTRUCTIONS = 96, MOST_SCANNED_BYTES = 256 };

struct pc_desc {
    uint64_t pc;
    uint32_t scope; /* an offset into the scopes; 0 is none */
};

struct scope {
    uint64_t method;
    int32_t bytecode_index;
};

/* Innermost first. */
struct scopes {
    size_t count;
    struct scope items[MOST_INLINED_FRAMES];
};

static struct pc_desc pc_desc_at(const struct vm *vm, const struct code_blob *blob, size_t index)
{
    struct cursor in = blob->pc_descs;
    cursor_skip(&in, index * vm_offset(vm, SIZEOF_PC_DESC));
    int32_t offset = (int32_t)vm_get_from_copy(vm, in, PC_DESC_OFFSET);
    return (struct pc_desc){blob->code_start + offset, vm_get_from_copy(vm, in, PC_DESC_SCOPE)};
}

static size_t pc_descs_before(const struct vm *vm, const struct code_blob *blob, uint64_t pc)
{
    size_t count = cursor_left(&blob->pc_descs) / vm_offset(vm, SIZEOF_PC_DESC);
    return COUNT_LEADING(i, count, pc_desc_at(vm, blob, i).pc < pc);
}

bool nmethod_has_scope_at(const struct vm *vm, const struct code_blob *blob, uint64_t pc)
{
    struct pc_desc desc = pc_desc_at(vm, blob, pc_descs_before(vm, blob, pc));
    return desc.pc == pc && desc.scope;
}

/* Empty unless they lead to the nmethod's own method. */
static void decode_scopes(const struct vm *vm, const struct code_blob *blob, uint32_t offset,
                          struct scopes *scopes)
{
    size_t count = scopes->count = 0;
    for (; offset && count < MOST_INLINED_FRAMES; count++) {
        struct cursor in = blob->scopes, metadata = blob->metadata;
        cursor_skip(&in, offset);
        offset = vm_compressed_number(vm, &in);
        cursor_skip(&metadata, (uint64_t)(vm_compressed_number(vm, &in) - 1) * sizeof(uint64_t));
        scopes->items[count].method = cursor_u64(&metadata);
        scopes->items[count].bytecode_index =
            (int32_t)(vm_compressed_number(vm, &in) + ENTRY_INDEX);
        if (in.failed || metadata.failed)
            return;
    }
    if (count && !offset && scopes->items[count - 1].method == blob->method)
        scopes->count = count;
}

/* Whether `inner` is in the same inlined call as `outer`, or in one that that makes. */
static bool lies_within(const struct scopes *inner, const struct scopes *outer)
{
    if (inner->count < outer->count)
        return false;
    const struct scope *same = inner->items + (inner->count - outer->count);
    for (size_t i = 0; i < outer->count; i++)
        if (same[i].method != outer->items[i].method ||
            (i && same[i].bytecode_index != outer->items[i].bytecode_index))
            return false;
    return true;
}

void scope_finder_fini(struct scope_finder *finder)
{
    code_graph_free(finder->decoder);
}

static struct pc_desc pc_desc_after(const struct vm *vm, const struct code_blob *blob, uint64_t pc)
{
    return pc_desc_at(vm, blob, pc_descs_before(vm, blob, pc + 1));
}

/* False if none of the bytes could begin a return, a jump or a backward branch. That is much
 * quicker to see than where the instructions begin. */
static bool may_jump(const struct code_blob *blob, uint64_t from, uint64_t to)
{
    enum { RET = 0xc3, JMP = 0xe9, SHORT_JMP = 0xeb, SHORT_BRANCH = 0x70, BRANCH = 0x80 };
    struct cursor code = blob->code;
    cursor_skip(&code, from - blob->code_start);
    const uint8_t *bytes =
        to - from < MOST_SCANNED_BYTES ? cursor_bytes(&code, to - from + 5) : NULL;
    for (const uint8_t *at = bytes; bytes && at < bytes + (to - from); at++)
        if (*at == RET || *at == JMP || *at == SHORT_JMP ||
            ((*at & 0xf0) == SHORT_BRANCH && at[1] > INT8_MAX) ||
            (*at == 0x0f && (at[1] & 0xf0) == BRANCH && at[5] == 0xff))
            return true;
    return !bytes;
}

/* The scope of the first PcDesc that a thread at `pc` is likely to reach, assuming that it takes
 * each backward branch once and no forward one. 0 if it returns first. If none is reached, the next
 * by address serves. */
static uint32_t scope_ahead(struct code_graph *decoder, const struct vm *vm,
                            const struct code_blob *blob, uint64_t pc)
{
    struct pc_desc next = pc_desc_after(vm, blob, pc);
    uint64_t looped_at = 0;
    for (unsigned i = 0; decoder && i < MOST_FOLLOWED_INSTRUCTIONS && may_jump(blob, pc, next.pc);
         i++) {
        struct cursor code = blob->code;
        cursor_skip(&code, pc - blob->code_start);
        struct instruction met = code_graph_decode(decoder, code, pc);
        uint64_t target = met.target_elf_addr;
        bool loops = met.control == CONTROL_BRANCHES && target <= pc && pc > looped_at;
        if (met.control == CONTROL_RETURNS)
            return 0;
        if (loops || met.control == CONTROL_JUMPS) {
            looped_at = loops ? pc : looped_at;
            pc = target;
            next = pc_desc_after(vm, blob, pc);
        } else {
            pc += met.size;
            if (met.control > CONTROL_JUMPS || (next.scope && pc >= next.pc))
                break;
        }
    }
    return next.scope;
}

static struct code_graph *decoder_of(struct scope_finder *finder)
{
    if (!finder->has_tried)
        finder->decoder = code_graph_new(machine_of(ARCH_X86_64), NULL, NULL);
    finder->has_tried = true;
    return finder->decoder;
}

/* True if the scopes are approximate, because an inlined method begins between `pc` and their
 * PcDesc. Code after the last PcDesc before a return counts as the nmethod's own, at the latest
 * line known. */
static bool find_scopes(struct scope_finder *finder, const struct vm *vm,
                        const struct code_blob *blob, uint64_t pc, bool is_return,
                        struct scopes *scopes)
{
    size_t index = pc_descs_before(vm, blob, pc + (vm->describes_all_code && !is_return));
    struct pc_desc next = pc_desc_at(vm, blob, index);
    bool is_exact = vm->describes_all_code || next.pc == pc;
    decode_scopes(vm, blob, is_exact ? next.scope : scope_ahead(decoder_of(finder), vm, blob, pc),
                  scopes);
    if (scopes->count == 1 || (scopes->count && is_exact))
        return false;
    struct scopes before;
    decode_scopes(vm, blob, index ? pc_desc_at(vm, blob, index - 1).scope : 0, &before);
    if (scopes->count)
        return !lies_within(&before, scopes);
    scopes->count = before.count > 0;
    if (before.count)
        scopes->items[0] = before.items[before.count - 1];
    return false;
}

struct naming nmethod_name(struct scope_finder *finder, struct java_methods *methods,
                           struct jvm_view *jvm, const struct code_blob *blob, uint64_t pc,
                           bool is_return)
{
    struct scopes scopes;
    struct naming whole = {0, TRUST_PROVEN};
    scopes.count = 0;
    if (blob->kind == BLOB_COMPILED && pc >= blob->frame_complete)
        whole.is_approximate = find_scopes(finder, &jvm->vm, blob, pc, is_return, &scopes);
    if (!scopes.count)
        scopes.items[scopes.count++] = (struct scope){blob->method, ENTRY_INDEX};
    for (size_t i = scopes.count; i--;) {
        struct naming inner =
            java_methods_name_scope(methods, jvm, scopes.items[i].method,
                                    scopes.items[i].bytecode_index, whole.site, blob->copied_ns);
        whole.site = inner.site;
        whole.trust = MIN(whole.trust, inner.trust);
    }
    return whole;
}

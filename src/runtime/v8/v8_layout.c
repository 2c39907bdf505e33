#include "runtime/v8/v8_layout.h"

#include "base/numbers.h"
#include "base/text.h"
#include "elf/binary.h"
#include "elf/symbols/symbol_sections.h"

#define CONSTANT_PREFIX "v8dbg_"

/* clang-format off */
static const struct v8_layout VERSIONS[] = {
    {   /* Node 18 */
        .version = {
            10, 2, .page_heap = 16,
            .heap_old_space = 0x1e0, .heap_gc_state = 0x240, .heap_major_gcs = 0x268,
            .frame_feedback = -40, .bytecode_positions = 32, .code_data = 16, .code_positions = 24,
            .script_url = 104, .scope_flags = 12},
        .code = {.literals_index = 2, .inlinings_index = 7},
    },
    {   /* Node 20 */
        .version = {
            11, 3, .page_heap = 16,
            .heap_old_space = 0x1d8, .heap_gc_state = 0x228, .heap_major_gcs = 0x240,
            .frame_feedback = -40, .bytecode_positions = 32, .code_data = 16, .code_positions = 24,
            .code_stream = 32, .script_url = 112, .scope_flags = 12},
        .code = {.flags = 48, .size = 56},
    },
    {   /* Node 22 */
        .version = {
            12, 4, .page_heap = 24,
            .heap_old_space = 0x148, .heap_gc_state = 0x198, .heap_major_gcs = 0x1b0,
            .frame_feedback = -48, .bytecode_positions = 24, .code_data = 8, .code_positions = 16,
            .code_stream = 32, .script_url = 112, .scope_flags = 12},
    },
    {   /* Node 24 */
        .version = {
            13, 6, .page_metadata = 8, .page_heap = 64,
            .heap_old_space = 0x170, .heap_gc_state = 0x220, .heap_major_gcs = 0x238,
            .frame_feedback = -48, .bytecode_positions = 24, .code_data = 8, .code_positions = 16,
            .code_stream = 32, .script_url = 112, .scope_flags = 8, .scope_start = 32,
            .safepoint_count = 4},
    },
};
/* clang-format on */

#define AT(member) offsetof(struct v8_layout, member)

/* By the start of their names, which end in a C++ type that changes with the version. */
static const struct {
    const char *name;
    size_t offset;
    bool is_optional;
} CONSTANTS[] = {
    {"off_fp_context_or_frame_type", AT(frame.marker)},
    {"off_fp_function", AT(frame.function)},
    {"off_fp_bytecode_array", AT(frame.bytecode)},
    {"off_fp_bytecode_offset", AT(frame.bytecode_offset)},
    {"InterpreterBytecodeArrayRegister", AT(frame.bytecode_register)},
    {"InterpreterBytecodeOffsetRegister", AT(frame.offset_register)},
    {"frametype_IrregexpFrame", AT(frame.regexp_type), .is_optional = true},
    {"type_BytecodeArray__", AT(type.bytecode)},
    {"type_Code__", AT(type.code)},
    {"type_InstructionStream__", AT(type.stream), .is_optional = true},
    {"type_InterpreterData__", AT(type.interpreter_data)},
    {"type_SharedFunctionInfo__", AT(type.shared)},
    {"type_ScopeInfo__", AT(type.scope)},
    {"type_Script__", AT(type.script)},
    {"type_DebugInfo__", AT(type.debug_info)},
    {"type_Oddball__", AT(type.oddball)},
    {"FirstNonstringType", AT(type.first_nonstring)},
    {"TaggedSizeLog2", AT(word_size_log2)},
    {"class_Map__instance_type__", AT(map_type)},
    {"class_FixedArrayBase__length__", AT(array_length)},
    {"class_FixedArray__data__", AT(array_items)},
    {"class_BytecodeArray__data__", AT(bytecode_start)},
    {"class_JSFunction__shared__", AT(function_shared)},
    {"class_SharedFunctionInfo__name_or_scope_info__", AT(shared_name)},
    {"class_SharedFunctionInfo__script_", AT(shared_script)},
    {"class_Script__source__", AT(script_source)},
    {"class_Script__name__", AT(script_name)},
    {"scopeinfo_idx_ncontextlocals", AT(scope_local_count_index)},
    {"scopeinfo_idx_first_vars", AT(scope_locals_index)},
    {"class_Code__flags__", AT(code.flags)},
    {"class_Code__instruction_size__", AT(code.size)},
    {"CodeKindFieldMask", AT(code.kind_mask)},
    {"CodeKindBaseline", AT(code.baseline_kind)},
    {"class_Code__instruction_start__uintptr_t", AT(code.stream_header)},
    {"class_InstructionStream__instruction_start__", AT(code.stream_header)},
    {"DeoptimizationDataLiteralArrayIndex", AT(code.literals_index)},
    {"DeoptimizationDataInliningPositionsIndex", AT(code.inlinings_index)},
    {"class_String__length__", AT(string.length)},
    {"class_SeqOneByteString__chars__", AT(string.characters)},
    {"class_ConsString__first__", AT(string.first)},
    {"class_ConsString__second__", AT(string.second)},
    {"class_SlicedString__parent__", AT(string.parent)},
    {"class_SlicedString__offset__", AT(string.slice_offset)},
    {"class_ThinString__actual__", AT(string.actual)},
    {"class_ExternalString__resource__", AT(string.resource)},
};

struct exports {
    int32_t major, minor;
    int32_t constants[COUNT_OF(CONSTANTS)]; /* none that is used is 0 */
};

bool v8_is_in(struct binary *binary)
{
    return binary_exported_value(binary, CONSTANT_PREFIX "SmiTag", &(struct binary_range){0});
}

static int32_t *place_of(struct exports *exports, const char *name)
{
    if (text_equal(name, "_ZN2v88internal7Version6major_E"))
        return &exports->major;
    if (text_equal(name, "_ZN2v88internal7Version6minor_E"))
        return &exports->minor;
    for (size_t i = 0; text_starts_with(name, CONSTANT_PREFIX) && i < COUNT_OF(CONSTANTS); i++)
        if (text_starts_with(name + strlen(CONSTANT_PREFIX), CONSTANTS[i].name))
            return &exports->constants[i];
    return NULL;
}

static void read_exports(struct exports *exports, struct binary *binary)
{
    const struct elf_file *file = binary_file(binary);
    SCOPED(elf_table_reader) reader = {file, elf_dynamic_table(file)};
    SCOPED(buffer) names = {0};
    if (!elf_file_append(file, reader.table.names_offset, reader.table.names_size, &names))
        return;
    const char *text = buffer_text(&names);
    for (GElf_Sym symbol; !names.failed && elf_table_next(&reader, &symbol);) {
        bool is_number = symbol.st_size == sizeof(int32_t) && symbol.st_name < names.size;
        int32_t *place = is_number ? place_of(exports, text + symbol.st_name) : NULL;
        if (place)
            binary_read(binary, symbol.st_value, place, sizeof *place);
    }
}

static int32_t *member_of(struct v8_layout *layout, size_t constant)
{
    return (void *)((char *)layout + CONSTANTS[constant].offset);
}

static bool apply_constants(struct v8_layout *layout, const struct exports *exports)
{
    for (size_t i = 0; i < COUNT_OF(CONSTANTS); i++)
        if (exports->constants[i])
            *member_of(layout, i) = exports->constants[i];
    for (size_t i = 0; i < COUNT_OF(CONSTANTS); i++)
        if ((!*member_of(layout, i) && !CONSTANTS[i].is_optional) ||
            *member_of(layout, i) != (int16_t)*member_of(layout, i))
            return false;
    if (!layout->version.code_stream)
        layout->type.stream = layout->type.code;
    return true;
}

static void read_bytecode_sizes(struct v8_layout *layout, struct binary *binary)
{
    struct binary_range table;
    if (binary_symbol_value(binary, "_ZN2v88internal11interpreter9Bytecodes14kBytecodeSizesE",
                            &table) &&
        table.size <= sizeof layout->bytecode_sizes &&
        binary_read(binary, table.address, layout->bytecode_sizes, table.size) == table.size)
        layout->bytecode_count = table.size / V8_OPERAND_SCALES;
}

static struct unwind_range text_of(const struct binary_facts *facts)
{
    struct unwind_range text = {UINT64_MAX, 0};
    for (size_t i = 0; i < facts->segment_count; i++) {
        const struct segment *segment = &facts->segments[i];
        if (segment->executable)
            text = (struct unwind_range){MIN(text.start, segment->address),
                                         MAX(text.end, segment->address + segment->file_size)};
    }
    return text;
}

bool v8_layout_read(struct v8_layout *layout, struct binary *binary)
{
    enum { WHOLE_POINTERS = 3 }; /* a build with compressed pointers has 2 */
    struct exports exports = {0};
    read_exports(&exports, binary);
    *layout = (struct v8_layout){{exports.major, exports.minor}};
    for (size_t i = 0; i < COUNT_OF(VERSIONS); i++)
        if (VERSIONS[i].version.major == exports.major &&
            VERSIONS[i].version.minor == exports.minor)
            *layout = VERSIONS[i];
    if (!layout->version.page_heap || binary_facts(binary)->arch != ARCH_X86_64 ||
        !apply_constants(layout, &exports) || layout->word_size_log2 != WHOLE_POINTERS)
        return false;
    read_bytecode_sizes(layout, binary);
    layout->text = text_of(binary_facts(binary));
    return true;
}

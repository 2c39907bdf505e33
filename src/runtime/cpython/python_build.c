#include "runtime/cpython/python_build.h"

#include "base/cursor.h"
#include "base/numbers.h"
#include "elf/binary.h"
#include "runtime/cpython/known_layouts.h"

typedef bool find_symbol(struct binary *binary, const char *name, struct binary_range *value);

static bool has_symbol(find_symbol *find, struct binary *binary, const char *name)
{
    return find(binary, name, &(struct binary_range){0});
}

static bool exports_python(struct binary *binary)
{
    return has_symbol(binary_exported_value, binary, "PyEval_EvalFrameEx");
}

/* A program that has it linked in need not export it. */
bool binary_holds_python(struct binary *binary)
{
    return binary_find_section(binary, ".PyRuntime", &(struct binary_range){0}) ||
           exports_python(binary);
}

static uint64_t read_word(const struct binary *binary, uint64_t address)
{
    uint8_t bytes[sizeof(uint64_t)];
    struct cursor in = cursor_over(bytes, binary_read(binary, address, bytes, sizeof bytes));
    return cursor_u64(&in);
}

/* Before 3.11 only its functions tell. 0 if it is older than 3.9. */
static uint32_t find_version(find_symbol *find, struct binary *binary)
{
    struct binary_range version;
    if (find(binary, "Py_Version", &version))
        return (uint32_t)read_word(binary, version.address);
    if (!has_symbol(find, binary, "PyFrame_BlockPop") || !has_symbol(find, binary, "PyCMethod_New"))
        return 0;
    return old_version(has_symbol(find, binary, "PyIter_Send"));
}

static bool take_stated_offset(const struct binary *binary, uint64_t runtime, __u16 *offset)
{
    uint64_t stated = read_word(binary, runtime + *offset);
    *offset = (__u16)stated;
    return stated && stated <= UINT16_MAX;
}

static bool find_layout(const struct binary *binary, uint32_t version, uint64_t runtime,
                        struct cpython_layout *layout)
{
    const struct cpython_layout *known =
        known_layout(version, read_word(binary, runtime + DEBUG_OFFSETS_FREE_THREADED));
    if (!known || binary_facts(binary)->pointer_size != sizeof(uint64_t))
        return false;
    *layout = *known;
    return layout->minor < FIRST_SELF_DESCRIBING_MINOR ||
           (take_stated_offset(binary, runtime, &layout->interpreter.first) &&
            take_stated_offset(binary, runtime, &layout->interpreter.next) &&
            take_stated_offset(binary, runtime, &layout->interpreter.threads));
}

bool python_build_identify(struct python_build *build, const struct runtime_target *target)
{
    struct binary *binary = target->binary;
    find_symbol *find = exports_python(binary) ? binary_exported_value : binary_symbol_value;
    struct binary_range runtime, code_type, loop;
    if (find(binary, "_PyRuntime", &runtime) && find(binary, "PyCode_Type", &code_type) &&
        find(binary, "_PyEval_EvalFrameDefault", &loop) &&
        find_layout(binary, find_version(find, binary), runtime.address, &build->plan.layout)) {
        build->plan.runtime = runtime.address + target->load_bias;
        build->plan.code_type = code_type.address + target->load_bias;
        eval_loop_init(&build->loop, target,
                       (struct unwind_range){loop.address, loop.address + loop.size});
        return true;
    }
    if (target->is_first)
        monitor_warn(target->monitor,
                     "%s: this version or build of Python is not known, so its stacks are native "
                     "only; Cairn reads 64-bit CPython 3.%d to 3.%d",
                     binary_facts(binary)->path, KNOWN_LAYOUTS->minor,
                     KNOWN_LAYOUTS[COUNT_OF(KNOWN_LAYOUTS) - 1].minor);
    return false;
}

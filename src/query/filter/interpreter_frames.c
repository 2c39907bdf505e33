#include "query/filter/interpreter_frames.h"

#include <fnmatch.h>

#include "base/numbers.h"

/* Globs. The first row that matches decides. */
static const struct {
    const char *module, *function;
    bool is_plumbing;
} RULES[] = {
    /* CPython. Left in: the way in, and costs that are not the calling line's own work. */
    {"*", "_start", false},
    {"*", "main", false},
    {"*", "Py_BytesMain", false},
    {"*", "gc_collect_main", false},
    {"*", "_PyGC_Collect", false},
    {"*python3.9*", "collect", false},
    {"*", "take_gil", false},
    {"python", "*", true},
    {"python[0-9]*", "*", true},
    {"libpython[0-9]*", "*", true},
    /* Linked into a program that embeds it, it is known only by its names. */
    {"*", "_Py[EFORV]*", true},
    {"*", "PyEval_*", true},
    {"*", "PyObject_*", true},
    {"*", "PyRun_*", true},
    {"*", "PyVectorcall_*", true},
    {"*", "cfunction_*", true},
    {"*", "method_vectorcall*", true},
    {"*", "slot_tp_*", true},
    {"*", "_TAIL_CALL_*", true},
    {"*", "run_eval_code_obj*", true},
    {"*", "py::*", true}, /* the trampolines of -X perf, which repeat Python's frames */
    /* HotSpot. Left in: intrinsics, and the JVM's work for the program, such as allocation. */
    {"\\[hotspot]", "Interpreter", true},
    {"\\[hotspot]", "*call?stub", true},
    {"\\[hotspot]", "* adapters", true},
    {"\\[hotspot]", "vtable chunks", true},
    {"\\[hotspot]", "InlineCacheBuffer", true},
    {"\\[hotspot]", "native signature handlers", true},
    {"libjvm.so", "JavaCalls::*", true},
    {"libjvm.so", "jni_invoke_*", true},
    {"libjvm.so", "thread_entry", true},
    /* V8. Left in: the builtins that are the language's library, and not its operators or calls. */
    {"*", "Builtins_*Handler", true},
    {"*", "Builtins_*Prototype*", false},
    {"*", "Builtins_*Constructor", false},
    {"*", "Builtins_Array*", false},
    {"*", "Builtins_TypedArray*", false},
    {"*", "Builtins_String*", false},
    {"*", "Builtins_RegExp*", false},
    {"*", "Builtins_Json*", false},
    {"*", "Builtins_Math*", false},
    {"*", "Builtins_Number*", false},
    {"*", "Builtins_BigInt*", false},
    {"*", "Builtins_Date*", false},
    {"*", "Builtins_Object*", false},
    {"*", "Builtins_Reflect*", false},
    {"*", "Builtins_Atomics*", false},
    {"*", "Builtins_Global*", false},
    {"*", "Builtins_Parse*", false},
    {"*", "Builtins_FindOrderedHash*", false},
    {"*", "Builtins_Weak*", false},
    {"*", "Builtins_RunMicrotasks", false},
    {"*", "Builtins_*", true},
    {"libnode.so*", "*+0x*", true}, /* in a stripped build they have no names */
    {"*", "v8::Function::Call*", true},
    {"*", "v8::internal::Execution::*", true},
    {"*", "v8::internal::(anonymous namespace)::Invoke*", true},
    {"*", "v8::internal::*HandleApiCall*", true},
    {"*", "v8::internal::FunctionCallbackArguments::Call*", true},
};

bool function_is_plumbing(const struct profile *profile, function_id function)
{
    const char *module = profile_module_name(profile, profile->functions.items[function].module);
    const char *name = profile_function_name(profile, function);
    for (size_t i = 0; i < COUNT_OF(RULES); i++)
        if (fnmatch(RULES[i].module, module, 0) == 0 && fnmatch(RULES[i].function, name, 0) == 0)
            return RULES[i].is_plumbing;
    return false;
}

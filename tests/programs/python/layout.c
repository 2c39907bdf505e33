/* Built against one version's own headers, it prints what Cairn's row for it has wrong. */
#define Py_BUILD_CORE 1
#include <Python.h>
#include <frameobject.h>
#include <stddef.h>

#include <internal/pycore_interp.h>
#include <internal/pycore_runtime.h>
#if PY_MINOR_VERSION >= 11
#include <internal/pycore_dict.h>
#include <internal/pycore_frame.h>
#endif
#if PY_MINOR_VERSION >= 14
#include <internal/pycore_interpframe.h>
#endif

#include "runtime/cpython/known_layouts.h"

#ifndef Py_GIL_DISABLED
#define Py_GIL_DISABLED 0
#endif

static int checked;

static void check(const char *name, size_t ours, size_t theirs)
{
    checked++;
    if (ours != theirs)
        printf("%s is %zu, and should be %zu\n", name, ours, theirs);
}

#define IS(member, value) check(#member, row->member, value)
#define AT(member, type, theirs) IS(member, offsetof(type, theirs))

static void check_threads(const struct cpython_layout *row)
{
#if PY_MINOR_VERSION >= 13
    AT(interpreter.first, _Py_DebugOffsets, runtime_state.interpreters_head);
    AT(interpreter.next, _Py_DebugOffsets, interpreter_state.next);
    AT(interpreter.threads, _Py_DebugOffsets, interpreter_state.threads_head);
    check("free_threaded", DEBUG_OFFSETS_FREE_THREADED, offsetof(_Py_DebugOffsets, free_threaded));
    AT(thread.frame, PyThreadState, current_frame);
#else
    AT(interpreter.first, _PyRuntimeState, interpreters.head);
    AT(interpreter.next, PyInterpreterState, next);
#if PY_MINOR_VERSION >= 11
    AT(interpreter.threads, PyInterpreterState, threads.head);
    AT(thread.frame, PyThreadState, cframe);
    AT(thread.cframe_frame, _PyCFrame, current_frame);
#else
    AT(interpreter.threads, PyInterpreterState, tstate_head);
    AT(thread.frame, PyThreadState, frame);
#endif
#endif
    check("the main interpreter", offsetof(_PyRuntimeState, interpreters.head) + 8,
          offsetof(_PyRuntimeState, interpreters.main));
    AT(thread.next, PyThreadState, next);
    AT(thread.id, PyThreadState, thread_id);
}

static void check_frames(const struct cpython_layout *row)
{
#if PY_MINOR_VERSION >= 11
    AT(frame.previous, _PyInterpreterFrame, previous);
    AT(frame.locals, _PyInterpreterFrame, localsplus);
    AT(frame.owner, _PyInterpreterFrame, owner);
#else
    AT(frame.previous, PyFrameObject, f_back);
    AT(frame.locals, PyFrameObject, f_localsplus);
    AT(frame.code, PyFrameObject, f_code);
    AT(frame.instruction, PyFrameObject, f_lasti);
#endif
#if PY_MINOR_VERSION >= 13
    AT(frame.code, _PyInterpreterFrame, f_executable);
    AT(frame.instruction, _PyInterpreterFrame, instr_ptr);
#elif PY_MINOR_VERSION >= 11
    AT(frame.code, _PyInterpreterFrame, f_code);
    AT(frame.instruction, _PyInterpreterFrame, prev_instr);
#endif
#if PY_MINOR_VERSION == 11
    AT(frame.is_entry, _PyInterpreterFrame, is_entry);
#endif
#if PY_MINOR_VERSION >= 14 && Py_GIL_DISABLED
    AT(frame.copy_index, _PyInterpreterFrame, tlbc_index);
    AT(code.copies, PyCodeObject, co_tlbc);
#endif
}

static void check_code(const struct cpython_layout *row)
{
    AT(code.file, PyCodeObject, co_filename);
    AT(code.first_line, PyCodeObject, co_firstlineno);
#if PY_MINOR_VERSION >= 11
    AT(code.name, PyCodeObject, co_qualname);
    AT(code.bytecode, PyCodeObject, co_code_adaptive);
    AT(code.first_traceable, PyCodeObject, _co_firsttraceable);
#else
    AT(code.name, PyCodeObject, co_name);
    AT(code.bytecode, PyCodeObject, co_code);
#endif
#if PY_MINOR_VERSION >= 10
    AT(code.lines, PyCodeObject, co_linetable);
#else
    AT(code.lines, PyCodeObject, co_lnotab);
#endif
#if PY_MINOR_VERSION >= 12
    AT(code.version, PyCodeObject, co_version);
#endif
}

static void check_objects(const struct cpython_layout *row)
{
    PyASCIIObject string = {.state.kind = 1};
    unsigned state;
    memcpy(&state, &string.state, sizeof state);
    IS(object.header, sizeof(PyObject));
    IS(object.ascii_text, sizeof(PyASCIIObject));
    IS(object.wide_text, sizeof(PyCompactUnicodeObject));
    IS(object.string_kind_shift, __builtin_ctz(state));
    AT(object.type_flags, PyTypeObject, tp_flags);
    AT(object.type_dict_offset, PyTypeObject, tp_dictoffset);
    AT(object.type_shared_keys, PyHeapTypeObject, ht_cached_keys);
    AT(object.dict_keys, PyDictObject, ma_keys);
}

int main(void)
{
    for (size_t i = 0; i < sizeof KNOWN_LAYOUTS / sizeof *KNOWN_LAYOUTS; i++) {
        const struct cpython_layout *row = &KNOWN_LAYOUTS[i];
        if (row->minor != PY_MINOR_VERSION || row->is_free_threaded != Py_GIL_DISABLED)
            continue;
        check_threads(row);
        check_frames(row);
        check_code(row);
        check_objects(row);
    }
    return !checked;
}

/* Embeds Python, which calls into C, which calls back into a second interpreter and the first. */
#include <Python.h>

#define SPIN(name)                                                    \
    "import time\ndef " name "():\n end = time.thread_time() + 0.2\n" \
    " while time.thread_time() < end: sum(range(5000))\n" name "()"

static __attribute__((noinline)) void run_plugin(void)
{
    PyThreadState *first = PyThreadState_Get(), *second = Py_NewInterpreter();
    PyRun_SimpleString(SPIN("plugin"));
    Py_EndInterpreter(second);
    PyThreadState_Swap(first);
}

static PyObject *call_host(PyObject *self, PyObject *argument)
{
    if (PyCode_Check(argument)) /* this makes the loader copy the type into the program */
        return NULL;
    run_plugin();
    PyRun_SimpleString(SPIN("callback"));
    Py_RETURN_NONE;
}

int main(void)
{
    static PyMethodDef method = {"host", call_host, METH_O};
    Py_Initialize();
    PyRun_SimpleString(SPIN("warm_up")); /* on a busy machine, the recorder finds Python late */
    PyObject_SetAttrString(PyImport_AddModule("__main__"), "host", PyCFunction_New(&method, NULL));
    return PyRun_SimpleString("def script(): host(0)\nscript()") || Py_FinalizeEx();
}

// Turns a failed allocation anywhere in the core into Python's MemoryError.
//
// An array that cannot grow throws a C++ exception. Cython catches none in the functions that it
// generates, so one that reached the interpreter would abort the process. A guard is a handler
// between the two. It is itself a C function, so the Python object keeps its name and its speed,
// and can still be pickled. Only Python's limited API is used.
#pragma once
#include <Python.h>

#include <cstring>
#include <exception>
#include <new>
#include <utility>

namespace guard {

constexpr size_t MAX_FUNCTIONS = 320;

static PyMethodDef originals[MAX_FUNCTIONS], replacements[MAX_FUNCTIONS];
static size_t count = 0;
// Both hooks get the call's subject: the `self` of a method, or else its first argument.
static int (*before_call)(PyObject* subject);  // refuses the call by returning -1
static void (*after_failure)(PyObject* subject);

template <class To, class From>
static To function_cast(From function) {
    return reinterpret_cast<To>(reinterpret_cast<void (*)()>(function));
}

// Takes the GIL back, if an exception came out of a `with nogil`.
static void restore_gil(PyThreadState* thread) {
    PyGILState_STATE state = PyGILState_Ensure();
    PyGILState_Release(state);
    if (state == PyGILState_UNLOCKED) PyEval_RestoreThread(thread);
}

inline PyObject* first_argument(PyObject*) { return Py_None; }
inline PyObject* first_argument(PyObject* tuple, PyObject*) {
    return PyTuple_Size(tuple) ? PyTuple_GetItem(tuple, 0) : Py_None;
}
inline PyObject* first_argument(PyObject* const* args, Py_ssize_t arg_count, PyObject*) {
    return arg_count ? args[0] : Py_None;
}

// The guards of the functions of one calling convention. A C function is given nothing by which to
// tell its Python object, so each needs a guard of its own.
template <class... Args>
struct Convention {
    using Function = PyObject* (*)(PyObject*, Args...);

    __attribute__((noinline)) static PyObject* call(PyObject* self, Args... args, size_t index) {
        PyObject* subject = self && !PyModule_Check(self) ? self : first_argument(args...);
        if (before_call(subject) < 0) return nullptr;
        // A thread's first use of exceptions allocates, and aborts if it cannot. So use them now.
        [[maybe_unused]] volatile int in_flight = std::uncaught_exceptions();
        PyThreadState* thread = PyThreadState_Get();
        try {
            return function_cast<Function>(originals[index].ml_meth)(self, args...);
        } catch (const std::bad_alloc&) {
            restore_gil(thread);
            after_failure(subject);
            return PyErr_NoMemory();
        }
    }

    template <size_t INDEX>
    static PyObject* guard(PyObject* self, Args... args) {
        return call(self, args..., INDEX);
    }

    template <size_t... INDEX>
    static PyCFunction next_guard(std::index_sequence<INDEX...>) {
        static constexpr Function guards[] = {guard<INDEX>...};
        return function_cast<PyCFunction>(guards[count]);
    }
};

// Cython passes arguments as a tuple under the limited API of 3.11, and otherwise as an array.
#if defined(Py_LIMITED_API) && Py_LIMITED_API < 0x030c0000
constexpr int WITH_ARGUMENTS = METH_VARARGS | METH_KEYWORDS;
using WithArguments = Convention<PyObject*, PyObject*>;
#else
constexpr int WITH_ARGUMENTS = METH_FASTCALL | METH_KEYWORDS;
using WithArguments = Convention<PyObject* const*, Py_ssize_t, PyObject*>;
#endif

// Puts a guard in the place of a method's C function. Returns -1, with an error, if it cannot.
static int install(PyMethodDef* method) {
    if ((method->ml_flags != WITH_ARGUMENTS && method->ml_flags != METH_NOARGS) ||
        count == MAX_FUNCTIONS) {
        PyErr_Format(PyExc_SystemError, "guard.h cannot guard %s", method->ml_name);
        return -1;
    }
    originals[count] = *method;
    constexpr auto indices = std::make_index_sequence<MAX_FUNCTIONS>();
    method->ml_meth = method->ml_flags == METH_NOARGS ? Convention<PyObject*>::next_guard(indices)
                                                      : WithArguments::next_guard(indices);
    count++;
    return 0;
}

// Guards the methods of a compiled class, but for the special ones.
static int guard_methods(PyObject* type) {
    void* methods = PyType_GetSlot(reinterpret_cast<PyTypeObject*>(type), Py_tp_methods);
    for (auto* method = static_cast<PyMethodDef*>(methods); method && method->ml_name; method++) {
        if (std::strncmp(method->ml_name, "__", 2) && install(method) < 0) return -1;
    }
    return 0;
}

// Returns a guarded copy of a compiled function. `name` and `doc` must outlive it.
static PyObject* guarded_copy(PyObject* function, const char* name, const char* doc,
                              PyObject* module_name) {
    int flags = PyCFunction_GetFlags(function);
    PyMethodDef method{name, PyCFunction_GetFunction(function), flags, doc};
    if (install(&method) < 0) return nullptr;
    replacements[count - 1] = method;
    return PyCFunction_NewEx(&replacements[count - 1], PyCFunction_GetSelf(function), module_name);
}

}  // namespace guard

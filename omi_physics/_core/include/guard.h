// Turns a failed allocation anywhere in the core into Python's MemoryError.
//
// An array that cannot grow throws a C++ exception. Cython catches none in the functions that it
// generates, so one that reached the interpreter would abort the process. `guard_function` puts a
// handler between the two. It swaps the C function behind a Python function for a wrapper, so the
// Python object keeps its name and its speed, and can still be pickled.
#pragma once
#include <Python.h>

#include <array>
#include <exception>
#include <new>
#include <utility>

namespace guard {

using Function = PyObject* (*)(PyObject*, PyObject* const*, Py_ssize_t, PyObject*);
constexpr size_t MAX_FUNCTIONS = 256;

static PyMethodDef originals[MAX_FUNCTIONS];
static size_t count = 0;
// Both hooks get the call's subject: the `self` of a method, or else its first argument.
static int (*before_call)(PyObject* subject);  // refuses the call by returning -1
static void (*after_failure)(PyObject* subject);

template <class To, class From>
static To function_cast(From function) {
    return reinterpret_cast<To>(reinterpret_cast<void (*)()>(function));
}

__attribute__((noinline)) static PyObject* call(size_t index, PyObject* self, PyObject* const* args,
                                                Py_ssize_t arg_count, PyObject* keywords) {
    PyObject* subject = self && !PyModule_Check(self) ? self : arg_count ? args[0] : Py_None;
    if (before_call(subject) < 0) return nullptr;
    // A thread's first use of exceptions allocates, and aborts if it cannot. So use them now.
    [[maybe_unused]] volatile int in_flight = std::uncaught_exceptions();
    PyThreadState* thread = PyThreadState_Get();
    try {
        const PyMethodDef& original = originals[index];
        if (original.ml_flags == METH_NOARGS) return original.ml_meth(self, nullptr);
        return function_cast<Function>(original.ml_meth)(self, args, arg_count, keywords);
    } catch (const std::bad_alloc&) {
        if (!PyGILState_Check()) PyEval_RestoreThread(thread);  // it came out of a `with nogil`
        after_failure(subject);
        return PyErr_NoMemory();
    }
}

template <size_t INDEX>
static PyObject* wrapper(PyObject* self, PyObject* const* args, Py_ssize_t arg_count,
                         PyObject* keywords) {
    return call(INDEX, self, args, arg_count, keywords);
}

template <size_t INDEX>
static PyObject* wrapper_without_arguments(PyObject* self, PyObject*) {
    return call(INDEX, self, nullptr, 0, nullptr);
}

template <size_t... INDEX>
constexpr auto all_wrappers(std::index_sequence<INDEX...>) {
    return std::array{std::pair{wrapper<INDEX>, wrapper_without_arguments<INDEX>}...};
}

static constexpr auto wrappers = all_wrappers(std::make_index_sequence<MAX_FUNCTIONS>());

// Guards a function or a method that Cython compiled. Returns -1, with an error, if it cannot.
static int guard_function(PyObject* function) {
    PyMethodDef* method = PyCFunction_Check(function)
                              ? reinterpret_cast<PyCFunctionObject*>(function)->m_ml
                              : reinterpret_cast<PyMethodDescrObject*>(function)->d_method;
    bool has_arguments = method->ml_flags == (METH_FASTCALL | METH_KEYWORDS);
    if (!(has_arguments || method->ml_flags == METH_NOARGS) || count == MAX_FUNCTIONS) {
        PyErr_Format(PyExc_SystemError, "guard.h cannot guard %s", method->ml_name);
        return -1;
    }
    originals[count] = *method;
    auto [with_arguments, without_arguments] = wrappers[count++];
    method->ml_meth =
        has_arguments ? function_cast<PyCFunction>(with_arguments) : without_arguments;
    return 0;
}

}  // namespace guard

// What the files of the extension `kymotrace._native` share.
#ifndef KYMOTRACE_EXTENSION_H
#define KYMOTRACE_EXTENSION_H

// One build serves Python 3.10 and all later ones.
#define Py_LIMITED_API 0x030a0000
#define PY_SSIZE_T_CLEAN
#include <Python.h>
#include <kymo.h>
#include <stdbool.h>

// For a `PyMethodDef`, whose function has the type that its flags say.
#define METHOD(function) ((PyCFunction)(void (*)(void))(function))
// The parameters of a function with the flags `METH_FASTCALL | METH_KEYWORDS`.
#define FAST_CALL PyObject *Py_UNUSED(module), PyObject *const *given, Py_ssize_t count, PyObject *keywords

// Functions that return a `bool` or an object have set an exception if they give false or NULL.

// An event's arguments. All zeros is an empty list.
typedef struct {
  kymo_arg *items;
  size_t count;
  // A list of the objects that the items' texts point into.
  PyObject *owners;
} Arguments;

bool intern_name(PyObject *text, kymo_name *name);
// The UTF-8 of a `str`, as `bytes`, with lone surrogates escaped.
PyObject *encode_text(PyObject *text);
// Reads the tuple `keys`, which may be NULL, and as many values. On failure nothing is left to release.
bool arguments_read(Arguments *arguments, PyObject *keys, PyObject *const *values);
bool arguments_read_mapping(Arguments *arguments, PyObject *mapping);
void arguments_release(Arguments *arguments);
// Gives kymo's status, and sets no exception.
int record_with(kymo_event event, const Arguments *arguments);

// A new reference to something in the package's Python half.
PyObject *from_package(const char *module, const char *name);
// Not `Py_RETURN_NONE`: in the headers of 3.12 that takes no reference, which older versions still need.
static inline PyObject *none(void) { return Py_NewRef(Py_None); }
// None for `KYMO_OK`. Otherwise raises the status's exception, with this thread's last message.
PyObject *none_or_raise(int status);

bool prepare_arguments(void);
bool add_events(PyObject *module);
bool add_regions(PyObject *module);
bool add_profilers(PyObject *module);

#endif

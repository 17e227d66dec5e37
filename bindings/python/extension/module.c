// The module's start, and its calls back into Python.
#include "extension.h"

#include <dlfcn.h>

PyObject *from_package(const char *module, const char *name) {
  PyObject *imported = PyImport_ImportModule(module);
  PyObject *found = imported ? PyObject_GetAttrString(imported, name) : NULL;
  Py_XDECREF(imported);
  return found;
}

static const char *exception_name(int status) {
  switch (status) {
    case KYMO_ERROR_WRITE:
      return "WriteError";
    case KYMO_ERROR_LOCK_TIMEOUT:
      return "LockTimeout";
    case KYMO_ERROR_READ:
      return "ReadError";
    default:
      return "InvalidError";
  }
}

PyObject *none_or_raise(int status) {
  if (status == KYMO_OK) {
    return none();
  }
  PyObject *message = PyUnicode_DecodeFSDefault(kymo_last_error());
  PyObject *kind = message ? from_package("kymotrace._errors", exception_name(status)) : NULL;
  if (kind) {
    PyErr_SetObject(kind, message);
  }
  Py_XDECREF(kind);
  Py_XDECREF(message);
  return NULL;
}

PyMODINIT_FUNC PyInit__native(void) {
  static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "kymotrace._native", .m_size = -1};
  // Python loads libraries in local scope, where a copy of the recorder in a later one (libkymo.a, the Rust API)
  // would not find this one to defer to.
  dlopen("libkymo.so.0", RTLD_LAZY | RTLD_NOLOAD | RTLD_GLOBAL);
  PyObject *module = PyModule_Create(&definition);
  if (module && !(prepare_arguments() && add_events(module) && add_regions(module) && add_profilers(module))) {
    Py_CLEAR(module);
  }
  return module;
}

// Turns Python's names and values into kymo's.
#include "extension.h"

static PyObject *as_argument;

bool prepare_arguments(void) { return (as_argument = from_package("kymotrace._values", "as_argument")); }

PyObject *encode_text(PyObject *text) { return PyUnicode_AsEncodedString(text, "utf-8", "backslashreplace"); }

bool intern_name(PyObject *text, kymo_name *name) {
  Py_ssize_t length;
  const char *bytes = PyUnicode_AsUTF8AndSize(text, &length);
  if (bytes) {
    *name = kymo_intern_n(bytes, length);
    return true;
  }
  PyErr_Clear();
  if (!PyUnicode_Check(text)) {
    PyErr_Format(PyExc_TypeError, "a name must be a str, not %R", Py_TYPE(text));
    return false;
  }
  PyObject *escaped = encode_text(text);
  if (!escaped) {
    return false;
  }
  *name = kymo_intern_n(PyBytes_AsString(escaped), PyBytes_Size(escaped));
  Py_DECREF(escaped);
  return true;
}

// Reads a value for which kymo has a type. Sets no exception.
static bool read_simple(kymo_arg *item, PyObject *value) {
  if (PyLong_CheckExact(value)) {
    int overflow;
    *item = kymo_integer(item->key, PyLong_AsLongLongAndOverflow(value, &overflow));
    return !overflow;
  }
  if (PyBool_Check(value)) {
    *item = kymo_boolean(item->key, value == Py_True);
    return true;
  }
  if (PyUnicode_CheckExact(value)) {
    Py_ssize_t length;
    const char *text = PyUnicode_AsUTF8AndSize(value, &length);
    if (!text) {
      PyErr_Clear();
      return false;
    }
    *item = kymo_text_n(item->key, text, length);
    return true;
  }
  if (PyFloat_Check(value)) {
    *item = kymo_real(item->key, PyFloat_AsDouble(value));
    return true;
  }
  return false;
}

static bool keep(Arguments *arguments, PyObject *owner) {
  if (!arguments->owners) {
    arguments->owners = PyList_New(0);
  }
  return arguments->owners && PyList_Append(arguments->owners, owner) == 0;
}

static bool add(Arguments *arguments, PyObject *key, PyObject *value) {
  kymo_arg *item = &arguments->items[arguments->count++];
  if (!intern_name(key, &item->key)) {
    return false;
  }
  if (read_simple(item, value)) {
    return item->type != KYMO_TEXT || keep(arguments, value);
  }
  PyObject *converted = PyObject_CallFunctionObjArgs(as_argument, value, NULL);
  if (!converted) {
    // Python code can't run at the recursion limit or late in the shutdown. Only the likes of Ctrl-C are passed on.
    if (!PyErr_ExceptionMatches(PyExc_Exception)) {
      return false;
    }
    PyErr_Clear();
    *item = kymo_text(item->key, "<unreadable>");
    return true;
  }
  if (!read_simple(item, converted)) {
    *item = kymo_text_n(item->key, PyBytes_AsString(converted), PyBytes_Size(converted));
    item->type = KYMO_PACKED;
  }
  bool kept = !PyErr_Occurred() && keep(arguments, converted);
  Py_DECREF(converted);
  return kept;
}

static bool reserve(Arguments *arguments, Py_ssize_t count) {
  *arguments = (Arguments){.items = PyMem_New(kymo_arg, count)};
  return arguments->items || PyErr_NoMemory();
}

// The recorder drops an event that is too large. Better to lose only its longest values, and to say so in their place.
static void fit_into_event(Arguments *arguments) {
  static const char note[] = "<too large>";
  // Of an event's 4096 words, at most 7 are its own. An argument takes 2, and those of its text.
  enum { ROOM_WORDS = 4096 - 7 };
  while (arguments->owners) {
    size_t words = 0;
    kymo_arg *longest = arguments->items;
    for (kymo_arg *item = longest; item < arguments->items + arguments->count; item++) {
      words += 2 + (item->length + 7) / 8;
      longest = item->length > longest->length ? item : longest;
    }
    if (words <= ROOM_WORDS || longest->length <= sizeof note) {
      return;
    }
    *longest = kymo_text(longest->key, note);
  }
}

static bool conclude(Arguments *arguments, bool read) {
  (read ? fit_into_event : arguments_release)(arguments);
  return read;
}

bool arguments_read(Arguments *arguments, PyObject *keys, PyObject *const *values) {
  *arguments = (Arguments){0};
  Py_ssize_t count = keys ? PyTuple_Size(keys) : 0;
  bool read = count == 0 || reserve(arguments, count);
  for (Py_ssize_t index = 0; read && index < count; index++) {
    read = add(arguments, PyTuple_GetItem(keys, index), values[index]);
  }
  return conclude(arguments, read);
}

bool arguments_read_mapping(Arguments *arguments, PyObject *mapping) {
  *arguments = (Arguments){0};
  PyObject *pairs = PyMapping_Items(mapping);
  bool read = pairs && reserve(arguments, PyList_Size(pairs));
  for (Py_ssize_t index = 0; read && index < PyList_Size(pairs); index++) {
    PyObject *key, *value;
    read = PyArg_ParseTuple(PyList_GetItem(pairs, index), "OO", &key, &value) && add(arguments, key, value);
  }
  Py_XDECREF(pairs);
  return conclude(arguments, read);
}

void arguments_release(Arguments *arguments) {
  PyMem_Free(arguments->items);
  Py_XDECREF(arguments->owners);
  *arguments = (Arguments){0};
}

int record_with(kymo_event event, const Arguments *arguments) {
  event.args = arguments->items;
  event.arg_count = arguments->count;
  return kymo_record(&event);
}

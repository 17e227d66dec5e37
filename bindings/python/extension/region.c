// `region`, and the context manager that it returns.
//
// A generator or a coroutine can stop inside its `with` block while others run on its thread, or go on in another
// thread. There a begin and an end would not nest, so the block is recorded as a complete region when it is left.
#include "extension.h"

// CO_GENERATOR, CO_COROUTINE and CO_ASYNC_GENERATOR, which the stable ABI has only in the module `inspect`.
enum { SUSPENDABLE = 0x20 | 0x80 | 0x200 };

// One stay of a suspendable frame in the region.
typedef struct Stay {
  struct Stay *earlier;
  // Only compared.
  const PyFrameObject *frame;
  uint64_t start_ns;
} Stay;

// It can be entered any number of times at once: by threads, by tasks, or in a recursion.
typedef struct {
  PyObject_HEAD
  // NULL if the name is to come from a decorated function.
  PyObject *text;
  kymo_name name;
  Arguments arguments;
  size_t open_begins;
  Stay *latest_stay;
} Region;

static PyTypeObject *region_type;
static PyObject *co_flags;

static Region *new_region(PyObject *text) {
  kymo_name name = 0;
  if (text && !intern_name(text, &name)) {
    return NULL;
  }
  Region *self = (Region *)PyType_GenericAlloc(region_type, 0);
  if (self) {
    self->text = Py_XNewRef(text);
    self->name = name;
  }
  return self;
}

static void region_free(Region *self) {
  for (Stay *stay; (stay = self->latest_stay);) {
    self->latest_stay = stay->earlier;
    PyMem_Free(stay);
  }
  arguments_release(&self->arguments);
  Py_XDECREF(self->text);
  PyObject_Free(self);
  Py_DECREF(region_type);
}

// 0 for an ordinary frame or none, and -1 with an exception.
static long is_suspendable(PyFrameObject *frame) {
  if (!frame) {
    return 0;
  }
  PyObject *code = (PyObject *)PyFrame_GetCode(frame);
  PyObject *flags = PyObject_GetAttr(code, co_flags);
  long answer = flags ? PyLong_AsLong(flags) & SUSPENDABLE : -1;
  Py_XDECREF(flags);
  Py_DECREF(code);
  return answer;
}

static PyObject *region_enter(Region *self, PyObject *Py_UNUSED(nothing)) {
  if (!self->text) {
    return PyErr_Format(PyExc_TypeError, "a region needs a name, unless it decorates a function");
  }
  PyFrameObject *frame = PyEval_GetFrame();
  long suspendable = is_suspendable(frame);
  if (suspendable < 0) {
    return NULL;
  }
  if (suspendable) {
    Stay *stay = PyMem_New(Stay, 1);
    if (!stay) {
      return PyErr_NoMemory();
    }
    *stay = (Stay){.earlier = self->latest_stay, .frame = frame, .start_ns = kymo_now()};
    self->latest_stay = stay;
    return none();
  }
  self->open_begins++;
  if (self->arguments.count) {
    record_with(kymo_make_event(KYMO_PHASE_BEGIN, self->name), &self->arguments);
  } else {
    kymo_begin(self->name);
  }
  return none();
}

// The link to the stay that an exit ends, or NULL if it ends a begin.
static Stay **ending_stay(Region *self) {
  if (!self->latest_stay) {
    return NULL;
  }
  const PyFrameObject *frame = PyEval_GetFrame();
  for (Stay **link = &self->latest_stay; *link; link = &(*link)->earlier) {
    if ((*link)->frame == frame) {
      return link;
    }
  }
  // A context manager that wraps this one enters and leaves in different frames.
  return self->open_begins ? NULL : &self->latest_stay;
}

// Never fails and gives None, so that the block's exception goes on as it was.
static PyObject *region_exit(Region *self, PyObject *const *Py_UNUSED(given), Py_ssize_t Py_UNUSED(count)) {
  Stay **link = ending_stay(self);
  if (!link) {
    self->open_begins -= self->open_begins > 0;
    kymo_end(self->name);
    return none();
  }
  Stay *stay = *link;
  *link = stay->earlier;
  kymo_event event = kymo_make_event(KYMO_PHASE_COMPLETE, self->name);
  event.flags = KYMO_HAS_TIME;
  event.time_ns = stay->start_ns;
  event.duration_ns = kymo_now() - stay->start_ns;
  PyMem_Free(stay);
  record_with(event, &self->arguments);
  return none();
}

static PyObject *region_decorate(Region *self, PyObject *given, PyObject *keywords) {
  static char *parameters[] = {"", NULL};
  PyObject *function, *decorate;
  if (!PyArg_ParseTupleAndKeywords(given, keywords, "O:region", parameters, &function) ||
      !(decorate = from_package("kymotrace._decorator", "decorate"))) {
    return NULL;
  }
  PyObject *decorated = PyObject_CallFunctionObjArgs(decorate, function, self, self->text ? self->text : Py_None, NULL);
  Py_DECREF(decorate);
  return decorated;
}

static PyObject *region_renamed(Region *self, PyObject *text) {
  Region *copy = new_region(text);
  if (!copy || !self->arguments.count) {
    return (PyObject *)copy;
  }
  Arguments *own = &self->arguments;
  kymo_arg *items = PyMem_New(kymo_arg, own->count);
  if (!items) {
    Py_DECREF(copy);
    return PyErr_NoMemory();
  }
  copy->arguments = (Arguments){memcpy(items, own->items, own->count * sizeof *items), own->count, own->owners};
  Py_XINCREF(own->owners);
  return (PyObject *)copy;
}

static PyObject *region_copy(Region *self, PyObject *Py_UNUSED(nothing)) { return region_renamed(self, self->text); }

static PyObject *region(FAST_CALL) {
  if (count > 1) {
    return PyErr_Format(PyExc_TypeError, "expected at most a name by position, got %zd values", count);
  }
  PyObject *first = count ? given[0] : NULL;
  bool is_bare_decorator =
      first && !PyUnicode_CheckExact(first) && (PyCallable_Check(first) || PyObject_HasAttrString(first, "__func__"));
  Region *self = new_region(is_bare_decorator ? NULL : first);
  if (self && keywords && !arguments_read(&self->arguments, keywords, given + count)) {
    Py_CLEAR(self);
  }
  if (!self || !is_bare_decorator) {
    return (PyObject *)self;
  }
  PyObject *decorated = PyObject_CallFunctionObjArgs((PyObject *)self, first, NULL);
  Py_DECREF(self);
  return decorated;
}

static PyObject *locate(PyObject *Py_UNUSED(module), PyObject *given) {
  const char *name, *file;
  Py_ssize_t name_length, file_length;
  unsigned line;
  if (!PyArg_ParseTuple(given, "y#y#I", &name, &name_length, &file, &file_length, &line)) {
    return NULL;
  }
  kymo_intern_at_n(name, name_length, file, file_length, line);
  return none();
}

static PyMethodDef methods[] = {
    {"__enter__", METHOD(region_enter), METH_NOARGS, NULL},
    {"__exit__", METHOD(region_exit), METH_FASTCALL, NULL},
    {"_copy", METHOD(region_copy), METH_NOARGS, "The same region, with no stay in it."},
    {"_renamed", METHOD(region_renamed), METH_O, "A region with the same arguments and this name."},
    {0},
};

static PyType_Slot slots[] = {
    {Py_tp_doc, "What region() returns: a context manager and a decorator."},
    {Py_tp_dealloc, region_free},
    {Py_tp_call, region_decorate},
    {Py_tp_methods, methods},
    {0},
};

static PyMethodDef functions[] = {
    {"region", METHOD(region), METH_FASTCALL | METH_KEYWORDS,
     "region(name=..., /, **args)\n--\n\n"
     "Records a `with` block, or each call of the function that it decorates, whose name is the default."},
    {"locate", locate, METH_VARARGS, "locate(name, file, line, /)\n--\n\nGives a name its place in the source."},
    {0},
};

bool add_regions(PyObject *module) {
  PyType_Spec type = {"kymotrace.Region", sizeof(Region), 0, Py_TPFLAGS_DISALLOW_INSTANTIATION, slots};
  co_flags = PyUnicode_InternFromString("co_flags");
  region_type = co_flags ? (PyTypeObject *)PyType_FromSpec(&type) : NULL;
  return region_type && PyModule_AddType(module, region_type) == 0 && PyModule_AddFunctions(module, functions) == 0;
}

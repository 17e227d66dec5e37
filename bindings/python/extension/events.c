// The functions that record single events, and those that control the recorder.
#include "extension.h"

// Not in kymo.h: it is how the probes report an `_exit`.
void kymo_probe_exit(void);

// Only the caller's mistakes raise. The recorder reports its own troubles, and the program goes on.
static PyObject *outcome(int status) { return none_or_raise(status == KYMO_ERROR_INVALID ? status : KYMO_OK); }

static PyObject *record_and_release(kymo_event event, Arguments *arguments) {
  PyObject *result = outcome(record_with(event, arguments));
  arguments_release(arguments);
  return result;
}

static bool takes(const char *parameters, Py_ssize_t wanted, Py_ssize_t count) {
  return count == wanted || PyErr_Format(PyExc_TypeError, "expected %s by position, got %zd values", parameters, count);
}

static bool read_integer(PyObject *object, int64_t *number) {
  *number = PyLong_AsLongLong(object);
  return *number != -1 || !PyErr_Occurred();
}

static PyObject *named(uint32_t phase, void (*plain)(kymo_name), PyObject *const *given, Py_ssize_t count,
                       PyObject *keywords) {
  kymo_name name;
  if (!takes("a name", 1, count) || !intern_name(given[0], &name)) {
    return NULL;
  }
  if (!keywords) {
    plain(name);
    return none();
  }
  Arguments arguments;
  bool read = arguments_read(&arguments, keywords, given + count);
  return read ? record_and_release(kymo_make_event(phase, name), &arguments) : NULL;
}

static PyObject *begin(FAST_CALL) { return named(KYMO_PHASE_BEGIN, kymo_begin, given, count, keywords); }

static PyObject *end(FAST_CALL) { return named(KYMO_PHASE_END, kymo_end, given, count, keywords); }

static PyObject *instant(FAST_CALL) { return named(KYMO_PHASE_INSTANT, kymo_instant, given, count, keywords); }

static PyObject *counter(PyObject *Py_UNUSED(module), PyObject *const *given, Py_ssize_t count) {
  kymo_name name;
  if (!takes("a name and a value", 2, count) || !intern_name(given[0], &name)) {
    return NULL;
  }
  double value = PyFloat_AsDouble(given[1]);
  if (value == -1 && PyErr_Occurred()) {
    return NULL;
  }
  kymo_counter(name, value);
  return none();
}

static PyObject *complete(FAST_CALL) {
  kymo_event event = kymo_make_event(KYMO_PHASE_COMPLETE, 0);
  event.flags = KYMO_HAS_TIME;
  Arguments arguments;
  bool read = takes("a name, a start and a duration", 3, count) && intern_name(given[0], &event.name) &&
              read_integer(given[1], &event.time_ns) && read_integer(given[2], &event.duration_ns) &&
              arguments_read(&arguments, keywords, given + count);
  return read ? record_and_release(event, &arguments) : NULL;
}

static bool read_id(PyObject *id, kymo_event *event) {
  if (id == Py_None) {
    return true;
  }
  PyObject *number = PyNumber_Index(id);
  if (number) {
    event->flags |= KYMO_HAS_ID;
    event->id = PyLong_AsUnsignedLongLong(number);
    Py_DECREF(number);
  }
  return !PyErr_Occurred();
}

static bool read_optional(PyObject *object, int64_t *number, uint64_t *flags, uint64_t present) {
  if (object == Py_None) {
    return true;
  }
  *flags |= present;
  return read_integer(object, number);
}

static bool read_track(PyObject *object, int64_t *track, uint64_t *flags, uint64_t present, uint64_t is_name) {
  if (!PyUnicode_Check(object)) {
    return read_optional(object, track, flags, present);
  }
  kymo_name name = 0;
  bool read = intern_name(object, &name);
  *track = name;
  *flags |= present | is_name;
  return read;
}

static PyObject *any_event(PyObject *Py_UNUSED(module), PyObject *given, PyObject *keywords) {
  static char *parameters[] = {"phase", "name",    "scope",  "id",   "time_ns", "duration_ns",
                               "value", "process", "thread", "args", NULL};
  int phase, scope = KYMO_SCOPE_THREAD;
  long long duration = 0;
  double value = 0;
  PyObject *name, *id = Py_None, *time = Py_None, *process = Py_None, *thread = Py_None, *mapping = Py_None;
  if (!PyArg_ParseTupleAndKeywords(given, keywords, "CO|$COOLdOOO:event", parameters, &phase, &name, &scope, &id, &time,
                                   &duration, &value, &process, &thread, &mapping)) {
    return NULL;
  }
  kymo_event event = kymo_make_event(phase, 0);
  event.scope = scope;
  event.duration_ns = duration;
  event.value = value;
  Arguments arguments = {0};
  bool read = intern_name(name, &event.name) && read_id(id, &event) &&
              read_optional(time, &event.time_ns, &event.flags, KYMO_HAS_TIME) &&
              read_track(process, &event.process, &event.flags, KYMO_HAS_PROCESS, KYMO_PROCESS_IS_NAME) &&
              read_track(thread, &event.thread, &event.flags, KYMO_HAS_THREAD, KYMO_THREAD_IS_NAME) &&
              (mapping == Py_None || arguments_read_mapping(&arguments, mapping));
  return read ? record_and_release(event, &arguments) : NULL;
}

static PyObject *label(int (*give)(const char *, size_t), PyObject *given) {
  PyObject *name, *text;
  if (!PyArg_ParseTuple(given, "U", &name) || !(text = encode_text(name))) {
    return NULL;
  }
  PyObject *result = outcome(give(PyBytes_AsString(text), PyBytes_Size(text)));
  Py_DECREF(text);
  return result;
}

static PyObject *name_thread(PyObject *Py_UNUSED(module), PyObject *given) { return label(kymo_name_thread_n, given); }

static PyObject *name_process(PyObject *Py_UNUSED(module), PyObject *given) {
  return label(kymo_name_process_n, given);
}

#define NO_PARAMETERS PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(nothing)

static PyObject *now(NO_PARAMETERS) { return PyLong_FromUnsignedLongLong(kymo_now()); }

static PyObject *pause_recording(NO_PARAMETERS) {
  kymo_pause();
  return none();
}

static PyObject *resume_recording(NO_PARAMETERS) {
  kymo_resume();
  return none();
}

static PyObject *flush(NO_PARAMETERS) {
  PyThreadState *thread = PyEval_SaveThread();
  int status = kymo_flush();
  PyEval_RestoreThread(thread);
  return none_or_raise(status);
}

static PyObject *finish(NO_PARAMETERS) {
  kymo_probe_exit();
  return none();
}

static PyMethodDef functions[] = {
    {"begin", METHOD(begin), METH_FASTCALL | METH_KEYWORDS,
     "begin(name, /, **args)\n--\n\nOpens a region on the calling thread."},
    {"end", METHOD(end), METH_FASTCALL | METH_KEYWORDS,
     "end(name, /, **args)\n--\n\nCloses the calling thread's innermost open region of that name."},
    {"instant", METHOD(instant), METH_FASTCALL | METH_KEYWORDS, "instant(name, /, **args)\n--\n\nMarks a moment."},
    {"counter", METHOD(counter), METH_FASTCALL,
     "counter(name, value, /)\n--\n\nRecords the present value of a quantity."},
    {"complete", METHOD(complete), METH_FASTCALL | METH_KEYWORDS,
     "complete(name, start_ns, duration_ns, /, **args)\n--\n\n"
     "Records a whole region, with times from now(). Such regions may overlap."},
    {"event", METHOD(any_event), METH_VARARGS | METH_KEYWORDS,
     "event(phase, name, *, scope='t', id=None, time_ns=None, duration_ns=0, value=0.0, process=None, thread=None, "
     "args=None)\n--\n\nRecords an event of any of the 16 phases, given by its letter or as one of EventPhases."},
    {"name_thread", name_thread, METH_VARARGS, "name_thread(name, /)\n--\n\nNames the calling thread."},
    {"name_process", name_process, METH_VARARGS, "name_process(name, /)\n--\n\nNames this process."},
    {"now", now, METH_NOARGS, "now()\n--\n\nThe time on the trace's clock, in nanoseconds."},
    {"pause", pause_recording, METH_NOARGS, "pause()\n--\n\nStops recording, in all threads. Pauses do not nest."},
    {"resume", resume_recording, METH_NOARGS, "resume()\n--\n\nEnds a pause."},
    {"flush", flush, METH_NOARGS,
     "flush()\n--\n\nReturns once all earlier events are on stable storage, or raises WriteError."},
    {"finish", finish, METH_NOARGS, "finish()\n--\n\nMarks the process's end as clean. Later events are still kept."},
    {0},
};

bool add_events(PyObject *module) { return PyModule_AddFunctions(module, functions) == 0; }

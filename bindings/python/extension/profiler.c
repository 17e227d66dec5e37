// Explicit profilers, by handle. Whatever can wait for a file or its lock lets other threads run.
#include "extension.h"

#include <arpa/inet.h>
#include <fcntl.h>

static PyObject *open_profiler(PyObject *Py_UNUSED(module), PyObject *given, PyObject *keywords) {
  static char *parameters[] = {"path",         "commit_threshold",  "remove_old_output_file", "commit_on_close",
                               "lock_timeout", "default_byte_size", "flush",                  NULL};
  kymo_profiler_options options;
  kymo_profiler_default_options(&options);
  const char *path;
  double threshold;
  int byte_size;
  if (!PyArg_ParseTupleAndKeywords(given, keywords, "ydppdip:FileDatabase", parameters, &path, &threshold,
                                   &options.remove_old_output_file, &options.commit_on_close, &options.lock_timeout,
                                   &byte_size, &options.flush)) {
    return NULL;
  }
  // DASF only compares the queue's size with it, so there 1e6 and infinity work too.
  options.commit_threshold = threshold < 1 ? 1 : threshold < 0x1p63 ? (uint64_t)threshold : UINT64_MAX;
  options.default_byte_size = byte_size;
  kymo_profiler profiler;
  PyThreadState *thread = PyEval_SaveThread();
  int status = kymo_profiler_open(path, &options, &profiler);
  PyEval_RestoreThread(thread);
  return status == KYMO_OK ? PyLong_FromUnsignedLongLong(profiler) : none_or_raise(status);
}

// Commits happen in the background, so this does not wait.
static PyObject *record(PyObject *Py_UNUSED(module), PyObject *given) {
  unsigned long long profiler;
  const char *body;
  Py_ssize_t length;
  return PyArg_ParseTuple(given, "Ky#", &profiler, &body, &length)
             ? none_or_raise(kymo_profiler_record_packed(profiler, body, length))
             : NULL;
}

static PyObject *wait_for(int (*call)(kymo_profiler), PyObject *given) {
  unsigned long long profiler;
  if (!PyArg_ParseTuple(given, "K", &profiler)) {
    return NULL;
  }
  PyThreadState *thread = PyEval_SaveThread();
  int status = call(profiler);
  PyEval_RestoreThread(thread);
  return none_or_raise(status);
}

static PyObject *commit(PyObject *Py_UNUSED(module), PyObject *given) { return wait_for(kymo_profiler_commit, given); }

static PyObject *close_profiler(PyObject *Py_UNUSED(module), PyObject *given) {
  return wait_for(kymo_profiler_close, given);
}

typedef struct {
  FILE *stream;
  int error;
} Spool;

static int append_body(void *context, const void *body, size_t length) {
  enum { MESSAGEPACK_BIN32 = 0xc6 };
  Spool *spool = context;
  uint32_t stated = htonl(length);
  bool written = fputc(MESSAGEPACK_BIN32, spool->stream) != EOF && fwrite(&stated, sizeof stated, 1, spool->stream) &&
                 fwrite(body, 1, length, spool->stream) == length;
  return spool->error = written ? 0 : errno;
}

// Python wants to ask for records one at a time, and kymo hands them over in one call. So they wait in a file.
static PyObject *copy_records(PyObject *Py_UNUSED(module), PyObject *given) {
  unsigned long long profiler;
  int descriptor;
  if (!PyArg_ParseTuple(given, "Ki", &profiler, &descriptor)) {
    return NULL;
  }
  int own = fcntl(descriptor, F_DUPFD_CLOEXEC, 0);
  Spool spool = {.stream = own < 0 ? NULL : fdopen(own, "w")};
  if (!spool.stream) {
    PyErr_SetFromErrno(PyExc_OSError);
    close(own);
    return NULL;
  }
  PyThreadState *thread = PyEval_SaveThread();
  int status = kymo_profiler_read_packed(profiler, append_body, &spool);
  int error = fclose(spool.stream) ? errno : spool.error;
  PyEval_RestoreThread(thread);
  errno = error;
  return error ? PyErr_SetFromErrno(PyExc_OSError) : none_or_raise(status);
}

static PyMethodDef functions[] = {
    {"profiler_open", METHOD(open_profiler), METH_VARARGS | METH_KEYWORDS, "Gives the handle of a new profiler."},
    {"profiler_record", record, METH_VARARGS, "Queues a record's MessagePack map."},
    {"profiler_commit", commit, METH_VARARGS, "Writes the queue."},
    {"profiler_close", close_profiler, METH_VARARGS, "Ends a handle."},
    {"profiler_copy_records", copy_records, METH_VARARGS, "Writes each record to a descriptor, as MessagePack `bin`."},
    {0},
};

bool add_profilers(PyObject *module) { return PyModule_AddFunctions(module, functions) == 0; }

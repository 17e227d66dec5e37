// kymo for C++11 and later. Link with -lkymo.
//
//     void solve(Grid &grid) {
//       KYMO_FUNCTION();
//       for (int step = 0; step < grid.steps; step++) {
//         KYMO_SCOPE("step", KYMO_ARG("number", step));
//         ...
//       }
//     }
//
// Nothing here throws or needs RTTI; what can fail returns a status of kymo.h. With KYMO_DISABLE defined, all of it
// compiles to nothing, and the macros' arguments are not evaluated.

#ifndef KYMO_HPP
#define KYMO_HPP

#include <atomic>
#include <cstring>
#include <exception>
#include <initializer_list>
#include <type_traits>
#include <utility>

#include "kymo.h"

// KYMO_SCOPE(name, args...)  Records a region from here to the end of the block. `name` is a constant.
// KYMO_FUNCTION(args...)     The same, under the function's qualified name.
// KYMO_ARG(key, value)       An argument: an integer, enumerator, floating-point number, bool or string.
// KYMO_NAME(name)            A constant name's id, interned on the first pass.
#ifdef KYMO_DISABLE
#define KYMO_SCOPE(...) KYMO_MENTION_(KYMO_NAME(KYMO_FIRST_(__VA_ARGS__, )), __VA_ARGS__)
#define KYMO_FUNCTION(...) KYMO_MENTION_(::kymo::Args{__VA_ARGS__})
#define KYMO_NAME(name) kymo_name(0 * sizeof(KYMO_CONSTANT_(name)))
#define KYMO_ARG(key, ...) (false ? ::kymo::arg(KYMO_NAME(key), __VA_ARGS__) : kymo_arg())
#define KYMO_MENTION_(...) static_cast<void>(sizeof(::kymo::detail::mention(__VA_ARGS__)))
#else
#define KYMO_SCOPE(...) \
  const ::kymo::Scope KYMO_VARIABLE_(KYMO_LOCATED_(KYMO_FIRST_(__VA_ARGS__, )), ::kymo::detail::Skip(), __VA_ARGS__)
#define KYMO_FUNCTION(...)                                                                                   \
  const ::kymo::Scope KYMO_VARIABLE_(KYMO_SITE_.function(__PRETTY_FUNCTION__, __func__, __FILE__, __LINE__), \
                                     ::kymo::Args{__VA_ARGS__})
#define KYMO_NAME(name) (KYMO_CONSTANT_(name)(), KYMO_SITE_.plain(name))
#define KYMO_ARG(key, ...) ::kymo::arg(KYMO_NAME(key), __VA_ARGS__)
#define KYMO_LOCATED_(name) (KYMO_CONSTANT_(name)(), KYMO_SITE_.located(name, __FILE__, __LINE__))
#define KYMO_SITE_ ([]() -> ::kymo::detail::Site & { static ::kymo::detail::Site kymo_site; return kymo_site; }())
#define KYMO_VARIABLE_ KYMO_JOIN_(kymo_scope_, __COUNTER__)
#define KYMO_JOIN_(left, right) KYMO_PASTE_(left, right)
#define KYMO_PASTE_(left, right) left##right
#endif
#define KYMO_FIRST_(first, ...) first
// The text is read while compiling: a constant pointer to a buffer that changes would not do.
#define KYMO_CONSTANT_(name) ::kymo::detail::NameMustBeConstant<(name)[0]>  // For other names, use kymo::Scope.

namespace kymo {
// The linker keeps one copy of each inline function, and must not give a file that records those of one that doesn't.
#ifdef KYMO_DISABLE
inline namespace disabled {
#else
inline namespace enabled {
#endif

// A C string, std::string or std::string_view, not copied.
struct Text {
  Text(const char *text) noexcept : data(text), size(text ? std::strlen(text) : 0) {}
  template <class String, class = decltype(std::declval<const String &>().substr().data())>
  Text(const String &text) noexcept : data(text.data() ? text.data() : ""), size(text.size()) {}

  const char *data;
  size_t size;
};

// An id, or text that is looked up each time.
struct Name {
  Name(kymo_name interned) noexcept : id(interned) {}
  Name(Text text) noexcept : id(kymo_intern_n(text.data, text.size)) {}
  template <class String, class = typename std::enable_if<std::is_convertible<const String &, Text>::value>::type>
  Name(const String &text) noexcept : Name(Text(text)) {}

  kymo_name id;
};

using Args = std::initializer_list<kymo_arg>;

// The argument points into `value`, so make it in the call that records it.
inline kymo_arg arg(Name key, Text value) noexcept { return kymo_text_n(key.id, value.data, value.size); }

// An unsigned number beyond int64_t becomes a real, which keeps its sign and size.
template <class Number>
typename std::enable_if<std::is_arithmetic<Number>::value, kymo_arg>::type arg(Name key, Number value) noexcept {
  if (std::is_same<Number, bool>::value) return kymo_boolean(key.id, static_cast<int>(value));
  if (std::is_floating_point<Number>::value || (std::is_unsigned<Number>::value && static_cast<int64_t>(value) < 0))
    return kymo_real(key.id, static_cast<double>(value));
  return kymo_integer(key.id, static_cast<int64_t>(value));
}

template <class Enum>
typename std::enable_if<std::is_enum<Enum>::value, kymo_arg>::type arg(Name key, Enum value) noexcept {
  return arg(key, static_cast<typename std::underlying_type<Enum>::type>(value));
}

namespace detail {

template <char>
struct NameMustBeConstant {};

struct Skip {};

template <class... Any>
char mention(Any...);

// "A<T>::run" of "int *A<T>::run(int) const [with T = int]". A lambda keeps its whole signature.
inline kymo_name intern_function(const char *signature, const char *function, const char *file, uint32_t line) {
  const size_t length = std::strlen(function);
  const char *start = std::strstr(signature, function);
  while (start && start[length] != '(') start = std::strstr(start + 1, function);
  if (!start) return kymo_intern_at(signature, file, line);
  const char *end = start + length;
  for (int depth = 0; start > signature && (depth > 0 || !std::strchr(" *&", start[-1])); start--) {
    depth += (start[-1] == '>' || start[-1] == ')') - (start[-1] == '<' || start[-1] == '(');
  }
  for (const char *unnamed : {"{anonymous}::", "(anonymous namespace)::"}) {
    if (std::strncmp(start, unnamed, std::strlen(unnamed)) == 0) start += std::strlen(unnamed);
  }
  return kymo_intern_at_n(start, static_cast<size_t>(end - start), file, std::strlen(file), line);
}

// Remembers the id of one place in the source. Threads that race get the same id, so it needs no lock: that of a
// static with an initialiser would deadlock in a signal handler, or in the child of a fork.
class Site {
 public:
  kymo_name plain(Text name) noexcept {
    return once([=] { return kymo_intern_n(name.data, name.size); });
  }
  kymo_name located(Text name, const char *file, uint32_t line) noexcept {
    return once([=] { return kymo_intern_at_n(name.data, name.size, file, std::strlen(file), line); });
  }
  kymo_name function(const char *signature, const char *name, const char *file, uint32_t line) noexcept {
    return once([=] { return intern_function(signature, name, file, line); });
  }

 private:
  template <class Intern>
  kymo_name once(Intern intern) noexcept {
    kymo_name id = id_.load(std::memory_order_acquire);
    if (__builtin_expect(id == 0, 0)) id_.store(id = intern(), std::memory_order_release);
    return id;
  }

  std::atomic<kymo_name> id_{0};
};

}  // namespace detail

// A region that lasts as long as this object. Its name may be computed: `kymo::Scope scope(task.name());`
class Scope {
 public:
  explicit Scope(Name name, Args args = {}) noexcept : name_(name.id) {
    // Its end will be recorded, so the region opens also if its arguments are refused.
    if (args.size() == 0 || kymo_begin_with(name_, args.begin(), args.size()) != KYMO_OK) kymo_begin(name_);
  }
  // For KYMO_SCOPE: before C++20 a macro can't split its first argument from a rest that may be empty.
  template <class Skipped, class... Rest>
  Scope(kymo_name name, detail::Skip, Skipped, const Rest &...args) noexcept : Scope(name, {args...}) {}
  Scope(const Scope &) = delete;
  Scope &operator=(const Scope &) = delete;
  ~Scope() { kymo_end(name_); }

 private:
  kymo_name name_;
};

inline void counter(Name name, double value) noexcept { kymo_counter(name.id, value); }
inline void instant(Name name) noexcept { kymo_instant(name.id); }
inline int instant(Name name, Args args) noexcept { return kymo_instant_with(name.id, args.begin(), args.size()); }
inline int name_thread(Text name) noexcept { return kymo_name_thread_n(name.data, name.size); }
inline int name_process(Text name) noexcept { return kymo_name_process_n(name.data, name.size); }

enum class Phase : uint32_t {
  Complete = KYMO_PHASE_COMPLETE,
  Begin = KYMO_PHASE_BEGIN,
  End = KYMO_PHASE_END,
  Instant = KYMO_PHASE_INSTANT,
  AsyncBegin = KYMO_PHASE_ASYNC_BEGIN,
  AsyncInstant = KYMO_PHASE_ASYNC_INSTANT,
  AsyncEnd = KYMO_PHASE_ASYNC_END,
  FlowBegin = KYMO_PHASE_FLOW_BEGIN,
  FlowStep = KYMO_PHASE_FLOW_STEP,
  FlowEnd = KYMO_PHASE_FLOW_END,
  Counter = KYMO_PHASE_COUNTER,
  ObjectCreated = KYMO_PHASE_OBJECT_CREATED,
  ObjectSnapshot = KYMO_PHASE_OBJECT_SNAPSHOT,
  ObjectDestroyed = KYMO_PHASE_OBJECT_DESTROYED,
  Metadata = KYMO_PHASE_METADATA,
  Mark = KYMO_PHASE_MARK,
};

enum class InstantScope : uint32_t {
  Thread = KYMO_SCOPE_THREAD,
  Process = KYMO_SCOPE_PROCESS,
  Global = KYMO_SCOPE_GLOBAL,
};

// Any event: `kymo::record(kymo::Event(kymo::Phase::FlowBegin, "halo").id(7), {KYMO_ARG("bytes", size)});`
class Event {
 public:
  Event(Phase phase, Name name) noexcept : event_(kymo_make_event(static_cast<uint32_t>(phase), name.id)) {}

  Event &scope(InstantScope of) noexcept { return set(event_.scope, static_cast<uint32_t>(of)); }
  Event &id(uint64_t number) noexcept { return set(event_.id, number, KYMO_HAS_ID); }
  Event &time_ns(int64_t time) noexcept { return set(event_.time_ns, time, KYMO_HAS_TIME); }
  Event &duration_ns(int64_t duration) noexcept { return set(event_.duration_ns, duration); }
  Event &value(double amount) noexcept { return set(event_.value, amount); }
  Event &process(int64_t pid) noexcept { return set(event_.process, pid, KYMO_HAS_PROCESS, KYMO_PROCESS_IS_NAME); }
  Event &thread(int64_t tid) noexcept { return set(event_.thread, tid, KYMO_HAS_THREAD, KYMO_THREAD_IS_NAME); }
  Event &process_name(Name name) noexcept { return set(event_.process, name.id, KYMO_PROCESS_IS_NAME); }
  Event &thread_name(Name name) noexcept { return set(event_.thread, name.id, KYMO_THREAD_IS_NAME); }

  // For the functions of kymo.h. It points into `args`.
  kymo_event with(Args args) const noexcept {
    kymo_event event = event_;
    event.args = args.begin();
    event.arg_count = args.size();
    return event;
  }

 private:
  template <class Field, class Value>
  Event &set(Field &field, Value content, uint64_t raised = 0, uint64_t lowered = 0) noexcept {
    field = content;
    event_.flags = (event_.flags | raised) & ~lowered;
    return *this;
  }

  kymo_event event_;
};

inline int record(const Event &event, Args args = {}) noexcept {
  const kymo_event whole = event.with(args);
  return kymo_record(&whole);
}

// An explicit profiler, which closes with this object. If it could not be opened, `status` says why.
class Profiler {
 public:
  explicit Profiler(Text path, const kymo_profiler_options &options = default_options()) noexcept
      : status_(kymo_profiler_open_n(path.data, path.size, &options, &handle_)) {}
  explicit Profiler(const kymo_database &database) noexcept
      : status_(kymo_profiler_open_database(&database, &handle_)) {}
  Profiler(Profiler &&other) noexcept : handle_(other.handle_), status_(other.status_) { other.handle_ = 0; }
  Profiler &operator=(Profiler other) noexcept {
    std::swap(handle_, other.handle_);
    std::swap(status_, other.status_);
    return *this;
  }
  // Call `close` first to learn whether the last commit worked.
  ~Profiler() {
    if (handle_ != 0) close();
  }

  static kymo_profiler_options default_options() noexcept {
    kymo_profiler_options options = {};
    kymo_profiler_default_options(&options);
    return options;
  }

  int status() const noexcept { return status_; }
  kymo_profiler handle() const noexcept { return handle_; }

  int record(const Event &event, Args args = {}) noexcept {
    const kymo_event whole = event.with(args);
    return kymo_profiler_record(handle_, &whole);
  }
  int commit() noexcept { return kymo_profiler_commit(handle_); }
  int close() noexcept {
    const kymo_profiler open = handle_;
    handle_ = 0;
    return kymo_profiler_close(open);
  }

  // Calls `each(const kymo_event &)` for the committed events. An exception from it ends the reading and is passed on.
  template <class Each>
  int read(Each each) const {
    struct Reading {
      Each &visit;
      std::exception_ptr thrown;
    } reading{each, nullptr};
    const auto call = [](void *context, const kymo_event *event) -> int {
      Reading &state = *static_cast<Reading *>(context);
#ifdef __cpp_exceptions
      // It must not unwind through the library.
      try {
        state.visit(*event);
      } catch (...) {
        state.thrown = std::current_exception();
      }
#else
      state.visit(*event);
#endif
      return state.thrown ? 1 : 0;
    };
    const int outcome = kymo_profiler_read(handle_, call, &reading);
    if (reading.thrown) std::rethrow_exception(reading.thrown);
    return outcome;
  }

 private:
  kymo_profiler handle_ = 0;
  int status_;
};

}  // inline namespace
}  // namespace kymo

#endif  // KYMO_HPP

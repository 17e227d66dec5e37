! kymo for Fortran 2008. Compile this file with your program, and link with -lkymo.
!
!     use kymo
!     call kymo_begin("solve", [kymo_arg("cells", cells)])
!     call kymo_end("solve")
!
! A name is a string, without its trailing blanks, or an id from kymo_intern. With KYMO_DISABLE defined, nothing is
! recorded and the library is not needed. Procedures are `recursive` because several threads may be in one at a time.
module kymo
  use, intrinsic :: iso_c_binding
  implicit none
  private

  public :: kymo_intern, kymo_name_text, kymo_name_thread, kymo_name_process, kymo_last_error
  public :: kymo_begin, kymo_end, kymo_instant, kymo_counter, kymo_now, kymo_complete
  public :: kymo_arg, kymo_text_at, kymo_arg_text, kymo_event, kymo_record, kymo_pause, kymo_resume, kymo_flush
  public :: kymo_measurement_load, kymo_measurement_set
  public :: kymo_profiler_options, kymo_profiler_default_options, kymo_profiler_open, kymo_profiler_record
  public :: kymo_profiler_commit, kymo_profiler_read, kymo_profiler_close, kymo_visitor

#ifdef KYMO_DISABLE
  logical, parameter :: enabled = .false.
#else
  logical, parameter :: enabled = .true.
#endif

  ! The kinds of an interned name and of a profiler's handle.
  integer, parameter, public :: kymo_name = c_int32_t, kymo_profiler = c_int64_t

  integer(c_int), parameter, public :: &
    KYMO_OK = 0, KYMO_ERROR_WRITE = 1, KYMO_ERROR_INVALID = 2, KYMO_ERROR_TOO_LARGE = 3, KYMO_ERROR_HANDLE = 4, &
    KYMO_ERROR_LOCK_TIMEOUT = 5, KYMO_ERROR_READ = 6, KYMO_ERROR_DATABASE = 7
  integer(c_int32_t), parameter, public :: &
    KYMO_INTEGER = 1, KYMO_REAL = 2, KYMO_BOOLEAN = 3, KYMO_TEXT = 4, KYMO_PACKED = 5, &
    KYMO_PHASE_COMPLETE = iachar("X"), KYMO_PHASE_BEGIN = iachar("B"), KYMO_PHASE_END = iachar("E"), &
    KYMO_PHASE_INSTANT = iachar("i"), KYMO_PHASE_COUNTER = iachar("C"), &
    KYMO_PHASE_ASYNC_BEGIN = iachar("b"), KYMO_PHASE_ASYNC_INSTANT = iachar("n"), KYMO_PHASE_ASYNC_END = iachar("e"), &
    KYMO_PHASE_FLOW_BEGIN = iachar("s"), KYMO_PHASE_FLOW_STEP = iachar("t"), KYMO_PHASE_FLOW_END = iachar("f"), &
    KYMO_PHASE_OBJECT_CREATED = iachar("N"), KYMO_PHASE_OBJECT_SNAPSHOT = iachar("O"), &
    KYMO_PHASE_OBJECT_DESTROYED = iachar("D"), KYMO_PHASE_METADATA = iachar("M"), KYMO_PHASE_MARK = iachar("R"), &
    KYMO_SCOPE_THREAD = iachar("t"), KYMO_SCOPE_PROCESS = iachar("p"), KYMO_SCOPE_GLOBAL = iachar("g")
  integer(c_int64_t), parameter, public :: &
    KYMO_HAS_ID = 1, KYMO_HAS_TIME = 2, KYMO_HAS_PROCESS = 4, KYMO_HAS_THREAD = 8, KYMO_PROCESS_IS_NAME = 16, &
    KYMO_THREAD_IS_NAME = 32

  ! These are kymo.h's structs. With default values, a call that fits none of the functions of the same name would
  ! pass for a structure constructor.
  type, bind(c) :: kymo_arg
    integer(kymo_name) :: key
    integer(c_int32_t) :: type
    integer(c_int64_t) :: integer
    real(c_double) :: real
    type(c_ptr) :: text
    integer(c_size_t) :: length
  end type

  type, bind(c) :: kymo_event
    integer(c_int32_t) :: size
    integer(kymo_name) :: name
    integer(c_int32_t) :: phase, scope
    integer(c_int64_t) :: flags, id, time_ns, duration_ns
    real(c_double) :: value
    integer(c_int64_t) :: process, thread
    type(c_ptr) :: args
    integer(c_size_t) :: arg_count
  end type

  type, bind(c) :: kymo_profiler_options
    integer(c_int32_t) :: size, default_byte_size
    integer(c_int64_t) :: commit_threshold
    real(c_double) :: lock_timeout
    integer(c_int) :: remove_old_output_file, commit_on_close, flush, reserved
  end type

  abstract interface
    subroutine kymo_visitor(event, args)
      import
      type(kymo_event), intent(in) :: event
      type(kymo_arg), intent(in) :: args(:)
    end subroutine
  end interface

  type :: reading
    procedure(kymo_visitor), pointer, nopass :: visit
  end type

  interface
    integer(kymo_name) function c_intern(text, length) bind(c, name="kymo_intern_n")
      import
      character(kind=c_char), intent(in) :: text(*)
      integer(c_size_t), value :: length
    end function
    type(c_ptr) function c_name_text(name, length) bind(c, name="kymo_name_text")
      import
      integer(kymo_name), value :: name
      integer(c_size_t), intent(out) :: length
    end function
    subroutine c_begin(name) bind(c, name="kymo_begin")
      import
      integer(kymo_name), value :: name
    end subroutine
    subroutine c_end(name) bind(c, name="kymo_end")
      import
      integer(kymo_name), value :: name
    end subroutine
    subroutine c_instant(name) bind(c, name="kymo_instant")
      import
      integer(kymo_name), value :: name
    end subroutine
    subroutine c_counter(name, value) bind(c, name="kymo_counter")
      import
      integer(kymo_name), value :: name
      real(c_double), value :: value
    end subroutine
    subroutine c_begin_text(text, length) bind(c, name="kymo_begin_text_n")
      import
      character(kind=c_char), intent(in) :: text(*)
      integer(c_size_t), value :: length
    end subroutine
    subroutine c_end_text(text, length) bind(c, name="kymo_end_text_n")
      import
      character(kind=c_char), intent(in) :: text(*)
      integer(c_size_t), value :: length
    end subroutine
    integer(c_int) function c_begin_with(name, args, count) bind(c, name="kymo_begin_with")
      import
      integer(kymo_name), value :: name
      type(kymo_arg), intent(in) :: args(*)
      integer(c_size_t), value :: count
    end function
    integer(c_int) function c_end_with(name, args, count) bind(c, name="kymo_end_with")
      import
      integer(kymo_name), value :: name
      type(kymo_arg), intent(in) :: args(*)
      integer(c_size_t), value :: count
    end function
    integer(c_int) function c_instant_with(name, args, count) bind(c, name="kymo_instant_with")
      import
      integer(kymo_name), value :: name
      type(kymo_arg), intent(in) :: args(*)
      integer(c_size_t), value :: count
    end function
    integer(c_int64_t) function c_now() bind(c, name="kymo_now")
      import
    end function
    integer(c_int) function c_record(event) bind(c, name="kymo_record")
      import
      type(kymo_event), intent(in) :: event
    end function
    integer(c_int) function c_name_thread(text, length) bind(c, name="kymo_name_thread_n")
      import
      character(kind=c_char), intent(in) :: text(*)
      integer(c_size_t), value :: length
    end function
    integer(c_int) function c_name_process(text, length) bind(c, name="kymo_name_process_n")
      import
      character(kind=c_char), intent(in) :: text(*)
      integer(c_size_t), value :: length
    end function
    integer(c_int) function c_measurement_load(name, length) bind(c, name="kymo_measurement_load_n")
      import
      character(kind=c_char), intent(in) :: name(*)
      integer(c_size_t), value :: length
    end function
    integer(c_int) function c_measurement_set(key, length, text, text_length) bind(c, name="kymo_measurement_set_n")
      import
      character(kind=c_char), intent(in) :: key(*), text(*)
      integer(c_size_t), value :: length, text_length
    end function
    subroutine c_pause() bind(c, name="kymo_pause")
    end subroutine
    subroutine c_resume() bind(c, name="kymo_resume")
    end subroutine
    integer(c_int) function c_flush() bind(c, name="kymo_flush")
      import
    end function
    type(c_ptr) function c_last_error() bind(c, name="kymo_last_error")
      import
    end function
    integer(c_size_t) function c_strlen(text) bind(c, name="strlen")
      import
      type(c_ptr), value :: text
    end function
    integer(c_int) function c_default_options(options) bind(c, name="kymo_profiler_default_options")
      import
      type(kymo_profiler_options), intent(inout) :: options
    end function
    integer(c_int) function c_open(path, length, options, profiler) bind(c, name="kymo_profiler_open_n")
      import
      character(kind=c_char), intent(in) :: path(*)
      integer(c_size_t), value :: length
      type(kymo_profiler_options), intent(in) :: options
      integer(kymo_profiler), intent(inout) :: profiler
    end function
    integer(c_int) function c_profiler_record(profiler, event) bind(c, name="kymo_profiler_record")
      import
      integer(kymo_profiler), value :: profiler
      type(kymo_event), intent(in) :: event
    end function
    integer(c_int) function c_commit(profiler) bind(c, name="kymo_profiler_commit")
      import
      integer(kymo_profiler), value :: profiler
    end function
    integer(c_int) function c_read(profiler, each, context) bind(c, name="kymo_profiler_read")
      import
      integer(kymo_profiler), value :: profiler
      type(c_funptr), value :: each
      type(c_ptr), value :: context
    end function
    integer(c_int) function c_close(profiler) bind(c, name="kymo_profiler_close")
      import
      integer(kymo_profiler), value :: profiler
    end function
  end interface

  ! With an id and no arguments, the program calls the library directly.
#ifdef KYMO_DISABLE
#define DIRECT(c_procedure, stand_in) stand_in
#else
#define DIRECT(c_procedure, stand_in) c_procedure
#endif
  interface kymo_begin
    procedure DIRECT(c_begin, no_event), begin_text, begin_id_with, begin_text_with
  end interface
  interface kymo_end
    procedure DIRECT(c_end, no_event), end_text, end_id_with, end_text_with
  end interface
  interface kymo_instant
    procedure DIRECT(c_instant, no_event), instant_text, instant_id_with, instant_text_with
  end interface
  interface kymo_counter
    procedure DIRECT(c_counter, no_counter), counter_text
  end interface
  interface kymo_complete
    procedure complete_id, complete_text
  end interface
  interface kymo_arg
    procedure id_int32, id_int64, id_real32, id_real64, id_logical, id_text
    procedure text_int32, text_int64, text_real32, text_real64, text_logical, text_text
  end interface
  interface kymo_event
    procedure event_id, event_text
  end interface

contains

  ! Names and messages

  recursive integer(kymo_name) function kymo_intern(text) result(name)
    character(*), intent(in) :: text
    name = 0
    if (enabled) name = c_intern(text, len_trim(text, c_size_t))
  end function

  ! Empty for an unknown id.
  recursive function kymo_name_text(name) result(text)
    integer(kymo_name), intent(in) :: name
    character(:), allocatable :: text
    type(c_ptr) :: address
    integer(c_size_t) :: length
    address = c_null_ptr
    length = 0
    if (enabled) address = c_name_text(name, length)
    call copy(address, length, text)
  end function

  recursive subroutine kymo_name_thread(text, status)
    character(*), intent(in) :: text
    integer, intent(out), optional :: status
    call give(KYMO_OK, status)
    if (enabled) call give(c_name_thread(text, len_trim(text, c_size_t)), status)
  end subroutine

  recursive subroutine kymo_name_process(text, status)
    character(*), intent(in) :: text
    integer, intent(out), optional :: status
    call give(KYMO_OK, status)
    if (enabled) call give(c_name_process(text, len_trim(text, c_size_t)), status)
  end subroutine

  ! Why this thread's last call failed.
  recursive function kymo_last_error() result(message)
    character(:), allocatable :: message
    message = ""
    if (enabled) call copy(c_last_error(), c_strlen(c_last_error()), message)
  end function

  ! The measurement, before the first event

  recursive subroutine kymo_measurement_load(name, status)
    character(*), intent(in) :: name
    integer, intent(out), optional :: status
    call give(KYMO_OK, status)
    if (enabled) call give(c_measurement_load(name, len_trim(name, c_size_t)), status)
  end subroutine

  recursive subroutine kymo_measurement_set(key, text, status)
    character(*), intent(in) :: key, text
    integer, intent(out), optional :: status
    call give(KYMO_OK, status)
    if (enabled) call give(c_measurement_set(key, len_trim(key, c_size_t), text, len_trim(text, c_size_t)), status)
  end subroutine

  ! Regions, instants and counters

  recursive subroutine begin_text(name)
    character(*), intent(in) :: name
    if (enabled) call c_begin_text(name, len_trim(name, c_size_t))
  end subroutine

  recursive subroutine end_text(name)
    character(*), intent(in) :: name
    if (enabled) call c_end_text(name, len_trim(name, c_size_t))
  end subroutine

  recursive subroutine instant_text(name)
    character(*), intent(in) :: name
    call kymo_instant(kymo_intern(name))
  end subroutine

  recursive subroutine counter_text(name, value)
    character(*), intent(in) :: name
    real(c_double), intent(in) :: value
    call kymo_counter(kymo_intern(name), value)
  end subroutine

  recursive subroutine begin_id_with(name, args, status)
    integer(kymo_name), intent(in) :: name
    type(kymo_arg), intent(in), contiguous :: args(:)
    integer, intent(out), optional :: status
    call give(KYMO_OK, status)
    if (enabled) call give(c_begin_with(name, args, size(args, kind=c_size_t)), status)
  end subroutine

  recursive subroutine end_id_with(name, args, status)
    integer(kymo_name), intent(in) :: name
    type(kymo_arg), intent(in), contiguous :: args(:)
    integer, intent(out), optional :: status
    call give(KYMO_OK, status)
    if (enabled) call give(c_end_with(name, args, size(args, kind=c_size_t)), status)
  end subroutine

  recursive subroutine instant_id_with(name, args, status)
    integer(kymo_name), intent(in) :: name
    type(kymo_arg), intent(in), contiguous :: args(:)
    integer, intent(out), optional :: status
    call give(KYMO_OK, status)
    if (enabled) call give(c_instant_with(name, args, size(args, kind=c_size_t)), status)
  end subroutine

  recursive subroutine begin_text_with(name, args, status)
    character(*), intent(in) :: name
    type(kymo_arg), intent(in), contiguous :: args(:)
    integer, intent(out), optional :: status
    call begin_id_with(kymo_intern(name), args, status)
  end subroutine

  recursive subroutine end_text_with(name, args, status)
    character(*), intent(in) :: name
    type(kymo_arg), intent(in), contiguous :: args(:)
    integer, intent(out), optional :: status
    call end_id_with(kymo_intern(name), args, status)
  end subroutine

  recursive subroutine instant_text_with(name, args, status)
    character(*), intent(in) :: name
    type(kymo_arg), intent(in), contiguous :: args(:)
    integer, intent(out), optional :: status
    call instant_id_with(kymo_intern(name), args, status)
  end subroutine

  recursive integer(c_int64_t) function kymo_now() result(time_ns)
    time_ns = 0
    if (enabled) time_ns = c_now()
  end function

  ! Not C's kymo_complete, which would take a negative number for a huge one.
  recursive subroutine complete_id(name, start_ns, duration_ns, status)
    integer(kymo_name), intent(in) :: name
    integer(c_int64_t), intent(in) :: start_ns, duration_ns
    integer, intent(out), optional :: status
    call kymo_record(event_id(KYMO_PHASE_COMPLETE, name, time_ns=start_ns, duration_ns=duration_ns), status=status)
  end subroutine

  recursive subroutine complete_text(name, start_ns, duration_ns, status)
    character(*), intent(in) :: name
    integer(c_int64_t), intent(in) :: start_ns, duration_ns
    integer, intent(out), optional :: status
    call complete_id(kymo_intern(name), start_ns, duration_ns, status)
  end subroutine

  recursive subroutine kymo_pause()
    if (enabled) call c_pause()
  end subroutine

  recursive subroutine kymo_resume()
    if (enabled) call c_resume()
  end subroutine

  recursive subroutine kymo_flush(status)
    integer, intent(out), optional :: status
    call give(KYMO_OK, status)
    if (enabled) call give(c_flush(), status)
  end subroutine

#ifdef KYMO_DISABLE
  recursive subroutine no_event(name)
    integer(kymo_name), intent(in) :: name
    if (enabled) call c_instant(name)
  end subroutine

  recursive subroutine no_counter(name, value)
    integer(kymo_name), intent(in) :: name
    real(c_double), intent(in) :: value
    if (enabled) call c_counter(name, value)
  end subroutine
#endif

  ! Arguments: kymo_arg(key, value)

  recursive type(kymo_arg) function id_int32(key, value) result(arg)
    integer(kymo_name), intent(in) :: key
    integer(c_int32_t), intent(in) :: value
    arg = kymo_arg(key, KYMO_INTEGER, int(value, c_int64_t), 0, c_null_ptr, 0)
  end function

  recursive type(kymo_arg) function id_int64(key, value) result(arg)
    integer(kymo_name), intent(in) :: key
    integer(c_int64_t), intent(in) :: value
    arg = kymo_arg(key, KYMO_INTEGER, value, 0, c_null_ptr, 0)
  end function

  recursive type(kymo_arg) function id_real32(key, value) result(arg)
    integer(kymo_name), intent(in) :: key
    real(c_float), intent(in) :: value
    arg = kymo_arg(key, KYMO_REAL, 0, real(value, c_double), c_null_ptr, 0)
  end function

  recursive type(kymo_arg) function id_real64(key, value) result(arg)
    integer(kymo_name), intent(in) :: key
    real(c_double), intent(in) :: value
    arg = kymo_arg(key, KYMO_REAL, 0, value, c_null_ptr, 0)
  end function

  recursive type(kymo_arg) function id_logical(key, value) result(arg)
    integer(kymo_name), intent(in) :: key
    logical, intent(in) :: value
    arg = kymo_arg(key, KYMO_BOOLEAN, merge(1, 0, value), 0, c_null_ptr, 0)
  end function

  ! `value` may be a temporary that is gone before the event is recorded, so the argument points to an interned copy.
  recursive type(kymo_arg) function id_text(key, value) result(arg)
    integer(kymo_name), intent(in) :: key
    character(*), intent(in) :: value
    arg = kymo_arg(key, KYMO_TEXT, 0, 0, c_null_ptr, 0)
    if (enabled) arg%text = c_name_text(kymo_intern(value), arg%length)
  end function

  recursive type(kymo_arg) function text_int32(key, value) result(arg)
    character(*), intent(in) :: key
    integer(c_int32_t), intent(in) :: value
    arg = id_int32(kymo_intern(key), value)
  end function

  recursive type(kymo_arg) function text_int64(key, value) result(arg)
    character(*), intent(in) :: key
    integer(c_int64_t), intent(in) :: value
    arg = id_int64(kymo_intern(key), value)
  end function

  recursive type(kymo_arg) function text_real32(key, value) result(arg)
    character(*), intent(in) :: key
    real(c_float), intent(in) :: value
    arg = id_real32(kymo_intern(key), value)
  end function

  recursive type(kymo_arg) function text_real64(key, value) result(arg)
    character(*), intent(in) :: key
    real(c_double), intent(in) :: value
    arg = id_real64(kymo_intern(key), value)
  end function

  recursive type(kymo_arg) function text_logical(key, value) result(arg)
    character(*), intent(in) :: key
    logical, intent(in) :: value
    arg = id_logical(kymo_intern(key), value)
  end function

  recursive type(kymo_arg) function text_text(key, value) result(arg)
    character(*), intent(in) :: key, value
    arg = id_text(kymo_intern(key), value)
  end function

  ! For text that seldom repeats: it points to a variable with the `target` attribute, and keeps no copy.
  recursive type(kymo_arg) function kymo_text_at(key, variable) result(arg)
    character(*), intent(in) :: key
    character(*), pointer, intent(in) :: variable
    arg = kymo_arg(kymo_intern(key), KYMO_TEXT, 0, 0, c_null_ptr, len_trim(variable, c_size_t))
    if (arg%length == 0) arg = text_text(key, "")
    if (arg%length > 0) arg%text = c_loc(variable(1:1))
  end function

  ! The text of an argument that was read back.
  recursive function kymo_arg_text(arg) result(text)
    type(kymo_arg), intent(in) :: arg
    character(:), allocatable :: text
    call copy(arg%text, arg%length, text)
  end function

  ! Any event: kymo_event(phase, name, ...)

  recursive type(kymo_event) function event_id(phase, name, scope, id, time_ns, duration_ns, value, process, thread, &
                                               process_name, thread_name) result(event)
    integer(c_int32_t), intent(in) :: phase
    integer(kymo_name), intent(in) :: name
    integer(c_int32_t), intent(in), optional :: scope
    integer(c_int64_t), intent(in), optional :: id, time_ns, duration_ns, process, thread
    real(c_double), intent(in), optional :: value
    character(*), intent(in), optional :: process_name, thread_name
    event = kymo_event(0, name, phase, KYMO_SCOPE_THREAD, 0, 0, 0, 0, 0, 0, 0, c_null_ptr, 0)
    event%size = int(c_sizeof(event), c_int32_t)
    if (present(scope)) event%scope = scope
    if (present(id)) call set(event%id, id, event%flags, KYMO_HAS_ID)
    if (present(time_ns)) call set(event%time_ns, time_ns, event%flags, KYMO_HAS_TIME)
    if (present(duration_ns)) event%duration_ns = duration_ns
    if (present(value)) event%value = value
    if (present(process)) call set(event%process, process, event%flags, KYMO_HAS_PROCESS)
    if (present(thread)) call set(event%thread, thread, event%flags, KYMO_HAS_THREAD)
    if (present(process_name)) call set(event%process, int(kymo_intern(process_name), c_int64_t), event%flags, &
                                        KYMO_PROCESS_IS_NAME)
    if (present(thread_name)) call set(event%thread, int(kymo_intern(thread_name), c_int64_t), event%flags, &
                                       KYMO_THREAD_IS_NAME)
  end function

  recursive type(kymo_event) function event_text(phase, name, scope, id, time_ns, duration_ns, value, process, thread, &
                                                 process_name, thread_name) result(event)
    integer(c_int32_t), intent(in) :: phase
    character(*), intent(in) :: name
    integer(c_int32_t), intent(in), optional :: scope
    integer(c_int64_t), intent(in), optional :: id, time_ns, duration_ns, process, thread
    real(c_double), intent(in), optional :: value
    character(*), intent(in), optional :: process_name, thread_name
    event = event_id(phase, kymo_intern(name), scope, id, time_ns, duration_ns, value, process, thread, &
                     process_name, thread_name)
  end function

  recursive subroutine kymo_record(event, args, status)
    type(kymo_event), intent(in) :: event
    type(kymo_arg), intent(in), optional :: args(:)
    integer, intent(out), optional :: status
    if (present(args)) call record(event, args, size(args, kind=c_size_t), status)
    if (.not. present(args)) call record(event, [kymo_arg ::], 0_c_size_t, status)
  end subroutine

  ! Explicit profilers

  recursive type(kymo_profiler_options) function kymo_profiler_default_options() result(options)
    options = kymo_profiler_options(0, 0, 0, 0, 0, 0, 0, 0)
    if (enabled) call give(c_default_options(options))
  end function

  recursive subroutine kymo_profiler_open(profiler, path, options, status)
    integer(kymo_profiler), intent(out) :: profiler
    character(*), intent(in) :: path
    type(kymo_profiler_options), intent(in), optional :: options
    integer, intent(out), optional :: status
    type(kymo_profiler_options) :: chosen
    chosen = kymo_profiler_default_options()
    if (present(options)) chosen = options
    profiler = 0
    call give(KYMO_OK, status)
    if (enabled) call give(c_open(path, len_trim(path, c_size_t), chosen, profiler), status)
  end subroutine

  recursive subroutine kymo_profiler_record(profiler, event, args, status)
    integer(kymo_profiler), intent(in) :: profiler
    type(kymo_event), intent(in) :: event
    type(kymo_arg), intent(in), optional :: args(:)
    integer, intent(out), optional :: status
    if (present(args)) call record(event, args, size(args, kind=c_size_t), status, profiler)
    if (.not. present(args)) call record(event, [kymo_arg ::], 0_c_size_t, status, profiler)
  end subroutine

  recursive subroutine kymo_profiler_commit(profiler, status)
    integer(kymo_profiler), intent(in) :: profiler
    integer, intent(out), optional :: status
    call give(KYMO_OK, status)
    if (enabled) call give(c_commit(profiler), status)
  end subroutine

  ! Calls `each` for the committed events.
  recursive subroutine kymo_profiler_read(profiler, each, status)
    integer(kymo_profiler), intent(in) :: profiler
    procedure(kymo_visitor) :: each
    integer, intent(out), optional :: status
    type(reading), target :: context
    type(c_funptr) :: callback
    context%visit => each
    callback = c_funloc(pass_on)
    call give(KYMO_OK, status)
    if (enabled) call give(c_read(profiler, callback, c_loc(context)), status)
  end subroutine

  recursive subroutine kymo_profiler_close(profiler, status)
    integer(kymo_profiler), intent(in) :: profiler
    integer, intent(out), optional :: status
    call give(KYMO_OK, status)
    if (enabled) call give(c_close(profiler), status)
  end subroutine

  ! Private helpers

  recursive integer(c_int) function pass_on(address, event) bind(c, name="") result(outcome)
    type(c_ptr), value :: address
    type(kymo_event), intent(in) :: event
    type(reading), pointer :: context
    type(kymo_arg), pointer :: args(:)
    type(kymo_arg), target :: none(0)
    call c_f_pointer(address, context)
    args => none
    if (event%arg_count > 0) call c_f_pointer(event%args, args, [event%arg_count])
    call context%visit(event, args)
    outcome = KYMO_OK
  end function

  ! The explicit shape packs `args`. `optional, contiguous` would too, but gfortran 12 crashes on passing an absent one.
  recursive subroutine record(event, args, count, status, profiler)
    type(kymo_event), intent(in) :: event
    integer(c_size_t), intent(in) :: count
    type(kymo_arg), intent(in), target :: args(count)
    integer, intent(out), optional :: status
    integer(kymo_profiler), intent(in), optional :: profiler
    type(kymo_event) :: whole
    whole = event
    whole%arg_count = count
    if (count > 0) whole%args = c_loc(args)
    call give(KYMO_OK, status)
    if (enabled) then
      if (present(profiler)) call give(c_profiler_record(profiler, whole), status)
      if (.not. present(profiler)) call give(c_record(whole), status)
    end if
  end subroutine

  recursive subroutine set(field, content, flags, flag)
    integer(c_int64_t), intent(inout) :: field, flags
    integer(c_int64_t), intent(in) :: content, flag
    field = content
    flags = ior(flags, flag)
  end subroutine

  recursive subroutine give(outcome, status)
    integer(c_int), intent(in) :: outcome
    integer, intent(out), optional :: status
    if (present(status)) status = outcome
  end subroutine

  recursive subroutine copy(address, length, text)
    type(c_ptr), intent(in) :: address
    integer(c_size_t), intent(in) :: length
    character(:), allocatable, intent(out) :: text
    character(kind=c_char), pointer :: bytes(:)
    allocate (character(merge(length, 0_c_size_t, c_associated(address))) :: text)
    if (len(text) == 0) return
    call c_f_pointer(address, bytes, [length])
    text = transfer(bytes, text)
  end subroutine
end module

! Prints what explicit profilers give back.
module printing
  use kymo
  implicit none
contains
  subroutine print_event(event, args)
    type(kymo_event), intent(in) :: event
    type(kymo_arg), intent(in) :: args(:)
    integer :: i
    print "(*(a))", achar(event%phase), " ", kymo_name_text(event%name), &
      (" ", kymo_name_text(args(i)%key), "=", kymo_arg_text(args(i)), i=1, size(args))
  end subroutine
end module

program profilers
  use, intrinsic :: iso_fortran_env, only: int64
  use kymo
  use printing
  implicit none
  character(64) :: path = "events.msgpack"
  integer(kymo_profiler) :: first, second
  type(kymo_profiler_options) :: options
  integer :: status

  call kymo_profiler_open(first, path)
  call kymo_profiler_record(first, kymo_event(KYMO_PHASE_COMPLETE, "load", time_ns=1000_int64, duration_ns=500_int64, &
                                              process_name="node", thread=7_int64), [kymo_arg("file", "mesh.h5")])
  call kymo_profiler_commit(first)
  call kymo_profiler_record(first, kymo_event(KYMO_PHASE_INSTANT, "done", time_ns=2000_int64, process_name="node", &
                                              thread=7_int64))
  call kymo_profiler_close(first)

  options = kymo_profiler_default_options()
  options%commit_on_close = 0
  call kymo_profiler_open(second, path, options)
  call kymo_profiler_record(second, kymo_event(KYMO_PHASE_INSTANT, "uncommitted"))
  call kymo_profiler_read(second, print_event, status)
  print "(a, i0)", "read: ", status
  call kymo_profiler_record(second, kymo_event(KYMO_PHASE_COMPLETE, "bad", duration_ns=-1_int64), status=status)
  print "(a, i0)", "negative duration: ", status
  call kymo_profiler_close(second, status)
  print "(a, i0)", "close: ", status
  call kymo_profiler_close(second, status)
  print "(a, i0)", "close again: ", status
end program

! The forms of the Fortran calls that script.f90 does not use.
program forms
  use, intrinsic :: iso_fortran_env, only: int64, real32, real64
  use kymo
  implicit none
  character(16), target :: file = "mesh.h5", blank = ""
  type(kymo_arg) :: args(3)
  integer(kymo_name) :: name
  integer :: status

  name = kymo_intern(" indented ")
  call kymo_instant(name)
  call kymo_counter(name, 2.0_real64)
  call kymo_begin("types", [kymo_arg(name, 1), kymo_arg("single", 1.5_real32), kymo_arg("empty", "")])
  call kymo_end("types", [kymo_text_at("file", file), kymo_text_at("blank", blank)])
  args = [kymo_arg("a", 1), kymo_arg("b", 2), kymo_arg("c", 3)]
  call kymo_instant("strided", args(::2))
  call kymo_record(kymo_event(KYMO_PHASE_MARK, "strided"), args(3:1:-2))
  call kymo_record(kymo_event(KYMO_PHASE_COUNTER, "none", value=0.25_real64), args(:0))
  call kymo_complete("whole", kymo_now(), 0_int64)

  call kymo_complete(name, 0_int64, -1_int64, status)
  print "(i0, 1x, a)", status, kymo_last_error()
  print "(*(a))", "[", kymo_name_text(name), "] [", kymo_name_text(123456), "]"
end program

! The loop of kymo.c in Fortran: INTERNED, BY_STRING, WITH_ARGUMENTS or WITH_KEPT_ARGUMENTS.
module loop
  use, intrinsic :: iso_c_binding, only: c_double, c_int64_t
  use kymo
  implicit none
  integer(kymo_name) :: outer, inner, step, extent

contains

  subroutine loop_prepare() bind(c)
    outer = kymo_intern("outer")
    inner = kymo_intern("inner")
    step = kymo_intern("step")
    extent = kymo_intern("size")
  end subroutine

  subroutine loop_record(rounds) bind(c)
    integer(c_int64_t), value :: rounds
    integer(c_int64_t) :: round
#if defined(WITH_KEPT_ARGUMENTS)
    type(kymo_arg) :: args(2)
    args = [kymo_arg(step, 0), kymo_arg(extent, 0.0)]
#endif
    do round = 0, rounds - 1
#if defined(INTERNED)
      call kymo_begin(outer)
      call kymo_begin(inner)
      call kymo_end(inner)
      call kymo_end(outer)
#elif defined(BY_STRING)
      call kymo_begin("outer")
      call kymo_begin("inner")
      call kymo_end("inner")
      call kymo_end("outer")
#elif defined(WITH_ARGUMENTS)
#define ARGUMENTS [kymo_arg(step, round), kymo_arg(extent, real(round, c_double)/8)]
      call kymo_begin(outer, ARGUMENTS)
      call kymo_begin(inner, ARGUMENTS)
      call kymo_end(inner, ARGUMENTS)
      call kymo_end(outer, ARGUMENTS)
#elif defined(WITH_KEPT_ARGUMENTS)
      args(1)%integer = round
      args(2)%real = real(round, c_double)/8
      call kymo_begin(outer, args)
      call kymo_begin(inner, args)
      call kymo_end(inner, args)
      call kymo_end(outer, args)
#endif
    end do
  end subroutine
end module

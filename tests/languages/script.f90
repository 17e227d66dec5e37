! The events of script.c.
program script
  use, intrinsic :: iso_fortran_env, only: error_unit, int64, real64
  use kymo
  implicit none
  integer :: status

  call kymo_name_process("simulation  ", status)
  call check()
  call kymo_name_thread("driver", status)
  call check()
  call regions()
  call instants()
  call events_with_ids()
  call record(kymo_event(KYMO_PHASE_METADATA, "build"), [kymo_arg("debug", .false.)])
  call record(kymo_event(KYMO_PHASE_MARK, kymo_intern("ready")))
  call record(kymo_event(KYMO_PHASE_COMPLETE, "kernel", time_ns=1000_int64, duration_ns=250_int64, &
                         process=5000000_int64, thread=5000001_int64))
  call kymo_flush(status)
  call check()

contains

  subroutine check()
    if (status == KYMO_OK) return
    write (error_unit, "(a)") kymo_last_error()
    error stop
  end subroutine

  subroutine record(event, args)
    type(kymo_event), intent(in) :: event
    type(kymo_arg), intent(in), optional :: args(:)
    call kymo_record(event, args, status)
    call check()
  end subroutine

  subroutine regions()
    character(32) :: padded = "Δt 步", first = "Gauß–"
    integer(kymo_name) :: solve
    solve = kymo_intern("solve   ")
    call kymo_begin(solve, [kymo_arg("cells", -5000000000_int64), kymo_arg("tolerance", 0.125_real64), &
                            kymo_arg("restart", .true.), kymo_arg("method", trim(first)//"Seidel  ")])
    call kymo_begin(padded)
    call kymo_counter("residual", 0.5_real64)
    call kymo_end("Δt 步")
    call kymo_end(solve)
  end subroutine

  subroutine instants()
    call kymo_instant("converged")
    call record(kymo_event(KYMO_PHASE_INSTANT, "checkpoint", scope=KYMO_SCOPE_PROCESS))
    call record(kymo_event(KYMO_PHASE_INSTANT, "epoch", scope=KYMO_SCOPE_GLOBAL))
    call kymo_pause()
    call kymo_instant("unseen")
    call kymo_resume()
  end subroutine

  subroutine events_with_ids()
    call record(kymo_event(KYMO_PHASE_ASYNC_BEGIN, "request", id=1_int64))
    call record(kymo_event(KYMO_PHASE_ASYNC_INSTANT, "request", id=1_int64))
    call record(kymo_event(KYMO_PHASE_ASYNC_END, "request", id=1_int64))
    call record(kymo_event(KYMO_PHASE_FLOW_BEGIN, "halo", id=2_int64))
    call record(kymo_event(KYMO_PHASE_FLOW_STEP, "halo", id=2_int64))
    call record(kymo_event(KYMO_PHASE_FLOW_END, "halo", id=2_int64))
    call record(kymo_event(KYMO_PHASE_OBJECT_CREATED, "mesh", id=3_int64))
    call record(kymo_event(KYMO_PHASE_OBJECT_SNAPSHOT, "mesh", id=3_int64), [kymo_arg("level", 4)])
    call record(kymo_event(KYMO_PHASE_OBJECT_DESTROYED, "mesh", id=3_int64))
  end subroutine
end program

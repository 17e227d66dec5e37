! Loads a measurement and leaves out a region. It prints the status of a good call and of a bad one.
program chooses
  use kymo
  implicit none
  character(20) :: padded = "instrument"
  integer :: good, bad

  call kymo_measurement_load(padded, good)
  call kymo_measurement_set("exclude", "left*")
  call kymo_measurement_set("on_full", "panic", bad)
  call kymo_begin("kept")
  call kymo_begin("left out")
  call kymo_end("left out")
  call kymo_end("kept")
  print *, good, bad
end program

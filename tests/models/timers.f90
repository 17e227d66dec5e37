program main
  use kymo
  call kymo_begin("solve")
  call relax()
  call kymo_end("solve")
end program

subroutine relax()
  print '(A)', "relaxed"
end subroutine

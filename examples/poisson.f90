! Solves -u'' = 1 on (0, 1), with u = 0 at both ends, by conjugate gradients.
!
!     gfortran -O2 $(pkg-config --variable=fortran_source kymo) poisson.f90 -o poisson $(pkg-config --libs kymo)
!     KYMO_OUTPUT=trace ./poisson
!     kymo report trace
program poisson
  use, intrinsic :: iso_fortran_env, only: real64
  use kymo
  implicit none
  integer, parameter :: points = 1999
  real(real64), parameter :: tolerance = 1e-12_real64
  real(real64) :: u(points), residual(points), direction(0:points + 1), image(points), norm, previous, step
  integer(kymo_name) :: applying, updating
  integer :: iteration

  call kymo_begin("set up")
  u = 0
  residual = 1/real(points + 1, real64)**2
  direction = [0.0_real64, residual, 0.0_real64]
  norm = norm2(residual)
  call kymo_end("set up")

  ! In a hot loop, ids save looking the names up.
  applying = kymo_intern("apply operator")
  updating = kymo_intern("update")

  call kymo_begin("solve", [kymo_arg("points", points), kymo_arg("tolerance", tolerance)])
  do iteration = 1, points
    call kymo_begin(applying)
    image = 2*direction(1:points) - direction(0:points - 1) - direction(2:points + 1)
    call kymo_end(applying)

    call kymo_begin(updating)
    step = norm**2/dot_product(direction(1:points), image)
    u = u + step*direction(1:points)
    residual = residual - step*image
    previous = norm
    norm = norm2(residual)
    direction(1:points) = residual + (norm/previous)**2*direction(1:points)
    call kymo_end(updating)

    call kymo_counter("residual", norm)
    if (norm < tolerance) exit
  end do
  call kymo_end("solve")

  print "(a, f8.6)", "u(1/2) = ", u((points + 1)/2)
end program

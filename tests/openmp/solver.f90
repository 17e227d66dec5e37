module solver
  use omp_lib
  implicit none
contains
  subroutine step(total, lock)
    integer, intent(inout) :: total
    integer(omp_lock_kind), intent(inout) :: lock
    integer :: i
    !$omp parallel do schedule(dynamic) num_threads(3)
    do i = 1, 10
      call omp_set_lock(lock)
      total = total + i
      call omp_unset_lock(lock)
    end do
  end subroutine
end module

program main
  use solver
  implicit none
  integer :: total = 0, round
  integer(omp_lock_kind) :: lock
  call omp_init_lock(lock)
  do round = 1, 2
    call step(total, lock)
  end do
  print '(i0)', total
end program

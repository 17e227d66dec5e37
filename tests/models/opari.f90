program sums
  use omp_lib
  implicit none
  integer :: total, item
  integer(omp_lock_kind) :: lock
  total = 0
  call omp_init_lock(lock)
  !$omp parallel
  !$omp do reduction(+:total)
  do item = 1, 10
    total = total + item
  end do
  !$omp end parallel
  if (omp_test_lock(lock)) call omp_unset_lock(lock)
  print '(I0)', total
end program

! Rank 1 has too little room for messages 1 to 3. Open MPI's Fortran routines set no status when they fail.
program truncated
  use mpi
  implicit none
  integer :: rank, tag, error, requests(1), statuses(MPI_STATUS_SIZE, 1), numbers(5) = 0

  call MPI_Init(error)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, error)
  call MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN, error)
  do tag = 1, 3
    if (rank == 0) then
      call MPI_Send(numbers, 5, MPI_INTEGER, 1, tag, MPI_COMM_WORLD, error)
      call MPI_Send(numbers, 2, MPI_INTEGER, 1, tag, MPI_COMM_WORLD, error)
      cycle
    end if
    statuses = 123456
    call MPI_Irecv(numbers, 1, MPI_INTEGER, 0, tag, MPI_COMM_WORLD, requests(1), error)
    if (tag == 1) call MPI_Wait(requests(1), MPI_STATUS_IGNORE, error)
    if (tag == 2) call MPI_Waitall(1, requests, MPI_STATUSES_IGNORE, error)
    if (tag == 3) call MPI_Waitall(1, requests, statuses, error)
    if (error == MPI_SUCCESS) error stop "no error"
    call MPI_Recv(numbers, 5, MPI_INTEGER, 0, tag, MPI_COMM_WORLD, MPI_STATUS_IGNORE, error)
  end do
  call MPI_Finalize(error)
end program

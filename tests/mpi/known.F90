! The calls of known.c, through the binding that -DHEADER, -DMODULE or -DF08 chooses.
#ifdef F08
#define HANDLE(kind) type(kind)
#define LAST
#else
#define HANDLE(kind) integer
#define LAST , error
#endif

integer(c_int) function known() bind(c, name=ENTRY)
    use iso_c_binding
#if defined(F08)
    use mpi_f08
#elif defined(MODULE)
    use mpi
#endif
    implicit none
#ifdef HEADER
    include "mpif.h"
#endif
#ifdef F08
    type(MPI_Status) :: status
#else
    integer :: status(MPI_STATUS_SIZE)
#endif
    integer :: error, rank, ranks, peer, tag, poll, index, done, indices(2), data(16), back(16), exposed(16)
    integer(MPI_ADDRESS_KIND), parameter :: word = 1
    logical :: flag
    HANDLE(MPI_Comm) :: comm
    HANDLE(MPI_Datatype) :: triple, types(2), own_types(2)
    HANDLE(MPI_Request) :: requests(2)
    HANDLE(MPI_Message) :: message
    HANDLE(MPI_Win) :: window
    HANDLE(MPI_File) :: file

    data = 0
    requests = MPI_REQUEST_NULL
    call MPI_Init(error)
    call MPI_Comm_rank(MPI_COMM_WORLD, rank LAST)
    call MPI_Comm_size(MPI_COMM_WORLD, ranks LAST)
    call MPI_Comm_split(MPI_COMM_WORLD, 0, -rank, comm LAST)
    call MPI_Comm_set_name(comm, "reversed" LAST)
    peer = rank
    call MPI_Type_contiguous(3, MPI_INTEGER, triple LAST)
    call MPI_Type_commit(triple LAST)

    do poll = 1, 1000
        call MPI_Iprobe(peer, 99, comm, flag, MPI_STATUS_IGNORE LAST)
    end do
    if (rank == 0) then
        do tag = 1, 5
            call MPI_Send(data, tag, triple, peer, tag, comm LAST)
        end do
    else
        call MPI_Recv(back, 16, MPI_INTEGER, MPI_ANY_SOURCE, MPI_ANY_TAG, comm, MPI_STATUS_IGNORE LAST)
        call MPI_Irecv(back, 16, MPI_INTEGER, peer, MPI_ANY_TAG, comm, requests(2) LAST)
        call MPI_Waitany(2, requests, index, status LAST)
#ifdef F08
        if (status%MPI_TAG /= 2) error stop "wrong tag"
#else
        if (status(MPI_TAG) /= 2) error stop "wrong tag"
#endif
        call MPI_Irecv(back, 16, MPI_INTEGER, peer, 3, comm, requests(1) LAST)
        call MPI_Waitsome(2, requests, done, indices, MPI_STATUSES_IGNORE LAST)
        call MPI_Mprobe(peer, 4, comm, message, MPI_STATUS_IGNORE LAST)
        call MPI_Mrecv(back, 16, MPI_INTEGER, message, MPI_STATUS_IGNORE LAST)
        call MPI_Recv_init(back, 16, MPI_INTEGER, peer, 5, comm, requests(1) LAST)
        call MPI_Start(requests(1) LAST)
        call MPI_Wait(requests(1), MPI_STATUS_IGNORE LAST)
        call MPI_Request_free(requests(1) LAST)
    end if
    call MPI_Irecv(back, 16, MPI_INTEGER, peer, 6, comm, requests(1) LAST)
    call MPI_Isend(data, 6, MPI_INTEGER, peer, 6, comm, requests(2) LAST)
    call MPI_Waitall(2, requests, MPI_STATUSES_IGNORE LAST)
    ! For an array with gaps, MPICH's mpi_f08 makes and frees a datatype of its own.
    call MPI_Sendrecv(data(::2), 7, MPI_INTEGER, peer, 7, back, 16, MPI_INTEGER, peer, 7, comm, MPI_STATUS_IGNORE LAST)
    call MPI_Send(data, 1, MPI_INTEGER, MPI_PROC_NULL, 0, comm LAST)

    call MPI_Bcast(data, 2, triple, 0, comm LAST)
    call MPI_Allgather(MPI_IN_PLACE, 0, MPI_DATATYPE_NULL, back, 2, MPI_INTEGER, comm LAST)
    types = [MPI_INTEGER, triple]
    own_types = types(2 - rank)
    call MPI_Alltoallw(data, [1, 1], [0, 16], types, back, [1, 1], [0, 16], own_types, comm LAST)

    call MPI_Win_create(exposed, 64*word, 4, MPI_INFO_NULL, comm, window LAST)
    call MPI_Win_fence(0, window LAST)
    call MPI_Put(data, 1, triple, peer, 0*word, 3, MPI_INTEGER, window LAST)
    call MPI_Get(back, 2, MPI_INTEGER, peer, 4*word, 2, MPI_INTEGER, window LAST)
    call MPI_Fetch_and_op(data, index, MPI_INTEGER, peer, 8*word, MPI_NO_OP, window LAST)
    call MPI_Win_fence(0, window LAST)
    call MPI_Win_free(window LAST)

    call MPI_File_open(MPI_COMM_SELF, trim(merge("one ", "zero", rank == 1)), MPI_MODE_CREATE + MPI_MODE_RDWR, &
                       MPI_INFO_NULL, file LAST)
    call MPI_File_write(file, data, 3, triple, MPI_STATUS_IGNORE LAST)
    call MPI_File_read_at(file, 16_MPI_OFFSET_KIND, back, 16, MPI_INTEGER, MPI_STATUS_IGNORE LAST)
    call MPI_File_close(file LAST)
    call MPI_Comm_free(comm LAST)
    call MPI_Finalize(error)
    known = error
end function

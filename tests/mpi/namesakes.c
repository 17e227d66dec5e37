// A library, and its user, with symbols that only share their names with Fortran's MPI routines.
#include "common.h"

// The program has its own copies of these.
extern int mpi_initialized, mpi_comm_size;
void mpi_init(void);
double mpi_reduce_(double, long, double);

#ifdef LIBRARY
int mpi_initialized, mpi_comm_size = -1, mpi_comm_rank = -2, mpi_cart_coords[2] = {3, 4};
int *const volatile column = &mpi_cart_coords[1];

void mpi_init(void) {
    CHECK(mpi_comm_rank == -2 && *column == 4);
    start();
    mpi_comm_size = ranks;
    mpi_comm_rank = *column = rank;
    mpi_initialized = 1;
}

double mpi_reduce_(double value, long factor, double offset) {
    MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_DOUBLE, MPI_SUM, WORLD);
    return value * factor + offset;
}
#else
int main(void) {
    CHECK(!mpi_initialized && mpi_comm_size == -1);
    mpi_init();
    CHECK(mpi_initialized && mpi_comm_size == 1 && mpi_reduce_(1.5, 3, 0.25) == 4.75);
    return MPI_Finalize();
}
#endif

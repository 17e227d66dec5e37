// Calls Fortran's routines under each name that a compiler may give them.
#include "common.h"

typedef void Reduction(const int *, int *, MPI_Fint *, MPI_Fint *, MPI_Fint *, MPI_Fint *, MPI_Fint *);
Reduction mpi_allreduce, mpi_allreduce_, mpi_allreduce__, MPI_ALLREDUCE;

int main(void) {
    start();
    Reduction *spellings[] = {mpi_allreduce, mpi_allreduce_, mpi_allreduce__, MPI_ALLREDUCE};
    MPI_Fint type = MPI_Type_c2f(MPI_INT), sum = MPI_Op_c2f(MPI_SUM), world = MPI_Comm_c2f(WORLD);
    for (MPI_Fint count = 1; count <= 4; count++) {
        int result[4], error = -1;
        spellings[count - 1]((int[]){1, 2, 3, 4}, result, &count, &type, &sum, &world, &error);
        CHECK(error == MPI_SUCCESS && result[count - 1] == count);
    }
    return MPI_Finalize();
}

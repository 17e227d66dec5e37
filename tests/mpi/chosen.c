// Messages with one envelope from several places and functions, and a stretch that MPI_Pcontrol leaves out.
#include "common.h"

int main(void) {
    start();
    for (int round = 1; round <= 3; round++) {
        MPI_Pcontrol(round == 2 ? 0 : 1);
        if (rank == 0) {
            MPI_Send(out, 10 * round, MPI_BYTE, 1, 0, WORLD);
            MPI_Ssend(out, 10 * round + 1, MPI_BYTE, 1, 0, WORLD);
            MPI_Send(out, 10 * round + 2, MPI_BYTE, 1, 0, WORLD);
        }
        for (int message = 0; message < 3 * rank; message++) {
            receive_from(0, 0);
        }
    }
    MPI_Pcontrol(-1, "another tool's region");
    return MPI_Finalize();
}

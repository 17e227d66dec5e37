// Asks what may be asked before MPI_Init. Only with an argument does it go on to start MPI.
#include "common.h"

int main(int count, __attribute__((unused)) char **words) {
    int flag, version, subversion;
    for (int round = 0; round < 3; round++) {
        CHECK(MPI_Initialized(&flag) == MPI_SUCCESS && !flag);
    }
    CHECK(MPI_Get_version(&version, &subversion) == MPI_SUCCESS && version >= 3);
    if (count > 1) {
        MPI_Init(NULL, NULL);
        CHECK(MPI_Initialized(&flag) == MPI_SUCCESS && flag);
        MPI_Finalize();
    }
    return MPI_Finalized(&flag);
}

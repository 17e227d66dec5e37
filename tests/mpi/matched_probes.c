// A matched probe claims its message at once, whenever that is received. A plain probe claims none.
#include "common.h"

int main(void) {
    start();
    if (rank == 0) {
        for (int bytes = 10; bytes <= 30; bytes += 10) {
            send_bytes(bytes, 1, 7);
        }
    } else {
        MPI_Message first, second;
        MPI_Request request;
        int found;
        MPI_Improbe(0, 8, WORLD, &found, &first, MPI_STATUS_IGNORE);
        CHECK(!found);
        MPI_Probe(0, 7, WORLD, MPI_STATUS_IGNORE);
        MPI_Iprobe(0, 7, WORLD, &found, MPI_STATUS_IGNORE);
        CHECK(found);

        MPI_Mprobe(MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, &first, MPI_STATUS_IGNORE);
        do {
            MPI_Improbe(0, 7, WORLD, &found, &second, MPI_STATUS_IGNORE);
        } while (!found);
        receive_from(0, 7);
        MPI_Imrecv(in[0], 100, MPI_BYTE, &second, &request);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        MPI_Mrecv(in[0], 100, MPI_BYTE, &first, MPI_STATUS_IGNORE);
    }
    return MPI_Finalize();
}

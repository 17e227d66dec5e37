// Blocking calls back to back, which the flusher packs a call at a time. Tags and sizes take one byte or two.
#include "common.h"

int main(void) {
    start();
    for (int round = 0; round < 2000; round++) {
        send_bytes(round % 200, 0, round % 70);
        receive_from(0, round % 70);
    }
    return MPI_Finalize();
}

// Each kind of wait and test finishes a batch of receives. A batch has one tag, and its i-th message has i bytes.
#include "common.h"

// More than the probe keeps on its stack.
enum { BATCH = 200 };
enum { WAIT, TEST, WAITALL, TESTALL, WAITANY, TESTANY, WAITSOME, TESTSOME, KINDS };

// Returns how many more have finished. Single requests finish in the reverse of their posting.
static int finish_some(int kind, MPI_Request *requests, int left) {
    int done = 1, index = 0, indices[BATCH];
    switch (kind) {
    case WAIT:
        MPI_Wait(&requests[left - 1], MPI_STATUS_IGNORE);
        return 1;
    case TEST:
        MPI_Test(&requests[left - 1], &done, MPI_STATUS_IGNORE);
        return done;
    case WAITALL:
        MPI_Waitall(BATCH, requests, MPI_STATUSES_IGNORE);
        return BATCH;
    case TESTALL:
        MPI_Testall(BATCH, requests, &done, MPI_STATUSES_IGNORE);
        return done ? BATCH : 0;
    case WAITANY:
        MPI_Waitany(BATCH, requests, &index, MPI_STATUS_IGNORE);
        return 1;
    case TESTANY:
        MPI_Testany(BATCH, requests, &index, &done, MPI_STATUS_IGNORE);
        return done;
    case WAITSOME:
        MPI_Waitsome(BATCH, requests, &done, indices, MPI_STATUSES_IGNORE);
        return done;
    default:
        MPI_Testsome(BATCH, requests, &done, indices, MPI_STATUSES_IGNORE);
        return done;
    }
}

// The one rank sends to itself, so that the first test of each kind surely comes too early.
int main(void) {
    start_with(LEVEL);
    for (int kind = 0; kind < KINDS; kind++) {
        MPI_Request requests[BATCH];
        for (int i = 0; i < BATCH; i++) {
            requests[i] = post_receive(i, 0, kind);
        }
        CHECK(kind % 2 == 0 || finish_some(kind, requests, BATCH) == 0);
        int left = BATCH;
        for (int i = 0; i < BATCH; i++) {
            send_bytes(i, 0, kind);
            if (kind >= WAITANY && i % 3 == 2) {
                left -= finish_some(kind, requests, left);
            }
        }
        while (left > 0) {
            left -= finish_some(kind, requests, left);
        }
        // With only null requests.
        finish_some(kind, requests, BATCH);
    }
    return MPI_Finalize();
}

// The one-sided and file calls that known.c leaves out, on one rank.
#include "common.h"

int main(void) {
    int *exposed, data[8] = {0}, back[8];
    MPI_Win window;
    MPI_File file;
    MPI_Request requests[3];
    start();
    MPI_Win_allocate(256, sizeof(int), MPI_INFO_NULL, WORLD, &exposed, &window);
    MPI_Win_lock_all(0, window);
    MPI_Put(data, 1, MPI_INT, MPI_PROC_NULL, 0, 1, MPI_INT, window);
    MPI_Accumulate(data, 1, MPI_INT, 0, 0, 1, MPI_INT, MPI_SUM, window);
    MPI_Get_accumulate(NULL, 0, MPI_INT, back, 2, MPI_INT, 0, 0, 2, MPI_INT, MPI_NO_OP, window);
    MPI_Compare_and_swap(data, data + 1, back + 2, MPI_INT, 0, 8, window);
    MPI_Rput(data, 3, MPI_INT, 0, 16, 3, MPI_INT, window, &requests[0]);
    MPI_Rget(in[0], 4, MPI_INT, 0, 24, 4, MPI_INT, window, &requests[1]);
    MPI_Rget_accumulate(data, 5, MPI_INT, in[1], 5, MPI_INT, 0, 32, 5, MPI_INT, MPI_SUM, window, &requests[2]);
    MPI_Waitall(3, requests, MPI_STATUSES_IGNORE);
    MPI_Win_unlock_all(window);
    MPI_Win_free(&window);

    MPI_File_open(WORLD, "file", MPI_MODE_CREATE | MPI_MODE_RDWR, MPI_INFO_NULL, &file);
    MPI_File_write_at_all(file, 0, data, 8, MPI_INT, MPI_STATUS_IGNORE);
    MPI_File_iwrite_at(file, 32, data, 7, MPI_INT, &requests[0]);
    MPI_Wait(&requests[0], MPI_STATUS_IGNORE);
    MPI_File_read_all(file, back, 6, MPI_INT, MPI_STATUS_IGNORE);
    MPI_File_iread(file, back, 2, MPI_INT, &requests[0]);
    MPI_Wait(&requests[0], MPI_STATUS_IGNORE);
    MPI_File_read_at_all_begin(file, 0, back, 3, MPI_INT);
    MPI_File_read_at_all_end(file, back, MPI_STATUS_IGNORE);
    MPI_File_close(&file);
    return MPI_Finalize();
}

// Polls that find nothing, and bytes that go to a file.
#include "../mpi/common.h"

int main(void) {
    start();
    for (int poll = 0, found; poll < 100; poll++) {
        MPI_Iprobe(0, 0, WORLD, &found, MPI_STATUS_IGNORE);
    }
    MPI_File file;
    MPI_File_open(WORLD, "file", MPI_MODE_CREATE | MPI_MODE_WRONLY, MPI_INFO_NULL, &file);
    MPI_File_write(file, out, 77, MPI_BYTE, MPI_STATUS_IGNORE);
    MPI_File_close(&file);
    return MPI_Finalize();
}

// One-sided calls, MPI-IO and polls, with calls that Extrae has numbers for and some that it has none for.
#include <mpi.h>
#include <stddef.h>

int main(void) {
  MPI_Init(NULL, NULL);
  int rank, found, window_data[4] = {0}, data[4] = {0};
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);

  MPI_Win window;
  MPI_Win_create(window_data, sizeof window_data, sizeof(int), MPI_INFO_NULL, MPI_COMM_WORLD, &window);
  MPI_Win_lock_all(0, window);
  MPI_Put(data, 2, MPI_INT, 1 - rank, 0, 2, MPI_INT, window);
  MPI_Accumulate(data, 1, MPI_INT, 1 - rank, 2, 1, MPI_INT, MPI_SUM, window);
  MPI_Accumulate(data, 1, MPI_INT, 1 - rank, 3, 1, MPI_INT, MPI_SUM, window);
  MPI_Win_unlock_all(window);
  MPI_Win_free(&window);

  MPI_File file;
  MPI_File_open(MPI_COMM_WORLD, "data", MPI_MODE_CREATE | MPI_MODE_RDWR, MPI_INFO_NULL, &file);
  MPI_File_write_at(file, rank * sizeof data, data, 4, MPI_INT, MPI_STATUS_IGNORE);
  MPI_File_sync(file);
  MPI_File_close(&file);

  for (int poll = 0; poll < 50; poll++) MPI_Iprobe(MPI_ANY_SOURCE, 7, MPI_COMM_WORLD, &found, MPI_STATUS_IGNORE);
  MPI_Finalize();
}

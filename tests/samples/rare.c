/* What ordinary runs lack: an inter-communicator, one-sided calls, folded polls, messages in a pause, a refused event. */

#include <kymo.h>
#include <mpi.h>

int main(int count, char **arguments) {
  int rank, data[4] = {0}, flag;
  MPI_Init(&count, &arguments);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm across;
  MPI_Intercomm_create(MPI_COMM_SELF, 0, MPI_COMM_WORLD, 1 - rank, 5, &across);
  for (int poll = 0; poll < 50; poll++) MPI_Iprobe(0, 9, across, &flag, MPI_STATUS_IGNORE);
  MPI_Sendrecv_replace(data, 2, MPI_INT, 0, 1, 0, 1, across, MPI_STATUS_IGNORE);
  kymo_pause();
  MPI_Sendrecv_replace(data, 1, MPI_INT, 0, 2, 0, 2, across, MPI_STATUS_IGNORE);
  kymo_resume();

  MPI_Win window;
  MPI_Win_create(data, sizeof data, sizeof *data, MPI_INFO_NULL, MPI_COMM_WORLD, &window);
  MPI_Win_fence(0, window);
  if (rank == 0) MPI_Put(data, 3, MPI_INT, 1, 0, 3, MPI_INT, window);
  MPI_Win_fence(0, window);
  MPI_Win_free(&window);

  kymo_complete(kymo_intern("refused"), -1, 1);
  kymo_instant(kymo_intern(NULL));
  return MPI_Finalize();
}

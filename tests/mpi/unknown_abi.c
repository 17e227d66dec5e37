// With LIBRARY, a serial stand-in for MPI such as many codes ship. Without, a program that uses it.
#include <errno.h>

int MPI_Init(int *argc, char ***argv);
int MPI_Recv(void *buffer, int count, int datatype, int source, int tag, int comm, int *status);

#ifdef LIBRARY
int MPI_Init(int *argc, char ***argv) {
    return argc || argv || errno != EDOM;
}

int MPI_Recv(void *buffer, int count, int datatype, int source, int tag, int comm, int *status) {
    errno = ERANGE;
    return buffer || status ? -1 : count + datatype + source + tag + comm;
}
#else
int main(void) {
    errno = EDOM;
    return MPI_Init(0, 0) != 0 || MPI_Recv(0, 1, 20, 300, 4000, 50000, 0) != 54321 || errno != ERANGE;
}
#endif

// With STUBS, a serial stand-in for MPI, whose handles no real one would accept. With USER, a plug-in that calls it.
enum { WORLD = 77, BYTE = 88 };

int MPI_Init(int *argc, char ***argv);
int MPI_Bcast(void *buffer, int count, int datatype, int root, int comm);
int MPI_Finalize(void);

#ifdef STUBS
int MPI_Init(int *argc, char ***argv) {
    return argc || argv;
}

int MPI_Bcast(void *buffer, int count, int datatype, int root, int comm) {
    *(int *)buffer = count + datatype + root + comm;
    return 0;
}

int MPI_Finalize(void) {
    return 0;
}
#endif

#ifdef USER
int run(void) {
    static int sum;
    if (MPI_Init(0, 0) || MPI_Bcast(&sum, 1, BYTE, 0, WORLD) || sum != 1 + BYTE + WORLD) {
        return 1;
    }
    // A tail call, whose return address is not in the plug-in.
    return MPI_Finalize();
}
#endif

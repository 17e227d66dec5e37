// Uses MPI if it is there, which a weak reference tells.
#include <stdio.h>

int MPI_Init(int *argc, char ***argv) __attribute__((weak));
int MPI_Finalize(void) __attribute__((weak));

int main(void) {
    puts(MPI_Init ? "parallel" : "serial");
    return MPI_Init && (MPI_Init(NULL, NULL) || MPI_Finalize());
}

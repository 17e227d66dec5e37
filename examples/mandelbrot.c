// Estimates the area of the Mandelbrot set, a row of points at a time. docs/tutorial.md finds out why it scales badly.

#include <kymo.h>
#include <mpi.h>
#include <stdio.h>

enum { ROWS = 400, COLUMNS = 1000, ITERATIONS = 2500 };
static const double SPACING = 0.003;

static int is_inside(double re, double im) {
    double x = 0, y = 0;
    for (int iteration = 0; iteration < ITERATIONS; iteration++) {
        double next_x = x * x - y * y + re;
        y = 2 * x * y + im;
        x = next_x;
        if (x * x + y * y > 4) return 0;
    }
    return 1;
}

int main(int argc, char **argv) {
    int rank, ranks, inside = 0;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);

    kymo_name iterating = kymo_intern("iterate");
    for (int row = 0; row < ROWS; row++) {
        int owner = row * ranks / ROWS;
        if (owner != rank) continue;
        kymo_begin(iterating);
        for (int column = 0; column < COLUMNS; column++) {
            inside += is_inside(-2 + column * SPACING, (row + 0.5) * SPACING);
        }
        kymo_end(iterating);
    }

    MPI_Allreduce(MPI_IN_PLACE, &inside, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    // The lower half is the mirror image.
    if (rank == 0) printf("the area is %.2f\n", 2 * inside * SPACING * SPACING);
    return MPI_Finalize();
}

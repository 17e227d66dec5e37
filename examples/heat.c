// Heat flows through a square plate whose top edge is held hot: Jacobi iteration, with a band of rows for each rank.
//
//     mpicc -O2 heat.c -o heat -lkymo
//     mpirun -np 2 kymo run -o trace -- ./heat [STEPS]
//     kymo report trace

#include <kymo.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

enum { SIZE = 1024, DEFAULT_STEPS = 800, STEPS_PER_CHECK = 10 };

// With a cold column on either side.
typedef double row[SIZE + 2];

// Rows 1 to `rows` are this rank's. Those around them are its neighbours' outermost, or the plate's edge.
struct band {
    int rows, above, below;
    row *now, *next;
};

static struct band make_band(int rank, int ranks) {
    // Ranks beyond the number of rows get none.
    int last = (ranks < SIZE ? ranks : SIZE) - 1;
    struct band band = {
        .rows = SIZE / ranks + (rank < SIZE % ranks),
        .above = rank > 0 && rank <= last ? rank - 1 : MPI_PROC_NULL,
        .below = rank < last ? rank + 1 : MPI_PROC_NULL,
    };
    band.now = calloc(band.rows + 2, sizeof(row));
    band.next = calloc(band.rows + 2, sizeof(row));
    if (!band.now || !band.next) {
        perror("heat");
        exit(1);
    }
    // The plate starts lukewarm, which keeps slow subnormal numbers out of the sums.
    for (int y = 0; y < band.rows + 2; y++) {
        for (int x = 1; x <= SIZE; x++) {
            band.now[y][x] = band.next[y][x] = rank == 0 && y == 0 ? 100 : 20;
        }
    }
    return band;
}

static void exchange_halos(struct band *band) {
    MPI_Request requests[4];
    MPI_Status statuses[4];
    MPI_Irecv(band->now[0] + 1, SIZE, MPI_DOUBLE, band->above, 0, MPI_COMM_WORLD, &requests[0]);
    MPI_Irecv(band->now[band->rows + 1] + 1, SIZE, MPI_DOUBLE, band->below, 0, MPI_COMM_WORLD, &requests[1]);
    MPI_Isend(band->now[1] + 1, SIZE, MPI_DOUBLE, band->above, 0, MPI_COMM_WORLD, &requests[2]);
    MPI_Isend(band->now[band->rows] + 1, SIZE, MPI_DOUBLE, band->below, 0, MPI_COMM_WORLD, &requests[3]);
    MPI_Waitall(4, requests, statuses);
}

static void relax(struct band *band) {
    row *now = band->now, *next = band->next;
    for (int y = 1; y <= band->rows; y++) {
        for (int x = 1; x <= SIZE; x++) {
            next[y][x] = (now[y - 1][x] + now[y + 1][x] + now[y][x - 1] + now[y][x + 1]) / 4;
        }
    }
    band->now = next;
    band->next = now;
}

// The most that any point of the plate warmed in the last step.
static double largest_change(const struct band *band) {
    double largest = 0;
    for (int y = 1; y <= band->rows; y++) {
        for (int x = 1; x <= SIZE; x++) {
            double change = band->now[y][x] - band->next[y][x];
            largest = change > largest ? change : largest;
        }
    }
    MPI_Allreduce(MPI_IN_PLACE, &largest, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
    return largest;
}

int main(int argc, char **argv) {
    int rank, ranks;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    int steps = argc > 1 ? atoi(argv[1]) : DEFAULT_STEPS;
    struct band band = make_band(rank, ranks);
    double change = 0;

    kymo_name solving = kymo_intern("solve");
    kymo_name exchanging = kymo_intern("exchange halos");
    kymo_name relaxing = kymo_intern("relax");
    kymo_name checking = kymo_intern("check");
    kymo_name residual = kymo_intern("residual");

    kymo_begin(solving);
    for (int step = 1; step <= steps; step++) {
        kymo_begin(exchanging);
        exchange_halos(&band);
        kymo_end(exchanging);

        kymo_begin(relaxing);
        relax(&band);
        kymo_end(relaxing);

        if (step % STEPS_PER_CHECK == 0 || step == steps) {
            kymo_begin(checking);
            change = largest_change(&band);
            kymo_counter(residual, change);
            kymo_end(checking);
        }
    }
    kymo_end(solving);

    if (rank == 0) {
        printf("residual after %d steps: %.6f\n", steps, change);
    }
    free(band.now);
    free(band.next);
    MPI_Finalize();
    return 0;
}

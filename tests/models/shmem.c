// Known transfers from each processing element to the next.
#include <shmem.h>
#include <stdio.h>

static long numbers[64], counter, total, flag, lock, work[SHMEM_REDUCE_MIN_WRKDATA_SIZE], sync[4][SHMEM_SYNC_SIZE];
static double level;
static float ratio;

int main(void) {
    for (int set = 0; set < 4; set++)
        for (int word = 0; word < SHMEM_SYNC_SIZE; word++) sync[set][word] = SHMEM_SYNC_VALUE;
    shmem_init();
    int own = shmem_my_pe(), size = shmem_n_pes(), next = (own + 1) % size;
    long local[64] = {own + 1, 2, 3}, *heap = shmem_malloc(64 * sizeof(long));

    for (int round = 0; round < 5; round++) shmem_long_put(numbers, local, 10, next);
    shmem_putmem_nbi(heap, local, 100, next);
    shmem_iput32(heap + 32, local, 2, 1, 3, next);
    shmem_double_p(&level, 2.5 + own, next);
    shmem_ctx_float_p(SHMEM_CTX_DEFAULT, &ratio, 0.25f, next);
    shmem_quiet();
    shmem_barrier_all();
    shmem_long_get(local + 8, numbers, 4, next);
    double got = shmem_double_g(&level, next);
    shmem_long_atomic_inc(&counter, next);
    shmem_long_atomic_fetch_add(&counter, 10, next);
    long before = shmem_long_atomic_compare_swap(&counter, 11, 7, next);
    shmem_barrier_all();
    double swapped = shmem_double_atomic_swap(&level, 0.5, next);

    shmem_set_lock(&lock);
    shmem_clear_lock(&lock);
    for (int poll = 0; poll < 1000; poll++) shmem_long_test(&flag, SHMEM_CMP_EQ, 1);
    shmem_long_sum_to_all(&total, numbers, 1, 0, 0, size, work, sync[0]);
    shmem_broadcast64(heap, numbers, 6, 1, 0, 0, size, sync[1]);
    shmem_fcollect32(heap + 16, numbers, 2, 0, 0, size, sync[2]);
    shmem_alltoall64(heap + 48, numbers, 2, 0, 0, size, sync[3]);
    if (own == 0) printf("%ld %g %ld %g %ld %ld\n", local[8], got, before, swapped, total, heap[0]);
    shmem_free(heap);
    shmem_finalize();
}

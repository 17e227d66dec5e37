#define _GNU_SOURCE
#include <assert.h>
#include <fcntl.h>
#include <kymo.h>
#include <sys/mman.h>
#include <unistd.h>

#include "burn.h"

#define REGION(name, work) kymo_begin(kymo_intern(name)); work; kymo_end(kymo_intern(name))

static void touch(size_t pages) {
    char *memory = mmap(NULL, pages * 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    madvise(memory, pages * 4096, MADV_NOHUGEPAGE);
    for (size_t page = 0; page < pages; page++) ((volatile char *)memory)[page * 4096] = 1;
}

int main(int argc, char **argv) {
    REGION("outer", touch(500); REGION("inner", touch(2000)));
    REGION("busy", BURN(0.05));
    REGION("asleep", for (int round = 0; round < 20; round++) usleep(2000));
    if (argc > 1) {
        /* The counters' numbers become those of a file, which must not be read. */
        int file = open(argv[1], O_RDONLY);
        for (int number = 40; number < 70; number++) dup2(file, number);
        REGION("late", );
        assert(lseek(file, 0, SEEK_CUR) == 0);
    }
    return 0;
}

#include <kymo.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

void *volatile block;

int main(int argc, char **argv) {
    kymo_name step = kymo_intern("step");
    for (int round = 0; round < 3; round++) {
        kymo_begin(step);
        memset(block = malloc(20000000), 1, 20000000);
        kymo_end(step);
        usleep(150000);
    }
    return argc > 1 ? raise(atoi(argv[1])) : 0;
}

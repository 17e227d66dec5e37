#include <kymo.h>
#include <stdio.h>

__attribute__((noinline)) static void relax(void) { puts("relaxed"); }

int main(void) {
    kymo_name solve = kymo_intern("solve");
    kymo_begin(solve);
    relax();
    kymo_end(solve);
}

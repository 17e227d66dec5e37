#define _GNU_SOURCE
#include <assert.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

static char below[4096 + 8192];
static char *volatile nowhere = (char *)8;

static void log_it(int number) {
    int file = open("log", O_WRONLY | O_CREAT, 0600);
    assert(write(file, &number, 4) == 4 && close(file) == 0);
}

int main(int argc, char **argv) {
    assert(argc == 2 && access(nowhere, F_OK) == -1 && errno == EFAULT);

    int file = creat(argv[1], 0600);
    assert(write(file, "abc", 3) == 3 && syscall(SYS_close, file) == 0);
    char name[] = "temporaryXXXXXX";
    assert(mkstemp(name) == file && write(file, "abcde", 5) == 5);

    memset(below, 1, sizeof below);
    sigaltstack(&(stack_t){.ss_sp = below + 4096, .ss_size = 8192}, NULL);
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = log_it, .sa_flags = SA_ONSTACK}, NULL);
    raise(SIGUSR1);
    for (int index = 0; index < 4096; index++) assert(below[index] == 1);
    return 0;
}

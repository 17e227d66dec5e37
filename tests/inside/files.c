#define _GNU_SOURCE
#include <assert.h>
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

static char data[1000];
/* What the compiler can't know makes it call the fortified forms. */
static volatile int hundred = 100, reading = O_RDONLY;

static void posix(void) {
    struct iovec parts[] = {{data, 10}, {data, 20}};
    struct stat status;
    int file = open(".//posix", O_RDWR | O_CREAT, 0640), copy = dup(file);
    for (int round = 0; round < 5; round++) assert(write(file, data, 1000) == 1000);
    assert(pwrite(copy, data, 7, 0) == 7 && writev(file, parts, 2) == 30 && pwritev2(file, parts, 2, 0, 0) == 30);
    assert(fsync(file) == 0 && fstat(file, &status) == 0 && (status.st_mode & 0777) == 0640);
    assert(close(file) == 0 && close(copy) == 0);

    file = openat(AT_FDCWD, "posix", reading);
    assert(read(file, data, hundred) == 100 && pread(file, data, hundred, 5000) == 30 && readv(file, parts, 2) == 30);
    int other = creat("copy", 0600);
    assert(sendfile(other, file, NULL, 500) == 500 && close(other) == 0 && close(file) == 0);

    assert(open("missing", O_RDONLY) == -1 && errno == ENOENT && read(file, data, 1) == -1 && errno == EBADF);
    file = open("sub", O_TMPFILE | O_RDWR, 0604);
    assert(file < 0 || (fstat(file, &status) == 0 && (status.st_mode & 0777) == 0604 && close(file) == 0));
}

static void streams(void) {
    FILE *stream = fopen("stream", "w");
    assert(fprintf(stream, "%d %d %d %d %d %.1f %s\n", 1, 2, 3, 4, hundred, 2.5, "end") == 20);
    assert(fwrite("line\nline\n", 5, hundred / 50, stream) == 2 && fputc('x', stream) == 'x');
    assert(fclose(stream) == 0);

    int numbers[5];
    double real;
    char *line = NULL;
    size_t room = 0;
    stream = fopen("stream", "r");
    assert(fscanf(stream, "%d %d %d %d %d %lf", numbers, numbers + 1, numbers + 2, numbers + 3, numbers + 4, &real) == 6);
    assert(numbers[4] == 100 && real == 2.5 && fgets(data, hundred, stream) && getline(&line, &room, stream) == 5);
    assert(ungetc(fgetc(stream), stream) == 'l');
    assert(fread(data, 1, hundred / 20, stream) == 5 && fgetc(stream) == 'x' && fgetc(stream) == EOF);
    assert(fclose(stream) == 0 && printf("%d\n", hundred) == 4);
    free(line);
}

static void *blocked(void *ends) { return (void *)read(*(int *)ends, data, 1); }

int main(void) {
    int ends[2];
    pthread_t thread;
    void *result;
    umask(0);
    assert(mkdir("sub", 0700) == 0);
    posix();
    streams();
    assert(pipe(ends) == 0 && pthread_create(&thread, NULL, blocked, ends) == 0);
    usleep(20000);
    assert(pthread_cancel(thread) == 0 && pthread_join(thread, &result) == 0 && result == PTHREAD_CANCELED);
    return 0;
}

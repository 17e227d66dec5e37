// Threads that allocate, fork, throw, write and load libraries, all at once.
#include <dlfcn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cassert>
#include <cstdio>
#include <cstdlib>
#include <stdexcept>
#include <string>
#include <thread>

static void allocate_and_throw() {
    try {
        throw std::runtime_error(std::string(100, 'x'));
    } catch (const std::exception &failure) {
        FILE *file = fopen("/dev/null", "w");
        fprintf(file, "%s\n", failure.what());
        fclose(file);
    }
}

static void load(const char *path) {
    void *plugin = dlopen(path, RTLD_NOW);
    reinterpret_cast<void (*)(double)>(dlsym(plugin, "run"))(0);
    dlclose(plugin);
}

static void fork_and_wait() {
    int status;
    pid_t child = fork();
    if (child == 0) {
        void *volatile block = malloc(10);
        free(block);
        _exit(0);
    }
    assert(waitpid(child, &status, 0) == child && status == 0);
}

int main(int, char **plugins) {
    auto work = [plugins](int number) {
        for (int round = 0; round < 6; round++) {
            allocate_and_throw();
            load(plugins[1 + number % 2]);
            if (round == number) fork_and_wait();
        }
    };
    std::thread threads[] = {std::thread(work, 0), std::thread(work, 1), std::thread(work, 2)};
    for (auto &thread : threads) thread.join();
}

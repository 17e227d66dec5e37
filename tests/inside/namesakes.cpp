// Two lambdas, a function with two versions, one from a library, and a static one whose name another file has too.
extern "C" void run(double);
void (*volatile from_library)(double) = run;

extern "C" {
__attribute__((noinline)) static void tiny() {}
}
__attribute__((target_clones("default", "avx2"))) void cloned() {}
void first() { [] {}(); }
void second() { [] {}(); }

int main() { first(), second(), cloned(), tiny(), from_library(0); }

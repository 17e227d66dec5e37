"""OpenMP programs, built by GCC and by Clang, and recorded without a rebuild."""

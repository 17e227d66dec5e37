//! Records the OpenMP constructs of a program that OPARI2 has rewritten. `docs/openmp.md` says what is recorded.
//!
//! `kymo cc` links this library, which has the functions that the rewritten source calls around each directive (POMP2).

#[allow(unsafe_code)]
mod boundary;
mod directive;

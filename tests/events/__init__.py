"""Events of every phase, with arguments, from C and from Rust."""

//! Seeded property tests of the format. They are one program, so that they are linked once.

#![cfg(not(loom))]

mod damage;
mod dasf;
mod folding;
mod garbage;
mod general;
mod nesting;
mod packing;
mod records;
mod support;

//! Has a global allocator of its own, leaves a region by a panic, and prints what the API refuses.

use std::alloc::System;

use kymo::{Arg, Event, Name, Phase, Value};

/// This would not compile if kymo brought one too.
#[global_allocator]
static ALLOCATOR: System = System;

fn main() {
    let _all = kymo::scope!("all");
    let unwound = std::panic::catch_unwind(|| {
        let _doomed = kymo::scope!("doomed", "size" = u64::MAX);
        std::panic::resume_unwind(Box::new(()));
    });
    assert!(unwound.is_err());

    let (long, malformed) = ("x".repeat(40_000), Value::Packed(b"\x92\x01"));
    drop(kymo::scope!("too large", "text" = &long));
    drop(kymo::scope!("invalid", "nested" = malformed));
    let refusals = [
        Event::new(Phase::Counter, "residual").value(f64::NAN).record(),
        Event::new(Phase::Mark, "mark").args(&[Arg::new("nested", malformed)]).record(),
        Event::new(Phase::Mark, "mark").args(&[Arg::new("text", &long)]).record(),
    ];
    for error in refusals.into_iter().filter_map(Result::err) {
        println!("{:?}: {error}", error.status);
    }

    let nested = [Arg::new("nested", Value::Packed(b"\x92\x01\xc0"))];
    Event::new(Phase::Counter, "load").value(0.5).thread(Name::new("gpu")).args(&nested).record().unwrap();
    Name::new("transfer").complete(kymo::now(), 0);
}

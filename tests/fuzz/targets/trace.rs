//! Opens and reads a whole trace. Whatever is accepted must keep the model's promises.

#![no_main]

use kymo_trace::messages::{self, Matcher};
use kymo_trace::{Consumer, Event, NameId, Result, Thread, Trace, What};

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let directory = tempfile::tempdir().unwrap();
    if let Some(trace) = kymo_fuzz::open(input, directory.path()) {
        let _ = read(&trace);
    }
});

fn read(trace: &Trace) -> Result<()> {
    let mut consumers = (Promises(trace), Matcher::new(trace));
    trace.read(&mut consumers)?;
    messages::pair(trace, vec![consumers.1], |_| Ok(())).map(drop)
}

struct Promises<'a>(&'a Trace);

struct Timeline {
    now: u64,
    end: u64,
    open: Vec<NameId>,
}

impl Consumer for Promises<'_> {
    type State = Timeline;

    fn enter(&mut self, thread: &Thread) -> Result<Timeline> {
        assert!(thread.start <= thread.end && thread.end <= self.0.duration);
        Ok(Timeline { now: thread.start, end: thread.end, open: Vec::new() })
    }

    fn batch(&mut self, timeline: &mut Timeline, events: &[Event]) -> Result<()> {
        for event in events {
            assert!((timeline.now..=timeline.end).contains(&event.time), "{event:?} is out of order");
            timeline.now = event.time;
            match event.what {
                What::Begin(name) | What::Complete { name, .. } => timeline.open.push(name),
                What::End(name, _) => assert_eq!(timeline.open.pop(), Some(name)),
                _ => {}
            }
        }
        Ok(())
    }

    fn leave(&mut self, timeline: Timeline) -> Result<()> {
        assert_eq!(timeline.open, []);
        Ok(())
    }
}

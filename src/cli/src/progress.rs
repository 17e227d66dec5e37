//! The progress bar. It shows only on a terminal, and only once work has proved to be long.

use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};
use kymo_trace::Progress;

use crate::crew::is_helper;

const PATIENCE: Duration = Duration::from_millis(300);

pub struct Bar {
    bar: ProgressBar,
    started: Instant,
}

impl Bar {
    pub fn new() -> Self {
        let style = ProgressStyle::with_template("{msg} {wide_bar} {percent:>3}% {eta:>3} left");
        Self { bar: ProgressBar::hidden().with_style(style.expect("a fixed template")), started: Instant::now() }
    }

    pub fn clear(&self) {
        self.bar.finish_and_clear();
    }

    /// A message in the midst of work.
    pub fn say(&self, message: &str) {
        self.clear();
        crate::say(message);
    }
}

impl Progress for Bar {
    fn begin(&self, stage: &'static str, total: u64) {
        self.bar.set_message(stage);
        self.bar.set_length(total);
        self.bar.reset();
    }

    fn advance(&self, steps: u64) {
        if self.bar.is_hidden() && self.started.elapsed() >= PATIENCE && !is_helper() {
            self.bar.set_draw_target(ProgressDrawTarget::stderr());
        }
        self.bar.inc(steps);
    }
}

//! Folded stacks, which flame graph tools read: `COMMAND;OUTERMOST;...;INNERMOST WEIGHT`.

use std::collections::{BTreeSet, HashMap};
use std::path::Path;

use kymo_analysis::samples::Chosen;
use kymo_analysis::words::one_line;
use kymo_trace::Result;
use kymo_trace::samples::Frame;

use crate::draft::Drafts;
use crate::output::Output;
use crate::text::put;

/// The format has no quoting.
fn label(text: &str) -> String {
    one_line(text).replace(';', ":")
}

/// A frame without a name is told from others by its module.
fn frame_label(frame: &Frame) -> String {
    match frame.module.rsplit('/').next().filter(|module| !frame.is_named() && !module.is_empty()) {
        Some(module) => label(&format!("[{}]", module.trim_matches(['[', ']']))),
        None => label(frame.name()),
    }
}

pub fn write(Chosen { trace, index, .. }: Chosen<'_>, path: &Path) -> Result<()> {
    let mut drafts = Drafts::new(trace);
    let mut output = Output::to_file(drafts.add(path)?.0, path)?;
    let commands: Vec<_> = trace.samples.commands.iter().map(|command| label(command)).collect();
    let frames: Vec<_> = trace.samples.frames.iter().map(frame_label).collect();
    // Labels are numbered in their order, so that stacks sort by their numbers.
    let labels = Vec::from_iter(commands.iter().chain(&frames).collect::<BTreeSet<_>>());
    let number = |text: &String| labels.partition_point(|label| *label < text) as u32;
    let [commands, frames] = [&commands, &frames].map(|texts| texts.iter().map(number).collect::<Vec<_>>());

    let mut weights = HashMap::<Box<[u32]>, u64>::new();
    trace.sum_samples(index, |command, stack, amount| {
        let callers = stack.iter().rev().map(|&frame| frames[frame as usize]);
        let weight = weights.entry([commands[command as usize]].into_iter().chain(callers).collect()).or_default();
        *weight = weight.saturating_add(amount.weight);
    })?;
    let mut stacks = Vec::from_iter(weights);
    stacks.sort_unstable();
    for (stack, weight) in stacks {
        for (depth, &label) in stack.iter().enumerate() {
            put!(&mut output.block, if depth == 0 { "" } else { ";" }, labels[label as usize].as_str());
        }
        put!(&mut output.block, " ", weight, "\n");
        output.pass_on()?;
    }
    output.finish()?;
    drafts.commit()
}

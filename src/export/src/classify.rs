//! A classification, in perf-class's words.

use std::cmp::Reverse;

use kymo_analysis::classify::{Classification, Row, Stack, percent};
use kymo_analysis::words::one_line;

/// `NAME;VALUE`, classes and unmatched symbols mixed.
pub fn rows(classification: &Classification<'_>, separator: &str, as_weights: bool) -> String {
    let mut rows: Vec<_> = classification.classes.iter().chain(&classification.unmatched).collect();
    rows.sort_by_key(|row| Reverse(row.amount.weight));
    let line = |&Row { name, amount, percent }| {
        let name = one_line(Some(name.trim_matches('_')).filter(|bare| !bare.is_empty()).unwrap_or(name));
        if as_weights {
            format!("{name}{separator}{}\n", amount.weight)
        } else {
            format!("{name}{separator}{percent:.6}\n")
        }
    };
    rows.into_iter().map(line).collect()
}

/// The stacks that were asked for, and how much was matched.
pub fn remarks(classification: &Classification<'_>) -> String {
    let mut text = String::new();
    for (Stack { symbol, class, command, functions }, weight) in &classification.stacks {
        let title = match class {
            Some(class) => format!("{symbol} -> {class} (process {command})"),
            None => format!("Could not find symbol {symbol} ({weight} cycles) in map, process {command}"),
        };
        text += &format!("{}\n", one_line(&title));
        text.extend(functions.iter().map(|function| format!("\t{}\n", one_line(function))));
    }
    let Classification { matched_weight, total, .. } = *classification;
    let share = percent(matched_weight, total.weight);
    format!("{text}Finished, matched {share:.6}% of cycles in {} events\n", total.samples)
}

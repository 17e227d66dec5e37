//! Wording that messages share.

/// "`a`, `b` or `c`".
pub fn alternatives<'a>(choices: impl IntoIterator<Item = &'a str>) -> String {
    let mut choices: Vec<String> = choices.into_iter().map(|choice| format!("`{choice}`")).collect();
    let last = choices.pop().unwrap_or_default();
    if choices.is_empty() { last } else { format!("{} or {last}", choices.join(", ")) }
}

/// The candidate that takes the fewest slips of the hand to become `word`, and how many those are.
pub fn nearest<'a>(word: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<(&'a str, usize)> {
    let word = excerpt(word).to_lowercase();
    let slips = candidates.into_iter().map(|known| (known, strsim::osa_distance(&word, &known.to_lowercase())));
    // A name that was cut short is nearer to the whole than its distance says.
    slips.min_by_key(|(known, slips)| if word.len() >= 4 && known.contains(&word) { 2.min(*slips) } else { *slips })
}

/// As much of the user's text as a message should repeat.
pub fn excerpt(text: &str) -> &str {
    &text[..text.floor_char_boundary(100)]
}

//! The text of the file.

use std::hash::{DefaultHasher, Hasher};

use super::block::Block;

macro_rules! modules {
    ($($name:literal)*) => { [$(include_str!(concat!("script/", $name, ".js"))),*] };
}

/// They become one module, so their top-level names must differ, and each comes after those that it needs at once.
const MODULES: &[&str] = &modules!(
    "dom" "numbers" "theme" "surface" "palette" "table" "tasks" "plot"
    "timeline/model" "timeline/scene" "timeline/raster" "timeline/paint" "timeline/describe" "timeline/controls"
    "timeline/search" "timeline/section"
    "counters" "diagnosis" "efficiency" "flame" "matrix" "regions" "report" "comparison" "main"
);
const STYLE: &str = concat!(
    include_str!("style/colours.css"),
    include_str!("style/layout.css"),
    include_str!("style/controls.css"),
    include_str!("style/tables.css")
);
const LONGEST_PREVIEW: usize = 8000;
const MOST_PREVIEW_LINES: usize = 40;

/// Each import is on a line of its own.
fn script() -> String {
    MODULES.iter().flat_map(|text| text.split_inclusive('\n')).filter(|line| !line.starts_with("import ")).collect()
}

/// The first lines of a text, as markup.
fn preview_markup(text: &str) -> String {
    let start = &text[..text.floor_char_boundary(LONGEST_PREVIEW)];
    let lines = start.split_inclusive('\n').take(MOST_PREVIEW_LINES);
    lines.map(|line| line.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;")).collect()
}

/// The first block lists the contents. The `preview` is for readers that run no script, as those of mail don't.
pub fn html(blocks: &[&Block], preview: &str) -> String {
    // It depends on the data, so that the data can't name it.
    let mut nonce = DefaultHasher::new();
    blocks.iter().for_each(|block| nonce.write(block.0.as_bytes()));
    let (nonce, script) = (format!("{:016x}", nonce.finish()), script());
    let preview = preview_markup(preview);
    let data: String =
        blocks.iter().flat_map(|block| ["<script type=\"text/plain\">", &block.0, "</script>\n"]).collect();
    format!(
        r#"<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; img-src data:; script-src 'nonce-{nonce}'; style-src 'nonce-{nonce}'; base-uri 'none'; form-action 'none'; require-trusted-types-for 'script'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>kymo</title>
<link rel="icon" href="data:,">
<style nonce="{nonce}">
{STYLE}</style>
</head>
<body>
<main aria-busy="true"><p>If this text stays, open the file in a browser of 2023 or later, with JavaScript on, to see the whole page.</p>
<pre>{preview}</pre></main>
{data}<script type="module" nonce="{nonce}">
{script}</script>
</body>
</html>
"#
    )
}

//! Takes a network from a Dimemas configuration, and names the settings that a replay does not model.

use std::path::{Path, PathBuf};

use indexmap::IndexSet;
use kymo_trace::{Error, Result};

use super::Network;
use super::network::{Size, Steps};
use super::template::Template;

/// A record's name and fields.
struct Record<'a>(String, Vec<&'a str>);

/// Splits at `separator`, except within quotes and braces.
fn split(text: &str, separator: char) -> impl Iterator<Item = &str> {
    let (mut depth, mut is_quoted) = (0i32, false);
    let is_end = move |letter| {
        is_quoted ^= letter == '"';
        depth += if is_quoted { 0 } else { i32::from(letter == '{') - i32::from(letter == '}') };
        letter == separator && depth == 0 && !is_quoted
    };
    text.split(is_end).map(str::trim)
}

fn without_comments(text: &str) -> String {
    let mut parts = text.split("/*");
    let first = parts.next().unwrap_or("");
    let kept: String = [first].into_iter().chain(parts.filter_map(|part| Some(part.split_once("*/")?.1))).collect();
    kept.lines().filter(|line| !line.trim_start().starts_with(['#', '/'])).collect::<Vec<_>>().join("\n")
}

fn records(text: &str) -> impl Iterator<Item = Record<'_>> {
    split(text, ';').filter_map(|record| {
        let (name, body) = record.split_once('"')?.1.split_once('"')?;
        let body = body.trim().strip_prefix('{')?.strip_suffix('}')?.trim();
        // The file first declares each kind of record, with the types of its fields.
        let declares = body
            .trim_start_matches(|letter: char| letter.is_ascii_digit())
            .starts_with(|letter: char| letter == ':' || letter.is_alphabetic());
        (!declares)
            .then(|| Record(name.to_lowercase(), split(body, ',').map(|field| field.trim_matches('"')).collect()))
    })
}

impl Record<'_> {
    /// Fields count from 1.
    fn text(&self, field: usize) -> &str {
        self.1.get(field - 1).copied().unwrap_or("")
    }

    fn number(&self, field: usize, what: &str) -> std::result::Result<f64, String> {
        let text = self.text(field);
        text.parse().ok().filter(|number: &f64| number.is_finite() && *number >= 0.0).ok_or_else(|| {
            match text.strip_prefix('@') {
                Some(key) => format!("the {what} is {text}; give it with --set {}=VALUE", key.trim_end_matches('@')),
                None => format!("the {what}, field {field} of {:?}, is {text:?} and not a number of 0 or more", self.0),
            }
        })
    }

    /// What a field says, unless it says `usual`.
    fn unusual(&self, field: usize, usual: f64, what: &str) -> Option<String> {
        let text = self.text(field);
        text.parse::<f64>().is_ok_and(|number| number != usual).then(|| format!("{what} ({text})"))
    }

    fn has_fields(&self, count: usize) -> std::result::Result<(), String> {
        let fault = format!("{:?} has {} fields and not {count}; is a decimal point a comma?", self.0, self.1.len());
        (self.1.len() <= count).then_some(()).ok_or(fault)
    }
}

pub struct Configuration {
    pub network: Network,
    pub not_modelled: IndexSet<String>,
    /// What the first record for nodes says: latency and links.
    node: Option<[f64; 3]>,
    has_machine: bool,
    models: Option<PathBuf>,
}

impl Configuration {
    pub fn read(template: &Template) -> Result<Self> {
        let path = &template.path;
        let mut own = Self {
            network: Network::ideal(),
            not_modelled: IndexSet::new(),
            node: None,
            has_machine: false,
            models: None,
        };
        records(&without_comments(&template.text))
            .try_for_each(|record| own.add(&record))
            .map_err(|fault| Error::new(path, fault))?;
        let (Some([latency, inputs, outputs]), true) = (own.node, own.has_machine) else {
            return Err(Error::new(
                path,
                "it is not a Dimemas configuration with \"environment information\" and \"node information\"",
            ));
        };
        (own.network.latency, own.network.links) = (latency * 1e9, [outputs as u32, inputs as u32]);
        own.not_modelled.extend(((inputs == 0.0) != (outputs == 0.0)).then(|| "half-duplex links".into()));
        if let Some(models) = own.models.take() {
            let beside = path.parent().unwrap_or(Path::new("")).join(&models);
            own.add_models(&Template::read(if models.exists() { &models } else { &beside }, &[])?)?;
        }
        Ok(own)
    }

    fn add(&mut self, record: &Record<'_>) -> std::result::Result<(), String> {
        let ignored = match &*record.0 {
            "environment information" if !std::mem::replace(&mut self.has_machine, true) => {
                record.has_fields(7)?;
                self.network.bandwidth = record.number(5, "bandwidth")?;
                vec![
                    record.unusual(6, 0.0, "the limit on messages in flight"),
                    record.unusual(7, 1.0, "the default collective model"),
                ]
            }
            "environment information" => vec![Some("more than one machine".into())],
            "multi node information" | "node information" => {
                let at = |field| field - usize::from(record.0 == "node information");
                record.has_fields(at(14))?;
                let node = [
                    record.number(at(11), "latency")?,
                    record.number(at(12), "input links")?,
                    record.number(at(13), "output links")?,
                ];
                vec![
                    (*self.node.get_or_insert(node) != node).then(|| "nodes that differ from the first".into()),
                    record.unusual(at(5), 1.0, "the CPU speed ratio"),
                    record.unusual(at(6), 0.0, "the latency inside a node"),
                    record.unusual(at(7), 0.0, "the bandwidth inside a node"),
                ]
            }
            "predefined mapping information" => {
                let is_one_each =
                    matches!(record.text(1).split_once(' '), Some(("1" | "@RANKS_PER_NODE@", "TASKS_PER_NODE")));
                vec![
                    (!is_one_each)
                        .then(|| format!("the mapping {:?} (each rank has a node of its own)", record.text(1))),
                ]
            }
            "configuration files" => {
                let file = |field| Some(record.text(field)).filter(|file| !file.is_empty() && !file.starts_with('@'));
                self.models = file(3).map(PathBuf::from);
                [1, 2, 4].map(|field| file(field).map(|file| format!("the file {file:?}"))).into()
            }
            other => vec![Some(format!("{other:?}"))],
        };
        self.not_modelled.extend(ignored.into_iter().flatten());
        Ok(())
    }

    fn add_models(&mut self, file: &Template) -> Result<()> {
        let text = file.text.to_uppercase();
        if !text.contains("GLOBALOP") {
            return Err(Error::new(&file.path, "it has no collective's model, which starts with `Machine globalop:`"));
        }
        let lines = (1..).zip(text.lines().map(str::trim));
        for (number, line) in lines.filter(|(_, line)| !line.is_empty() && !line.starts_with(['#', '/'])) {
            let place = || format!("line {number} of {}", file.path.display());
            let Some((_, fields)) =
                line.split_once(':').filter(|(key, _)| key.split_whitespace().eq(["MACHINE", "GLOBALOP"]))
            else {
                self.not_modelled.insert(place());
                continue;
            };
            let [_, operation, in_steps, in_size, out_steps, out_size] =
                fields.split_whitespace().collect::<Vec<_>>()[..]
            else {
                return Err(Error::new(&file.path, format_args!("line {number}: a collective's model has six fields")));
            };
            let phase = |steps, size| {
                let steps =
                    [("0", Steps::None), ("CTE", Steps::Constant), ("LIN", Steps::Linear), ("LOG", Steps::Logarithmic)]
                        .into_iter()
                        .find_map(|(word, own)| (word == steps).then_some(own))?;
                Some((
                    steps,
                    [("MAX", Size::Larger), ("2MAX", Size::TwiceLarger)].into_iter().find(|(word, _)| *word == size)?.1,
                ))
            };
            let model = operation.parse().ok().and_then(|operation: usize| self.network.models.get_mut(operation));
            match (model, phase(in_steps, in_size), phase(out_steps, out_size)) {
                (Some(model), Some(first), Some(second)) => *model = [first, second],
                _ => _ = self.not_modelled.insert(place()),
            }
        }
        Ok(())
    }
}

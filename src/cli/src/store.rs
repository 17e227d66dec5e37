//! `kymo store`.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use clap::{Args, Subcommand, ValueEnum};
use kymo_analysis::words::{count, list};
use kymo_store::add::{Addition, typed};
use kymo_store::input::{Format, Reader, Runs};
use kymo_store::{Store, output, runs};
use kymo_trace::At;
use serde_json::{Value, json};

use crate::compare::Repeats;
use crate::progress::Bar;
use crate::results::{print, write_json};
use crate::{Failure, carried};

#[derive(Subcommand)]
pub enum Command {
    /// Add profiles to a store, which is made if need be
    Add(Add),
    /// List a store's versions and platforms
    List {
        store: PathBuf,
        /// Write JSON
        #[arg(long)]
        json: bool,
    },
    /// Show one version's profiles, or one region over all versions
    Show(Show),
    /// For the Python package: writes the profiles of inputs as JSON
    #[command(hide = true)]
    Extract { kind: Extracted, inputs: Vec<PathBuf> },
    /// For the Python package: adds what a JSON file describes
    #[command(hide = true)]
    Save { store: PathBuf, addition: PathBuf },
}

#[derive(Clone, Copy, ValueEnum)]
pub enum Extracted {
    Prof,
    Csv,
    Tracy,
}

#[derive(Args)]
pub struct Add {
    /// An HDF5 file
    store: PathBuf,
    /// A trace, cProfile's .prof, Tracy's CSV export, or a directory of them
    #[arg(required = true, value_name = "INPUT")]
    inputs: Vec<PathBuf>,
    /// The version of the program
    #[arg(long)]
    version: String,
    /// [default: this system and architecture, such as linux-x86_64]
    #[arg(long)]
    platform: Option<String>,
    /// [default: the host of a trace, or else this one]
    #[arg(long)]
    machine: Option<String>,
    /// Further metadata of the version on this platform
    #[arg(long, value_name = "KEY=VALUE", value_parser = fact)]
    meta: Vec<(String, Value)>,
    /// The name of the one profile [default: the input's, without its extension]
    #[arg(long)]
    name: Option<String>,
    /// Replace profiles whose names are taken
    #[arg(long)]
    replace: bool,
    /// Which of a trace directory's runs to take, by its id [default: the newest]
    #[arg(long, value_name = "ID", conflicts_with = "all_runs")]
    run: Option<String>,
    /// Take every run in a trace directory
    #[arg(long)]
    all_runs: bool,
}

#[derive(Args)]
pub struct Show {
    store: PathBuf,
    /// [default: the latest; with --region, all]
    #[arg(long)]
    version: Option<String>,
    /// [default: all]
    #[arg(long)]
    platform: Option<String>,
    /// Only the profile of this name
    #[arg(long, value_name = "NAME")]
    profile: Option<String>,
    /// Give the history of this region or function
    #[arg(long, value_name = "NAME")]
    region: Option<String>,
    /// Which profiles of a version are runs of one workload
    #[arg(long, value_name = "WHICH", ignore_case = true, default_value = "alike", requires = "region")]
    repeats: Repeats,
    /// Write JSON
    #[arg(long)]
    json: bool,
}

fn fact(text: &str) -> Result<(String, Value), &'static str> {
    text.split_once('=').map(|(key, value)| (key.trim().into(), typed(value))).ok_or("give KEY=VALUE")
}

fn open(path: &Path) -> Result<Store, Failure> {
    Ok(Store::open(carried::hdf5_plugin().at(path)?, path)?)
}

fn save(addition: Addition, store: &Path, bar: &Bar) -> Result<String, Failure> {
    let added = addition.add_to(carried::hdf5_plugin().at(store)?, store)?;
    added.warnings.iter().for_each(|warning| bar.say(warning));
    Ok(added.platform)
}

fn add(arguments: Add, bar: &Arc<Bar>) -> Result<(), Failure> {
    let Add { store, inputs, version, platform, machine, meta, name, replace, run, all_runs } = arguments;
    let runs = run.as_deref().map_or(if all_runs { Runs::All } else { Runs::Newest }, Runs::Named);
    let mut profiles = Vec::new();
    Reader { runs, progress: bar.clone(), warn: &|text| bar.say(text) }
        .read(&inputs, |profile| profiles.push(profile))?;
    match (name, &mut profiles[..]) {
        (Some(name), [only]) => only.name = name,
        (Some(_), all) => return Err(format!("--name names one profile, and there are {}", all.len()).into()),
        (None, _) => {}
    }
    let what = format!("{} to version {version}", count(profiles.len() as u64, "profile"));
    let names = list(profiles.iter().map(|profile| profile.name.clone()));
    let addition = Addition { version, platform, machine, meta: meta.into_iter().collect(), replace, profiles };
    save(addition, &store, bar).map(|platform| bar.say(&format!("added {what} on {platform}: {names}")))
}

fn show(
    Show { store, version, platform, profile, region, repeats, json }: Show,
    out: &mut Vec<u8>,
) -> Result<(), Failure> {
    let store = open(&store)?;
    let entries = store.select(version.as_deref(), platform.as_deref())?;
    match region {
        Some(region) => {
            let steps = runs::history(&store, &entries, profile.as_deref(), &region, repeats.into())?;
            if json { write_json(out, &json!({"history": steps}))? } else { *out = output::history(&steps).into() }
        }
        None => {
            let shown = output::Contents::of_latest(&store, &entries, profile.as_deref())?;
            if json { write_json(out, &shown)? } else { *out = shown.text().into() }
        }
    }
    Ok(())
}

pub fn serve(command: Command, bar: &Arc<Bar>) -> Result<(), Failure> {
    let mut out = Vec::new();
    match command {
        Command::Add(arguments) => add(arguments, bar)?,
        Command::List { store, json } => {
            let store = open(&store)?;
            let listing = output::Contents::listing(&store)?;
            if json { write_json(&mut out, &listing)? } else { out = listing.text().into() }
        }
        Command::Show(arguments) => show(arguments, &mut out)?,
        Command::Extract { kind, inputs } => {
            let format = match kind {
                Extracted::Prof => Format::Prof,
                Extracted::Csv => Format::TracyCsv,
                Extracted::Tracy => Format::TracyCapture,
            };
            let (inputs, mut profiles) = (Vec::from_iter(inputs.into_iter().map(|path| (path, format))), Vec::new());
            let reader = Reader { runs: Runs::Newest, progress: bar.clone(), warn: &|text| bar.say(text) };
            reader.read_as(&inputs, |profile| profiles.push(profile))?;
            serde_json::to_writer(&mut out, &profiles)?;
        }
        Command::Save { store, addition } => {
            _ = save(serde_json::from_slice(&std::fs::read(&addition).at(&addition)?)?, &store, bar)?
        }
    }
    print(&out, bar)
}

//! `kymo measurement`.

use std::io::{self, Write};
use std::process::ExitCode;

use kymo_measurement::store::{Scope, Store};
use kymo_measurement::{Environment, Fault, Measurement};

use super::flags::Flags;
use super::showing;
use crate::{Failure, say, signals};

const WRONG_USAGE: u8 = 2;

#[derive(clap::Args)]
pub struct Place {
    /// In ~/.kymo, for all of the user's projects, rather than in the project's .kymo
    #[arg(long)]
    user: bool,
}

#[derive(clap::Subcommand)]
pub enum Command {
    /// Store a new measurement
    Create {
        /// Its name
        name: String,
        #[command(flatten)]
        place: Place,
        #[command(flatten)]
        flags: Flags,
    },
    /// List the project's measurements, the user's and those built in
    List {
        /// As JSON, with all their attributes
        #[arg(long)]
        json: bool,
    },
    /// Give each attribute of a measurement, and say whether it works
    Show {
        /// A name or a file [default: the one that `kymo run` would use]
        #[arg(env = kymo_measurement::MEASUREMENT_VARIABLE, hide_env = true)]
        name: Option<String>,
        /// As JSON
        #[arg(long)]
        json: bool,
    },
    /// Change the attributes that are given, and no others
    Edit {
        /// A stored measurement
        name: String,
        /// Rename it
        #[arg(long, value_name = "NAME")]
        new_name: Option<String>,
        #[command(flatten)]
        flags: Flags,
    },
    /// Store a copy under a new name, with the attributes that are given changed
    Copy {
        /// A name or a file
        name: String,
        /// The name of the copy
        new_name: String,
        #[command(flatten)]
        place: Place,
        #[command(flatten)]
        flags: Flags,
    },
    /// Delete a measurement that is not selected
    Delete {
        /// A stored measurement
        name: String,
    },
    /// Make a measurement the one that `kymo run` uses if none is named
    Select {
        /// A stored or built-in measurement
        name: String,
        #[command(flatten)]
        place: Place,
    },
}

impl Place {
    fn scope(&self) -> Scope {
        if self.user { Scope::User } else { Scope::Project }
    }
}

fn warn_of(measurement: &Measurement) {
    showing::warnings(measurement).iter().for_each(|warning| say(&format!("warning: {warning}")));
}

/// Stores a new measurement. The user's own may be out of reach here.
fn create(store: &Store, place: &Place, measurement: Measurement, Flags(changes): Flags) -> Result<(), Fault> {
    let measurement = store.create(place.scope(), measurement, changes)?;
    warn_of(&measurement);
    if place.user && store.is_hidden_by_project(&measurement.name) {
        say(&format!("warning: here the project's own `{}` is found first", measurement.name));
    }
    Ok(())
}

/// Returns what is to go to stdout.
fn serve(command: Command, store: &Store) -> Result<String, Fault> {
    match command {
        Command::List { json } => return showing::list(store, json),
        Command::Show { name, json } => {
            let found =
                name.filter(|name| !name.is_empty()).map_or_else(|| store.current(), |name| store.find(&name))?;
            return showing::show(store, &found, json);
        }
        Command::Create { name, place, flags } => create(store, &place, Measurement::new(&name), flags)?,
        Command::Copy { name, new_name, place, flags } => {
            create(store, &place, store.find(&name)?.measurement.copy(&new_name), flags)?;
        }
        Command::Edit { name, new_name, flags } => {
            let [before, after] = store.edit(&name, new_name.as_deref(), flags.0)?;
            warn_of(&after);
            after.rebuilds_since(&before).iter().for_each(|notice| say(notice));
        }
        Command::Delete { name } => store.delete(&name)?,
        Command::Select { name, place } => {
            let measurement = store.select(place.scope(), &name)?;
            warn_of(&measurement);
            if let Ok(Some(selected)) = store.selected()
                && selected != measurement.name
            {
                say(&format!("warning: here the project's own selection, `{selected}`, still holds"));
            }
        }
    }
    Ok(String::new())
}

pub fn execute(command: Command) -> Result<ExitCode, Failure> {
    signals::end_quietly_on_closed_pipe()?;
    match serve(command, &Store::around(&std::env::current_dir()?, &Environment::current())) {
        Ok(text) => Ok(io::stdout().write_all(text.as_bytes()).map(|()| ExitCode::SUCCESS)?),
        Err(Fault::Invalid(sentence)) => {
            say(&sentence);
            Ok(WRONG_USAGE.into())
        }
        Err(fault) => Err(fault.into()),
    }
}

//! A flag for each attribute of a measurement.

use clap::error::ErrorKind;
use clap::{Arg, ArgAction, ArgMatches, Args, Command, Error, FromArgMatches};
use kymo_measurement::{ATTRIBUTES, Attribute, Changes, Kind, Support};

pub struct Flags(pub Changes);

pub fn attributes() -> impl Iterator<Item = &'static Attribute> {
    ATTRIBUTES.iter().filter(|attribute| attribute.has_flag)
}

fn flag(attribute: &'static Attribute) -> Arg {
    let heading = match attribute.support {
        Support::Works => "Attributes, with the defaults of a new measurement",
        Support::TauOnly => "Attributes that only concern TAU's build, and have no effect",
        Support::Refused(_) => "Attributes that can be stored, but that `kymo run` refuses",
    };
    let alone = attribute.bare.filter(|_| !matches!(attribute.kind, Kind::Switch));
    let alone = alone.map(|value| format!(", alone: {value}")).unwrap_or_default();
    let help = format!("{} [default: {}{alone}]", attribute.help, attribute.default);
    let flag = Arg::new(attribute.name)
        .long(attribute.flag())
        .aliases(attribute.name.contains('_').then_some(attribute.name))
        .value_name(attribute.kind.placeholder())
        .action(ArgAction::Append)
        .value_parser(|text: &str| attribute.parse(text).map(|_| text.to_owned()))
        .long_help(format!("{help}\n{}. Status: {}", attribute.variable(), attribute.status()))
        .help(help)
        .help_heading(heading);
    match attribute.bare {
        // `with_values_joined` has put the sign where the next word is a value.
        Some(bare) => flag.num_args(0..=1).require_equals(true).default_missing_value(bare),
        None => flag,
    }
}

impl Args for Flags {
    fn augment_args(command: Command) -> Command {
        command.args(attributes().map(flag))
    }

    fn augment_args_for_update(command: Command) -> Command {
        Self::augment_args(command)
    }
}

impl FromArgMatches for Flags {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, Error> {
        let mut flags = Self(Changes::new());
        flags.update_from_arg_matches(matches).map(|()| flags)
    }

    /// A list's flag adds up if it is repeated. Of any other, the last holds.
    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), Error> {
        for attribute in attributes() {
            let Some(texts) = matches.get_many::<String>(attribute.name) else { continue };
            let overridden = if attribute.is_list() { 0 } else { texts.len() - 1 };
            let value = attribute.parse_all(&texts.skip(overridden).collect::<Vec<_>>());
            self.0.insert(attribute.name, value.map_err(|fault| Error::raw(ErrorKind::InvalidValue, fault))?);
        }
        Ok(())
    }
}

//! Shell completions and man pages, from the definition of the command line.

use std::io;

use clap::{Command, CommandFactory};
use clap_complete::{Shell, generate};
use clap_mangen::Man;

use crate::Arguments;

const COMPLETIONS: [(Shell, &str); 3] = [
    (Shell::Bash, "share/bash-completion/completions/kymo"),
    (Shell::Fish, "share/fish/vendor_completions.d/kymo.fish"),
    (Shell::Zsh, "share/zsh/site-functions/_kymo"),
];

fn add_pages(command: &Command, files: &mut Vec<(String, Vec<u8>)>) -> io::Result<()> {
    let (page, mut text) = (Man::new(command.clone()).source(concat!("kymo ", env!("CARGO_PKG_VERSION"))), Vec::new());
    page.render(&mut text)?;
    files.push((format!("share/man/man1/{}", page.get_filename()), text));
    command.get_subcommands().filter(|inner| !inner.is_hide_set()).try_for_each(|inner| add_pages(inner, files))
}

/// Each with its path below a prefix.
pub fn files() -> io::Result<Vec<(String, Vec<u8>)>> {
    let completion = |(shell, path): (Shell, &str)| {
        let mut text = Vec::new();
        generate(shell, &mut Arguments::command(), "kymo", &mut text);
        (path.into(), text)
    };
    let mut files = COMPLETIONS.map(completion).into();
    let mut command = Arguments::command().disable_help_subcommand(true);
    command.build();
    add_pages(&command, &mut files).map(|()| files)
}

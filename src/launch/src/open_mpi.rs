//! Has Open MPI pass variables to other nodes. Hydra and Slurm pass the whole environment by themselves.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use kymo_measurement::Environment;

/// The other way to name the variables. Open MPI refuses to start if it is combined with `-x`.
const LIST: &str = "mca_base_env_list";
const LIST_VARIABLE: &str = "OMPI_MCA_mca_base_env_list";
const DELIMITER_VARIABLE: &str = "OMPI_MCA_mca_base_env_list_delimiter";

pub type Variables = BTreeMap<OsString, OsString>;

/// `file` has all links followed. Only since version 5 is `mpirun` not one.
pub fn is_launcher(file: &Path) -> bool {
    ["orterun", "prterun"].iter().any(|name| file.ends_with(name))
        || file.ends_with("mpirun") && file.with_file_name("ompi_info").exists()
}

/// Changes the launcher's `arguments`, or else adds to `variables`, so that every rank gets `variables`.
pub fn pass_on(arguments: &mut Vec<OsString>, variables: &mut Variables, environment: &Environment) {
    if let Some(ours) = variables.get(OsStr::new("LD_PRELOAD")) {
        join_preloads(arguments, ours);
    }
    let delimiter = environment.get(DELIMITER_VARIABLE).unwrap_or(OsStr::new(";"));
    let names: Vec<OsString> = variables.keys().cloned().collect();
    // The user's own settings come later, and so win.
    let extended = |list: &OsStr| [&names.join(delimiter), list].join(delimiter);
    if let Some(list) = arguments.iter_mut().skip_while(|word| *word != LIST).nth(1) {
        *list = extended(list);
    } else if let Some(list) = environment.get(LIST_VARIABLE) {
        variables.insert(LIST_VARIABLE.into(), extended(list));
    } else {
        let flags: Vec<OsString> = names.into_iter().flat_map(|name| ["-x".into(), name]).collect();
        // Each program of `mpirun A : B` has flags of its own.
        *arguments = arguments.split_inclusive(|word| word == ":").flat_map(|words| [&flags, words].concat()).collect();
    }
}

/// The user's `-x LD_PRELOAD=...` would replace ours.
fn join_preloads(arguments: &mut [OsString], ours: &OsStr) {
    for index in 1..arguments.len() {
        if arguments[index - 1] == "-x"
            && let Some(theirs) = arguments[index].as_bytes().strip_prefix(b"LD_PRELOAD=")
        {
            let parts = [OsStr::new("LD_PRELOAD="), ours, OsStr::new(":"), OsStr::from_bytes(theirs)];
            arguments[index] = parts.into_iter().collect();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn passed(words: &str, environment: &[(&str, &str)]) -> (OsString, Variables) {
        let mut arguments = words.split(' ').map(OsString::from).collect();
        let mut variables = [("KYMO_RUN".into(), "1".into()), ("LD_PRELOAD".into(), "k.so".into())].into();
        pass_on(&mut arguments, &mut variables, &environment.iter().copied().collect());
        (arguments.join(OsStr::new(" ")), variables)
    }

    #[test]
    fn each_program_gets_the_flags_and_keeps_its_own_preload() {
        assert_eq!(
            passed("-np 1 a : -x LD_PRELOAD=u.so b", &[]).0,
            "-x KYMO_RUN -x LD_PRELOAD -np 1 a : -x KYMO_RUN -x LD_PRELOAD -x LD_PRELOAD=k.so:u.so b"
        );
    }

    #[test]
    fn a_list_of_variables_is_extended_instead() {
        assert_eq!(passed("--mca mca_base_env_list A a", &[]).0, "--mca mca_base_env_list KYMO_RUN;LD_PRELOAD;A a");
        let (arguments, variables) = passed("a", &[(LIST_VARIABLE, "A=1"), (DELIMITER_VARIABLE, "+")]);
        assert_eq!(arguments, "a");
        assert_eq!(variables[OsStr::new(LIST_VARIABLE)], "KYMO_RUN+LD_PRELOAD+A=1");
    }
}

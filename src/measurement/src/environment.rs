use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;

/// A copy of the environment. It is read from `environ`, because some programs, such as bash, replace `getenv`.
#[derive(Clone)]
pub struct Environment(Vec<(OsString, OsString)>);

impl Environment {
    pub fn current() -> Self {
        let environment: Self = std::env::vars_os().collect();
        // `environ` is null until the C library has started, and after `clearenv`.
        if environment.0.is_empty() { Self::of_process("self") } else { environment }
    }

    /// What a process was started with, or nothing if that can't be read.
    pub(crate) fn of_process(process: impl std::fmt::Display) -> Self {
        let block = std::fs::read(format!("/proc/{process}/environ")).unwrap_or_default();
        let variables = block.split(|&byte| byte == 0).filter_map(|variable| {
            let (name, value) = variable.split_at(variable.iter().position(|&byte| byte == b'=')?);
            Some((OsStr::from_bytes(name), OsStr::from_bytes(&value[1..])))
        });
        variables.collect()
    }

    /// An empty variable counts as unset. Of two with one name, the first holds.
    pub fn get(&self, name: &str) -> Option<&OsStr> {
        self.0.iter().find(|(key, value)| key == name && !value.is_empty()).map(|(_, value)| value.as_os_str())
    }

    pub fn text(&self, name: &str) -> Option<&str> {
        self.get(name)?.to_str()
    }

    /// The names of the variables that start with `prefix`.
    pub(crate) fn names_from(&self, prefix: &str) -> impl Iterator<Item = &str> {
        self.0
            .iter()
            .filter(move |(name, _)| name.as_bytes().starts_with(prefix.as_bytes()))
            .filter_map(|(name, _)| name.to_str())
    }
}

impl<K: Into<OsString>, V: Into<OsString>> FromIterator<(K, V)> for Environment {
    fn from_iter<I: IntoIterator<Item = (K, V)>>(variables: I) -> Self {
        Self(variables.into_iter().map(|(name, value)| (name.into(), value.into())).collect())
    }
}

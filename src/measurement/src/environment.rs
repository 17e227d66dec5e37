use std::ffi::{OsStr, OsString};

/// A copy of the environment. It is read from `environ`, because some programs, such as bash, replace `getenv`.
pub struct Environment(Vec<(OsString, OsString)>);

impl Environment {
    pub fn current() -> Self {
        std::env::vars_os().collect()
    }

    /// An empty variable counts as unset. Of two with one name, the first holds.
    pub fn get(&self, name: &str) -> Option<&OsStr> {
        self.0.iter().find(|(key, value)| key == name && !value.is_empty()).map(|(_, value)| value.as_os_str())
    }

    pub fn text(&self, name: &str) -> Option<&str> {
        self.get(name)?.to_str()
    }
}

impl<K: Into<OsString>, V: Into<OsString>> FromIterator<(K, V)> for Environment {
    fn from_iter<I: IntoIterator<Item = (K, V)>>(variables: I) -> Self {
        Self(variables.into_iter().map(|(name, value)| (name.into(), value.into())).collect())
    }
}

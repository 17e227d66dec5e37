//! The text of a Paraver configuration, as sections of keys and values. Letter case is ignored.

use std::str::FromStr;

use foldhash::HashMap;

pub type Result<T> = std::result::Result<T, String>;

#[derive(Clone, Copy)]
pub struct Setting<'a> {
    line: usize,
    key: &'a str,
    pub value: &'a str,
}

impl<'a> Setting<'a> {
    pub fn fault(&self, what: impl std::fmt::Display) -> String {
        format!("line {}: {what}", self.line)
    }

    pub fn refusal(&self, name: &str, known: &str) -> String {
        self.fault(format!("{} uses `{name}`, which kymo does not support; it knows {known}", self.key))
    }

    /// What `name` stands for among `options`.
    pub fn choose<T: Clone>(&self, name: &str, options: &[(&str, T)]) -> Result<T> {
        let found = options.iter().find(|(own, _)| own.eq_ignore_ascii_case(name)).map(|(_, meaning)| meaning.clone());
        found.ok_or_else(|| self.refusal(name, &Vec::from_iter(options.iter().map(|(own, _)| *own)).join(", ")))
    }

    /// The words between blanks, commas and braces.
    pub fn words(&self) -> impl Iterator<Item = &'a str> + use<'a> {
        self.value
            .split(|letter: char| letter.is_whitespace() || "{},".contains(letter))
            .filter(|word| !word.is_empty())
    }

    fn parse<T: FromStr>(&self, word: &str) -> Result<T> {
        let number = word.parse().ok().filter(|_| word.parse().is_ok_and(f64::is_finite));
        number.ok_or_else(|| self.fault(format!("{} has `{word}`, which is not a number that fits there", self.key)))
    }

    pub fn numbers<T: FromStr, const N: usize>(&self) -> Result<[T; N]> {
        let numbers = self.value.split_whitespace().map(|word| self.parse(word)).collect::<Result<Vec<T>>>()?;
        numbers
            .try_into()
            .map_err(|_| self.fault(format!("{} needs {}", self.key, crate::words::count(N as u64, "number"))))
    }

    /// The numbers after the first `skipped` words and their own count.
    pub fn counted<T: FromStr>(&self, skipped: usize) -> Result<Vec<T>> {
        let mut words = self.words().skip(skipped);
        let count: usize = self.parse(words.next().unwrap_or_default())?;
        let numbers = words.map(|word| self.parse(word)).collect::<Result<Vec<T>>>()?;
        let fault = self.fault(format!("{} announces {count} values, but has {}", self.key, numbers.len()));
        (numbers.len() == count).then_some(numbers).ok_or(fault)
    }

    /// The two halves of each innermost `{one, other}`.
    pub fn pairs(&self) -> impl Iterator<Item = (&'a str, &'a str)> + use<'a> {
        let innermost = self.value.split('{').filter_map(|part| part.split_once('}')?.0.split_once(','));
        innermost.map(|(one, other)| (one.trim(), other.trim()))
    }

    /// The rest, if the value starts with these words.
    pub fn after(&self, start: &str) -> Option<Self> {
        let mut value = self.value;
        for wanted in start.split(' ') {
            let (word, rest) = value.split_at(value.find([' ', '\t', '{']).unwrap_or(value.len()));
            value = word.eq_ignore_ascii_case(wanted).then(|| rest.trim_start())?;
        }
        Some(Self { value, ..*self })
    }
}

pub struct Section<'a> {
    /// Its line, with the text between the angle brackets as the value.
    pub title: Setting<'a>,
    settings: HashMap<String, Vec<Setting<'a>>>,
}

impl<'a> Section<'a> {
    pub fn all(&self, key: &str) -> impl DoubleEndedIterator<Item = Setting<'a>> {
        self.settings.get(&key.to_ascii_lowercase()).into_iter().flatten().copied()
    }

    /// Of several, the last holds.
    pub fn get(&self, key: &str) -> Option<Setting<'a>> {
        self.all(key).next_back()
    }

    pub fn require(&self, key: &str) -> Result<Setting<'a>> {
        self.get(key).ok_or_else(|| self.title.fault(format!("this section lacks {key}")))
    }

    /// Without the key, the first option holds.
    pub fn choose<T: Clone>(&self, key: &str, options: &[(&str, T)]) -> Result<T> {
        self.get(key).map_or(Ok(options[0].1.clone()), |setting| setting.choose(setting.value, options))
    }

    /// The first setting whose key starts so.
    pub fn starting_with(&self, start: &str) -> Option<Setting<'a>> {
        let found = self.settings.iter().filter(|(key, _)| key.starts_with(&start.to_ascii_lowercase()));
        found.map(|(_, settings)| settings[0]).min_by_key(|setting| setting.line)
    }
}

/// The first `@key@` in a line.
fn unset_key(line: &str) -> Option<&str> {
    let between = line.split_once('@')?.1.rsplit_once('@')?.0;
    between
        .split('@')
        .find(|key| !key.is_empty() && key.chars().all(|letter| letter.is_alphanumeric() || "_-".contains(letter)))
}

pub fn sections(text: &str) -> Result<Vec<Section<'_>>> {
    let lines = (1..).zip(text.lines().map(str::trim)).filter(|(_, text)| !text.is_empty() && !text.starts_with('#'));
    let mut sections = Vec::<Section<'_>>::new();
    for (line, text) in lines {
        if let Some(key) = unset_key(text) {
            return Err(format!("line {line}: @{key}@ has no value; give it one with --set {key}=VALUE"));
        }
        if let Some(title) = text.strip_prefix('<').and_then(|rest| rest.strip_suffix('>')) {
            let title = Setting { line, key: "the file", value: title.trim() };
            sections.push(Section { title, settings: HashMap::default() });
        } else if let Some(section) = sections.last_mut() {
            let (key, value) = text.split_at(text.find([' ', '\t', ':']).unwrap_or(text.len()));
            let value = value.trim_start_matches([' ', '\t', ':']);
            section.settings.entry(key.to_ascii_lowercase()).or_default().push(Setting { line, key, value });
        }
    }
    Ok(sections)
}

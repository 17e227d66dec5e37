//! The network that a run is replayed on. Times are nanoseconds.

/// How often one phase of a collective pays for a message, on n ranks.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Steps {
    None,
    Constant,
    Linear,
    Logarithmic,
}

/// The size of that message, from the bytes that the root or the last to arrive sends and receives.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Size {
    Sent,
    Received,
    Larger,
    TwiceLarger,
}

/// The two phases of a collective.
pub type Model = [(Steps, Size); 2];

const TREE: Model = [(Steps::Logarithmic, Size::Larger), (Steps::None, Size::Larger)];
const PAIRWISE: Model = [(Steps::Linear, Size::TwiceLarger); 2];
const IN_AND_OUT: Model = [(Steps::Constant, Size::Sent), (Steps::Constant, Size::Received)];

/// The blocking collectives by Dimemas's numbers, each with its value in a trace.
pub const OPERATIONS: [i64; 15] = [8, 7, 13, 14, 15, 16, 17, 18, 11, 12, 9, 10, 80, 168, 30];
const ALLTOALL: usize = 8;
const SCAN: usize = 14;

#[derive(Clone, Debug, PartialEq)]
pub struct Network {
    pub latency: f64,
    /// In MiB/s; 0 is infinite.
    pub bandwidth: f64,
    /// How many transfers a rank can send, and how many it can receive, at once; 0 is any number.
    pub links: [u32; 2],
    /// From this size a message waits for its receive.
    pub eager_limit: u64,
    pub models: [Model; OPERATIONS.len()],
}

impl Network {
    pub fn ideal() -> Self {
        let mut models = [TREE; OPERATIONS.len()];
        (models[ALLTOALL], models[SCAN]) = (PAIRWISE, IN_AND_OUT);
        Self { latency: 0.0, bandwidth: 0.0, links: [1, 1], eager_limit: 32 << 10, models }
    }

    pub fn transfer_time(&self, bytes: u64) -> f64 {
        if self.bandwidth == 0.0 { 0.0 } else { bytes as f64 * 1e9 / (self.bandwidth * f64::from(1 << 20)) }
    }

    pub fn has_contention(&self) -> bool {
        self.bandwidth != 0.0 && self.links != [0, 0]
    }

    /// `call` is the collective's value in a trace.
    pub fn collective_time(&self, call: i64, ranks: usize, [sent, received]: [u64; 2]) -> f64 {
        let model = OPERATIONS.iter().position(|&own| own == call).map_or(IN_AND_OUT, |number| self.models[number]);
        let phase = |(steps, size)| {
            let steps = match steps {
                Steps::None => 0,
                Steps::Constant => 1,
                Steps::Linear => ranks - 1,
                Steps::Logarithmic => ranks.next_power_of_two().ilog2() as usize,
            };
            let bytes = match size {
                Size::Sent => sent,
                Size::Received => received,
                Size::Larger => sent.max(received),
                Size::TwiceLarger => sent.max(received).saturating_mul(2),
            };
            steps as f64 * (self.latency + self.transfer_time(bytes))
        };
        model.into_iter().map(phase).sum()
    }
}

/// A number of 0 or more, and the unit after it.
fn quantity(text: &str) -> Option<(f64, &str)> {
    let number = text.trim().trim_end_matches(|letter: char| letter.is_alphabetic() || letter == '/');
    let unit = &text.trim()[number.len()..];
    number
        .trim_end()
        .parse()
        .ok()
        .filter(|number: &f64| number.is_finite() && *number >= 0.0)
        .map(|number| (number.abs(), unit))
}

/// Reads a latency as a user types it.
pub fn latency(text: &str) -> Result<f64, &'static str> {
    const EXPECTED: &str = "it is not a time such as 2us, 1.5ms or 800ns";
    let (number, unit) = quantity(text).ok_or(EXPECTED)?;
    match &*unit.to_lowercase() {
        "" if number > 0.0 && number < 1.0 => Err("a bare number is nanoseconds; for seconds add `s`"),
        "" | "ns" => Ok(number),
        "us" | "µs" | "μs" => Ok(number * 1e3),
        "ms" => Ok(number * 1e6),
        "s" => Ok(number * 1e9),
        _ => Err(EXPECTED),
    }
}

/// Reads a bandwidth as a user types it, and gives it in MiB/s.
pub fn bandwidth(text: &str) -> Result<f64, &'static str> {
    const EXPECTED: &str = "it is not a rate such as 1000MiB/s, 12.5GB/s or 100Gbit/s";
    if ["inf", "infinite"].iter().any(|word| text.trim().eq_ignore_ascii_case(word)) {
        return Ok(0.0);
    }
    let (number, unit) = quantity(text).ok_or(EXPECTED)?;
    if ["Kb", "Mb", "Gb", "Tb"].iter().any(|prefix| unit.starts_with(prefix)) && !unit.contains("bit") {
        return Err("that may be bits or bytes; write Gbit/s or GB/s");
    }
    let lower = unit.to_lowercase();
    let unit = lower.strip_suffix("/s").unwrap_or(&lower);
    let (prefix, bytes) = match (unit.strip_suffix("bit"), unit.strip_suffix('b')) {
        _ if unit.is_empty() => ("mi", 1.0),
        (Some(prefix), _) => (prefix, 0.125),
        (_, prefix) => (prefix.ok_or(EXPECTED)?, 1.0),
    };
    let (letter, base) = prefix.strip_suffix('i').map_or((prefix, 1000f64), |letter| (letter, 1024.0));
    let power = ["", "k", "m", "g", "t"].iter().position(|own| *own == letter).ok_or(EXPECTED)?;
    Ok(number * bytes * base.powi(power as i32) / f64::from(1 << 20))
}

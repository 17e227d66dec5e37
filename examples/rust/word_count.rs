//! Prints the commonest word of some files, each of which is read on a thread of its own.
//!
//!     KYMO_OUTPUT=trace cargo run -p kymo-example -- docs/*.md && kymo report trace

use std::collections::HashMap;
use std::error::Error;
use std::{env, fs, thread};

type Counts = HashMap<String, usize>;

fn count(path: &str) -> Result<Counts, Box<dyn Error + Send + Sync>> {
    kymo::name_thread(path)?;
    let text = {
        let _read = kymo::scope!("read", "path" = path);
        fs::read_to_string(path)?
    };
    let _count = kymo::scope!("count", "bytes" = text.len());
    let mut counts = Counts::new();
    text.split_whitespace().for_each(|word| *counts.entry(word.to_lowercase()).or_default() += 1);
    Ok(counts)
}

fn main() -> Result<(), Box<dyn Error + Send + Sync>> {
    let _main = kymo::scope!("main");
    let workers: Vec<_> = env::args().skip(1).map(|path| thread::spawn(move || count(&path))).collect();
    let mut total = Counts::new();
    for worker in workers {
        let counts = worker.join().expect("counting does not panic")?;
        let _merge = kymo::scope!("merge");
        counts.into_iter().for_each(|(word, count)| *total.entry(word).or_default() += count);
        kymo::name!("distinct words").counter(total.len() as f64);
    }
    if let Some((word, count)) = total.iter().max_by_key(|&(word, count)| (count, word)) {
        println!("{word} {count}");
    }
    Ok(())
}

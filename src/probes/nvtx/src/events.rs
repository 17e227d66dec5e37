//! Annotations as events.

use std::ffi::CString;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use kymo_format::category::NVTX;
use kymo_format::general::{General, LABEL_KEY, Phase, THREAD_LABEL, Track, Value};
use kymo_probe_support::recorder::{self, NO_NAME};
use kymo_probe_support::registry::Registry;
use kymo_probe_support::{keeping_errno, open};

/// What a library keeps its annotations apart by. The default one is `None`.
pub struct Domain {
    /// Goes before each of its names.
    prefix: Vec<u8>,
}

#[derive(Clone, Copy)]
pub enum Payload {
    Integer(i64),
    Float(f64),
}

#[derive(Clone, Copy)]
pub struct Annotation {
    pub name: u32,
    pub payload: Option<Payload>,
}

impl Annotation {
    pub fn unless_paused(self) -> Option<Self> {
        (self.name != NO_NAME && !recorder::is_paused()).then_some(self)
    }

    pub fn record(self, event: impl FnOnce(u32) -> General) {
        let value = self.payload.map(|payload| match payload {
            Payload::Integer(number) => Value::Integer(number),
            Payload::Float(number) => Value::Float(number),
        });
        recorder::general(event(self.name), value.map(|value| (recorder::intern(NVTX, b"payload"), value)));
    }
}

/// The same text gives the same domain.
pub fn domain(text: &[u8]) -> &'static Domain {
    static DOMAINS: Registry<[usize; 2], Domain> = Registry::new();
    let hash = BuildHasherDefault::<DefaultHasher>::new().hash_one(text) as usize;
    DOMAINS.get_or_make([hash, text.len()], || Domain { prefix: [text, b":"].concat() })
}

/// A message that has been met.
pub struct Known {
    domain: usize,
    pub message: CString,
    /// [`NO_NAME`] if the measurement leaves it out.
    pub name: u32,
}

impl Known {
    #[inline(always)]
    pub fn is_in(&self, domain: Option<&Domain>) -> bool {
        self.domain == key(domain)
    }
}

#[inline(never)]
pub fn known(domain: Option<&Domain>, message: &[u8]) -> &'static Known {
    static KNOWN: Registry<[usize; 2], Known> = Registry::new();
    let text = if message.is_empty() { b"(unnamed)" } else { message };
    let id = match domain {
        None => recorder::intern(NVTX, text),
        Some(domain) => keeping_errno(|| recorder::intern(NVTX, &[&domain.prefix, text].concat())),
    };
    KNOWN.get_or_make([id as usize, key(domain)], || Known {
        domain: key(domain),
        message: CString::new(message).unwrap_or_default(),
        name: if recorder::is_excluded(id) { NO_NAME } else { id },
    })
}

#[inline(always)]
fn key(domain: Option<&Domain>) -> usize {
    domain.map_or(0, |domain| std::ptr::from_ref(domain).addr())
}

#[inline(always)]
pub fn push(domain: Option<&Domain>, annotation: Annotation) {
    if annotation.payload.is_none() {
        return open::begin(key(domain), annotation.name);
    }
    let begun = annotation.unless_paused().inspect(|own| own.record(|name| General::new(Phase::Begin, name)));
    open::push(key(domain), begun.map_or(NO_NAME, |own| own.name));
}

#[inline(always)]
pub fn pop(domain: Option<&Domain>) {
    open::end(key(domain));
}

pub fn mark(annotation: Annotation) {
    annotation.unless_paused().inspect(|own| own.record(|name| General::new(Phase::Instant, name)));
}

/// `tid` is the kernel's id, unless it is the caller's own.
pub fn name_thread(tid: Option<u32>, text: &[u8]) {
    let [label, key] = [THREAD_LABEL, LABEL_KEY].map(|text| recorder::intern("", text.as_bytes()));
    let event = General { thread: tid.map(|tid| Track::Number(tid.into())), ..General::new(Phase::Metadata, label) };
    keeping_errno(|| recorder::general(event, Some((key, Value::Text(text[..text.len().min(1024)].into())))));
}

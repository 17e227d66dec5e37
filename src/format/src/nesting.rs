//! The one rule that turns any sequence of begins and ends into properly nested regions.
//!
//! - An end closes the innermost open region of its name, and with it all that are open inside that one.
//! - An end whose name is not open closes nothing.
//! - A begin at [`MAX_DEPTH`] first closes the innermost region.
//! - What is open when the thread's events run out is closed at the last known time.

/// Beyond any real recursion: only a begin that is repeated without its end gets there.
pub const MAX_DEPTH: usize = 1 << 20;

/// The open regions of one thread, each with a `T` of the user's. Names are small, dense numbers.
#[derive(Clone)]
pub struct Nesting<T> {
    open: Vec<(u32, T)>,
    /// How often each name is open.
    counts: Vec<u32>,
    /// Regions whose begins were lost, as (the depth that they lie above, how many).
    unseen: Vec<(usize, u64)>,
}

impl<T> Default for Nesting<T> {
    fn default() -> Self {
        Self { open: Vec::new(), counts: Vec::new(), unseen: Vec::new() }
    }
}

/// What an end turned out to be.
#[derive(Debug, PartialEq, Eq)]
pub enum Ending {
    /// That of the innermost region, which the caller is to [`Nesting::close`].
    Innermost,
    /// That of an outer region: the caller is to close the innermost, and ask again.
    Outer,
    /// That of a region whose begin was lost.
    Unseen,
    Stray,
}

impl<T> Nesting<T> {
    /// Whether the innermost region must be closed before another can begin.
    #[inline(always)]
    pub fn is_full(&self) -> bool {
        self.open.len() >= MAX_DEPTH
    }

    #[inline(always)]
    pub fn begin(&mut self, name: u32, value: T) {
        if name as usize >= self.counts.len() {
            self.counts.resize(name as usize + 1, 0);
        }
        self.counts[name as usize] += 1;
        self.open.push((name, value));
    }

    #[inline(always)]
    pub fn judge_end(&mut self, name: u32) -> Ending {
        if let Some((depth, count)) = self.unseen.last_mut()
            && *depth == self.open.len()
        {
            *count -= 1;
            self.unseen.pop_if(|(_, count)| *count == 0);
            return Ending::Unseen;
        }
        match self.open.last() {
            Some((innermost, _)) if *innermost == name => Ending::Innermost,
            _ if self.is_open(name) => Ending::Outer,
            _ => Ending::Stray,
        }
    }

    /// Closes the innermost region.
    #[inline(always)]
    pub fn close(&mut self) -> Option<(u32, T)> {
        self.unseen.pop_if(|(depth, _)| *depth == self.open.len());
        let (name, value) = self.open.pop()?;
        self.counts[name as usize] -= 1;
        Some((name, value))
    }

    /// Accounts for one lost end. Returns whether it was that of the innermost region, which is then to be closed.
    pub fn judge_lost_end(&mut self) -> bool {
        let innermost = self.open.last().map_or(u32::MAX, |(name, _)| *name);
        self.judge_end(innermost) == Ending::Innermost
    }

    /// Accounts for lost begins whose ends are yet to come.
    pub fn begin_unseen(&mut self, count: u64) {
        match self.unseen.last_mut() {
            Some((depth, known)) if *depth == self.open.len() => *known = known.saturating_add(count),
            _ if count > 0 => self.unseen.push((self.open.len(), count)),
            _ => {}
        }
    }

    #[inline(always)]
    pub fn is_open(&self, name: u32) -> bool {
        self.counts.get(name as usize).is_some_and(|&count| count > 0)
    }

    /// The open regions, outermost first.
    pub fn open(&self) -> &[(u32, T)] {
        &self.open
    }

    #[inline(always)]
    pub fn innermost_mut(&mut self) -> Option<&mut T> {
        self.open.last_mut().map(|(_, value)| value)
    }

    /// Forgets everything, and keeps the memory for another thread.
    pub fn clear(&mut self) {
        while self.close().is_some() {}
        self.unseen.clear();
    }
}

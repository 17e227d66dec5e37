//! Protocol buffers, written in place. A generated encoder would build and measure a message for every event.

/// The numbers of the fields that are used, from Perfetto's `perfetto_trace.proto`.
pub mod field {
    pub const PACKET: u32 = 1;

    pub mod packet {
        pub const TIMESTAMP: u32 = 8;
        pub const SEQUENCE: u32 = 10;
        pub const TRACK_EVENT: u32 = 11;
        pub const INTERNED_DATA: u32 = 12;
        pub const FLAGS: u32 = 13;
        pub const DEFAULTS: u32 = 59;
        pub const TRACK_DESCRIPTOR: u32 = 60;
        /// In the defaults.
        pub const TRACK_EVENT_DEFAULTS: u32 = 11;
    }

    pub mod event {
        pub const CATEGORY_ID: u32 = 3;
        pub const ANNOTATION: u32 = 4;
        pub const LEGACY: u32 = 6;
        pub const TYPE: u32 = 9;
        pub const NAME_ID: u32 = 10;
        pub const TRACK: u32 = 11;
        pub const SOURCE_ID: u32 = 34;
        pub const COUNTER_VALUE: u32 = 44;
        pub const FLOW: u32 = 47;
        pub const TERMINATING_FLOW: u32 = 48;
    }

    pub mod legacy {
        pub const PHASE: u32 = 2;
        pub const ID: u32 = 6;
        pub const ID_SCOPE: u32 = 7;
    }

    pub mod interned {
        pub const CATEGORY: u32 = 1;
        pub const NAME: u32 = 2;
        pub const SOURCE: u32 = 4;
        /// In each of those.
        pub const ID: u32 = 1;
        pub const TEXT: u32 = 2;
        pub const LINE: u32 = 4;
    }

    pub mod track {
        pub const UUID: u32 = 1;
        pub const NAME: u32 = 2;
        pub const PROCESS: u32 = 3;
        pub const THREAD: u32 = 4;
        pub const PARENT: u32 = 5;
        pub const COUNTER: u32 = 8;
        /// In the process and the thread.
        pub const PID: u32 = 1;
        pub const TID: u32 = 2;
        pub const THREAD_NAME: u32 = 5;
        pub const PROCESS_NAME: u32 = 6;
    }

    pub mod annotation {
        pub const BOOLEAN: u32 = 2;
        pub const UNSIGNED: u32 = 3;
        pub const INTEGER: u32 = 4;
        pub const FLOAT: u32 = 5;
        pub const TEXT: u32 = 6;
        pub const JSON: u32 = 9;
        pub const NAME: u32 = 10;
        pub const ENTRY: u32 = 11;
        pub const ITEM: u32 = 12;
    }
}

const VARINT: u32 = 0;
const FIXED: u32 = 1;
const DELIMITED: u32 = 2;

#[inline(always)]
fn varint(block: &mut Vec<u8>, mut number: u64) {
    while number >= 0x80 {
        block.push(number as u8 | 0x80);
        number >>= 7;
    }
    block.push(number as u8);
}

#[cold]
fn set_long_length(block: &mut Vec<u8>, start: usize) {
    let mut length = Vec::new();
    varint(&mut length, (block.len() - start) as u64);
    block.splice(start - 1..start, length);
}

/// Appends fields to a message.
pub struct Fields<'a>(pub &'a mut Vec<u8>);

impl Fields<'_> {
    #[inline(always)]
    fn key(&mut self, field: u32, kind: u32) {
        varint(self.0, (field << 3 | kind).into());
    }

    #[inline(always)]
    pub fn number(&mut self, field: u32, number: impl Into<u64>) {
        self.key(field, VARINT);
        varint(self.0, number.into());
    }

    #[inline(always)]
    pub fn fixed(&mut self, field: u32, bits: u64) {
        self.key(field, FIXED);
        self.0.extend_from_slice(&bits.to_le_bytes());
    }

    pub fn text(&mut self, field: u32, text: &str) {
        self.key(field, DELIMITED);
        varint(self.0, text.len() as u64);
        self.0.extend_from_slice(text.as_bytes());
    }

    /// Most messages are short enough for a length of one byte, which is filled in afterwards.
    #[inline(always)]
    pub fn message(&mut self, field: u32, fill: impl FnOnce(&mut Self)) {
        self.key(field, DELIMITED);
        self.0.push(0);
        let start = self.0.len();
        fill(self);
        match self.0.len() - start {
            length @ ..0x80 => self.0[start - 1] = length as u8,
            _ => set_long_length(self.0, start),
        }
    }
}

//! Why a call failed. C gets the status, and the message from `kymo_last_error`.

use std::borrow::Cow;
use std::ffi::{CStr, CString};
use std::fmt;

use crate::boundary::c_types as c;

/// What kind of failure it was. The numbers are those of `kymo.h`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(i32)]
#[non_exhaustive]
pub enum Status {
    Write = c::KYMO_ERROR_WRITE,
    Invalid = c::KYMO_ERROR_INVALID,
    TooLarge = c::KYMO_ERROR_TOO_LARGE,
    Handle = c::KYMO_ERROR_HANDLE,
    LockTimeout = c::KYMO_ERROR_LOCK_TIMEOUT,
    Read = c::KYMO_ERROR_READ,
    Database = c::KYMO_ERROR_DATABASE,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error {
    pub status: Status,
    /// Recording fails only with fixed messages, so that it need not allocate.
    pub(crate) message: Cow<'static, CStr>,
}

impl Error {
    pub fn new(status: Status, message: impl fmt::Display) -> Self {
        let message = CString::new(message.to_string().replace('\0', "\\x00")).unwrap_or_default();
        Self { status, message: message.into() }
    }

    pub(crate) const fn fixed(status: Status, message: &'static CStr) -> Self {
        Self { status, message: Cow::Borrowed(message) }
    }

    pub(crate) const fn invalid(message: &'static CStr) -> Self {
        Self::fixed(Status::Invalid, message)
    }
}

impl fmt::Display for Error {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&self.message.to_string_lossy())
    }
}

impl std::error::Error for Error {}

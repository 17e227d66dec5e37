//! Puts the files that `kymo` carries where they can be used: under a prefix, or else in a cache.

use std::fs::{self, DirBuilder, Permissions};
use std::io::{self, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{DirBuilderExt, MetadataExt, PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::{env, iter};

use rustix::fs::{Access, access};
use rustix::process::geteuid;
use tempfile::{Builder, NamedTempFile};

use crate::{About, Error, Result, remove_if_there};

/// Holds the digest of the build that a prefix was installed from.
const STAMP: &str = "lib/kymo/digest";
const ELF: &[u8] = b"\x7fELF";

pub struct Item {
    /// Below the prefix.
    pub path: &'static str,
    pub bytes: &'static [u8],
}

pub struct Payload {
    /// Of all the items' bytes.
    pub digest: &'static str,
    pub items: &'static [Item],
}

impl Payload {
    /// Installs the items, `more` files by their paths, and this executable. Each file is replaced by a rename, which
    /// running programs don't see.
    pub fn install(&self, prefix: &Path, more: &[(String, Vec<u8>)]) -> Result<()> {
        let this = Path::new("/proc/self/exe");
        let executable = fs::read(this).about(this)?;
        // Until all is in place, an older `kymo` here turns to its cache.
        remove_if_there(&prefix.join(STAMP))?;
        for item in self.items {
            replace(&prefix.join(item.path), item.bytes)?;
        }
        more.iter().try_for_each(|(path, bytes)| replace(&prefix.join(path), bytes))?;
        let link = prefix.join("lib/libkymo.so");
        let draft = Builder::new().make_in(prefix.join("lib"), |draft| symlink("libkymo.so.0", draft));
        draft.and_then(|draft| Ok(draft.persist(&link)?)).about(&link)?;
        replace(&prefix.join("bin/kymo"), &executable)?;
        replace(&prefix.join(STAMP), self.digest.as_bytes())
    }

    /// Returns a prefix from which the libraries at `paths` can be loaded, unpacking them if need be.
    pub fn provide(&self, paths: &[&str]) -> Result<PathBuf> {
        let wanted: Vec<&Item> = self.items.iter().filter(|item| paths.contains(&item.path)).collect();
        if let Some(prefix) = self.installation(&wanted) {
            return Ok(prefix);
        }
        self.in_first_cache(|prefix| match suits_loader(prefix) {
            true => wanted.iter().try_for_each(|item| item.unpack(prefix)),
            false => Err(Error::new(prefix, "LD_PRELOAD can't name this path")),
        })
    }

    /// A directory of the user's for what is made out of this build's files.
    pub fn cache(&self) -> Result<PathBuf> {
        self.in_first_cache(|cache| {
            fs::create_dir_all(cache).and_then(|()| Ok(access(cache, Access::WRITE_OK)?)).about(cache)
        })
    }

    /// The first in which `prepare` succeeds.
    fn in_first_cache(&self, prepare: impl Fn(&Path) -> Result<()>) -> Result<PathBuf> {
        let unpack = |cache: Result<PathBuf>| {
            let prefix = cache?.join(self.digest);
            prepare(&prefix).map(|()| prefix)
        };
        let temporary = iter::once(env::temp_dir()).map(|directory| private_directory_in(&directory));
        let mut attempts = user_cache().map(Ok).into_iter().chain(temporary).map(unpack);
        attempts.find_map(Result::ok).map_or_else(|| unpack(private_directory_in(Path::new("/tmp"))), Ok)
    }

    /// The prefix that this executable is in, if that was installed from this build.
    fn installation(&self, wanted: &[&Item]) -> Option<PathBuf> {
        let prefix = env::current_exe().ok()?.ancestors().nth(2)?.to_owned();
        let is_ours = fs::read(prefix.join(STAMP)).is_ok_and(|digest| digest == self.digest.as_bytes());
        (is_ours && suits_loader(&prefix) && wanted.iter().all(|item| item.is_loadable(&prefix))).then_some(prefix)
    }
}

impl Item {
    /// Asking for the right to execute also finds a file system that is mounted `noexec`.
    fn is_loadable(&self, prefix: &Path) -> bool {
        let path = prefix.join(self.path);
        let rights = if self.bytes.starts_with(ELF) { Access::READ_OK | Access::EXEC_OK } else { Access::READ_OK };
        self.fits(&path).unwrap_or(false) && access(&path, rights).is_ok()
    }

    fn fits(&self, path: &Path) -> io::Result<bool> {
        Ok(fs::metadata(path)?.len() == self.bytes.len() as u64)
    }

    fn unpack(&self, prefix: &Path) -> Result<()> {
        let path = prefix.join(self.path);
        match self.fits(&path) {
            Ok(true) => {}
            Ok(false) => replace(&path, self.bytes)?,
            // Of the ranks that start together the first wins. On NFS, replacing its file would crash its program.
            Err(_) => match draft(&path, self.bytes).and_then(|draft| Ok(draft.persist_noclobber(&path)?)) {
                Err(error) if error.kind() == io::ErrorKind::AlreadyExists => {}
                placed => drop(placed.about(&path)?),
            },
        }
        self.is_loadable(prefix).then_some(()).ok_or_else(|| Error::new(&path, "libraries can't be loaded from here"))
    }
}

/// The loader splits `LD_PRELOAD` at spaces and colons, expands `$`, and knows no way to quote them.
fn suits_loader(prefix: &Path) -> bool {
    prefix.is_absolute() && !prefix.as_os_str().as_bytes().iter().any(|byte| b" :$".contains(byte))
}

fn user_cache() -> Option<PathBuf> {
    let named = env::var_os("XDG_CACHE_HOME").map(PathBuf::from).filter(|cache| cache.is_absolute());
    Some(named.or_else(|| Some(env::home_dir()?.join(".cache")))?.join("kymo"))
}

/// Code is loaded from there, so it must not be a directory that someone else has prepared.
fn private_directory_in(shared: &Path) -> Result<PathBuf> {
    let user = geteuid().as_raw();
    let directory = shared.join(format!("kymo-libraries-{user}"));
    DirBuilder::new().recursive(true).mode(0o700).create(&directory).about(&directory)?;
    let found = fs::symlink_metadata(&directory).about(&directory)?;
    if !found.is_dir() || found.uid() != user || found.mode() & 0o077 != 0 {
        return Err(Error::new(&directory, "it is not this user's alone"));
    }
    Ok(directory)
}

/// The finished file, under a temporary name beside `path`.
fn draft(path: &Path, bytes: &[u8]) -> io::Result<NamedTempFile> {
    let directory = path.parent().unwrap_or(path);
    fs::create_dir_all(directory)?;
    let mut file = NamedTempFile::new_in(directory)?;
    file.as_file_mut().write_all(bytes)?;
    let mode = if bytes.starts_with(ELF) { 0o755 } else { 0o644 };
    file.as_file().set_permissions(Permissions::from_mode(mode))?;
    file.as_file().sync_all()?;
    Ok(file)
}

fn replace(path: &Path, bytes: &[u8]) -> Result<()> {
    draft(path, bytes).and_then(|draft| Ok(draft.persist(path)?)).map(drop).about(path)
}

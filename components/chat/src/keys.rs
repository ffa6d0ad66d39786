//! API keys: from the environment, the system keyring, or a file that only its owner reads.
//! A stored key belongs to one origin and is given to no other. Every function here may block.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::{fmt, fs, io};

use etcetera::BaseStrategy;
use url::form_urlencoded::byte_serialize;

use crate::{Choice, Error};

/// A secret. It has no `Display`, and its `Debug` hides it.
#[derive(Clone)]
pub struct Key(String);

impl Key {
    /// Takes a key as pasted or saved. `None` if it is blank.
    pub(crate) fn new(text: &str) -> Option<Self> {
        let text = text.trim_start_matches('\u{feff}').trim();
        (!text.is_empty()).then(|| Self(text.into()))
    }

    pub(crate) fn expose(&self) -> &str {
        &self.0
    }
}

impl fmt::Debug for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Key(…)")
    }
}

/// Where a key is kept.
#[derive(Clone, Debug, Eq, PartialEq)]
pub enum Place {
    Environment(&'static str),
    Keyring,
    File(PathBuf),
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Environment(variable) => write!(f, "the environment variable {variable}"),
            Self::Keyring => f.write_str("the system keyring"),
            Self::File(path) => write!(f, "the file {}", path.display()),
        }
    }
}

/// The key for a model, and where it was found.
pub fn find(choice: &Choice) -> Option<(Key, Place)> {
    let origin = origin(choice).ok()?;
    let variable = choice.key_variable();
    let from_environment = || {
        Some((
            Key::new(&std::env::var(variable).ok()?)?,
            Place::Environment(variable),
        ))
    };
    let from_keyring = || {
        Some((
            Key::new(&entry(&origin).ok()?.get_password().ok()?)?,
            Place::Keyring,
        ))
    };
    let from_file = || {
        let path = file(&origin).ok()?;
        Some((
            Key::new(&fs::read_to_string(&path).ok()?)?,
            Place::File(path),
        ))
    };
    from_environment().or_else(from_keyring).or_else(from_file)
}

/// Keeps a key for the model's address, and says where.
pub fn store(choice: &Choice, key: &str) -> Result<Place, Error> {
    let key = Key::new(key).ok_or_else(|| Error::Key("the key is empty".into()))?;
    let origin = origin(choice)?;
    let path = file(&origin)?;
    if entry(&origin)
        .and_then(|entry| entry.set_password(key.expose()))
        .is_ok()
    {
        return remove(&path).map(|()| Place::Keyring);
    }
    write_private(&path, key.expose()).map_err(|error| file_error(&path, &error))?;
    Ok(Place::File(path))
}

/// Removes the stored key for the model's address, if there is one.
pub fn forget(choice: &Choice) -> Result<(), Error> {
    let origin = origin(choice)?;
    remove(&file(&origin)?)?;
    match entry(&origin).map(|entry| entry.delete_credential()) {
        Ok(Ok(()) | Err(keyring::Error::NoEntry)) | Err(_) => Ok(()),
        Ok(Err(error)) => Err(Error::Key(format!("the keyring kept the key: {error}"))),
    }
}

fn origin(choice: &Choice) -> Result<String, Error> {
    let endpoint = choice
        .endpoint()
        .ok_or_else(|| Error::Key("a local model takes no key".into()))?;
    Ok(endpoint.origin().ascii_serialization())
}

fn entry(origin: &str) -> keyring::Result<keyring::Entry> {
    keyring::Entry::new("trimtab", origin)
}

fn file(origin: &str) -> Result<PathBuf, Error> {
    let folders =
        etcetera::choose_base_strategy().map_err(|error| Error::Key(error.to_string()))?;
    let name: String = byte_serialize(origin.as_bytes()).collect();
    Ok(folders.config_dir().join("trimtab/keys").join(name))
}

fn write_private(path: &Path, text: &str) -> io::Result<()> {
    let folder = path.parent().expect("a key file is in a folder");
    fs::create_dir_all(folder)?;
    // A temporary file is created with mode 0600.
    let mut file = tempfile::NamedTempFile::new_in(folder)?;
    file.write_all(text.as_bytes())?;
    file.persist(path)?;
    Ok(())
}

fn remove(path: &Path) -> Result<(), Error> {
    match fs::remove_file(path) {
        Err(error) if error.kind() != io::ErrorKind::NotFound => Err(file_error(path, &error)),
        _ => Ok(()),
    }
}

fn file_error(path: &Path, error: &io::Error) -> Error {
    Error::Key(format!("cannot write {}: {error}", path.display()))
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::PermissionsExt;

    use super::*;

    #[test]
    fn only_the_owner_reads_a_key_file() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("key");
        fs::write(&path, "old and readable").unwrap();
        write_private(&path, "new").unwrap();
        assert_eq!(
            fs::metadata(&path).unwrap().permissions().mode() & 0o777,
            0o600
        );
        assert_eq!(fs::read_to_string(path).unwrap(), "new");
    }

    #[test]
    fn a_key_is_trimmed_and_never_printed() {
        let key = Key::new("\u{feff} sk-secret\r\n").unwrap();
        assert_eq!(key.expose(), "sk-secret");
        assert!(!format!("{key:?}").contains("secret"));
    }
}

//! Compiled kernels on disk, so that a second process need not compile them.
//!
//! An entry is a checksum and then a cubin, and appears whole or not at all. The cache is only a
//! shortcut: a damaged entry is replaced, and a folder that cannot be written is ignored. Past
//! its capacity, the entries that have gone unused for longest are deleted.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::SystemTime;
use std::{env, fs, io};

use xxhash_rust::xxh3::xxh3_128_with_seed;

/// The most bytes that the entries take together.
const CAPACITY: u64 = 256 << 20;
/// An entry is named by a key of this many hexadecimal digits and an extension. While it is being
/// written, its name has more after that.
const KEY_DIGITS: usize = 32;
const EXTENSION: &str = ".cubin";

pub struct DiskCache {
    folder: Option<PathBuf>,
    capacity: u64,
}

impl DiskCache {
    /// `ISOBIT_CACHE` (empty for no cache), or else `isobit` in the user's cache folder.
    pub fn from_environment() -> Self {
        let folder = env::var_os("ISOBIT_CACHE").map(PathBuf::from).or_else(|| {
            let set = ["XDG_CACHE_HOME", "LOCALAPPDATA"]
                .iter()
                .filter_map(env::var_os)
                .map(PathBuf::from);
            let mut caches = set.chain(env::home_dir().map(|home| home.join(".cache")));
            Some(caches.find(|cache| cache.is_absolute())?.join("isobit"))
        });
        Self { folder: folder.filter(|folder| !folder.as_os_str().is_empty()), capacity: CAPACITY }
    }

    /// The entry for `key`, made by `build` unless a sound one is stored.
    pub fn get<E>(
        &self,
        key: u128,
        build: impl FnOnce() -> Result<Vec<u8>, E>,
    ) -> Result<Vec<u8>, E> {
        let Some(folder) = &self.folder else { return build() };
        let name = format!("{key:0KEY_DIGITS$x}{EXTENSION}");
        let path = folder.join(&name);
        let checksum = |cubin: &[u8]| xxh3_128_with_seed(cubin, key as u64).to_le_bytes();
        if let Some((stored, cubin)) = fs::read(&path).unwrap_or_default().split_first_chunk()
            && *stored == checksum(cubin)
        {
            let entry = fs::File::options().write(true).open(&path);
            let _ = entry.and_then(|entry| entry.set_modified(SystemTime::now()));
            return Ok(cubin.to_vec());
        }
        let cubin = build()?;
        let store = || -> io::Result<()> {
            fs::create_dir_all(folder)?;
            let mut file = tempfile::NamedTempFile::with_prefix_in(&name, folder)?;
            file.write_all(&[&checksum(&cubin)[..], &cubin].concat())?;
            file.persist(&path)?;
            evict(folder, self.capacity)
        };
        let _ = store();
        Ok(cubin)
    }
}

/// Whether the cache made a file of this name. The folder may hold others.
fn is_entry(name: &str) -> bool {
    name.split_at_checked(KEY_DIGITS).is_some_and(|(key, rest)| {
        key.bytes().all(|digit| digit.is_ascii_hexdigit()) && rest.starts_with(EXTENSION)
    })
}

/// Keeps the newest entries that fit `capacity`, and deletes the rest.
fn evict(folder: &Path, capacity: u64) -> io::Result<()> {
    let mut entries = Vec::new();
    for file in fs::read_dir(folder)?.flatten() {
        // Another process may have deleted the file since it was listed.
        if is_entry(&file.file_name().to_string_lossy())
            && let Ok(about) = file.metadata()
        {
            entries.push((about.modified()?, about.len(), file.path()));
        }
    }
    entries.sort();
    let mut total = 0;
    for (_, bytes, path) in entries.into_iter().rev() {
        total += bytes;
        if total > capacity {
            let _ = fs::remove_file(path);
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn get(cache: &DiskCache, key: u128, fresh: &[u8]) -> Vec<u8> {
        cache.get(key, || Ok::<_, ()>(fresh.to_vec())).unwrap()
    }

    #[test]
    fn an_entry_is_reused_until_it_is_damaged() {
        let folder = tempfile::tempdir().unwrap();
        let cache = DiskCache { folder: Some(folder.path().join("new")), capacity: CAPACITY };
        assert_eq!(get(&cache, 7, b"first"), b"first");
        assert_eq!(get(&cache, 7, b"second"), b"first");
        assert_eq!(get(&cache, 8, b"other"), b"other");

        let path = folder.path().join(format!("new/{:032x}.cubin", 7));
        let whole = fs::read(&path).unwrap();
        for damaged in [&whole[..whole.len() - 1], &whole[..3], &[0; 40], &[]] {
            fs::write(&path, damaged).unwrap();
            assert_eq!(get(&cache, 7, b"rebuilt"), b"rebuilt");
            assert_eq!(get(&cache, 7, b"again"), b"rebuilt");
        }
    }

    #[test]
    fn the_entries_used_longest_ago_are_evicted_and_other_files_stay() {
        let folder = tempfile::tempdir().unwrap();
        let cache = DiskCache { folder: Some(folder.path().to_owned()), capacity: 3 * (16 + 3) };
        fs::write(folder.path().join("mine.cubin"), [0; 1000]).unwrap();
        for key in 1..=3 {
            get(&cache, key, b"old");
            let entry = fs::File::open(folder.path().join(format!("{key:032x}.cubin"))).unwrap();
            let long_ago = SystemTime::UNIX_EPOCH + std::time::Duration::from_secs(key as u64);
            entry.set_modified(long_ago).unwrap();
        }
        assert_eq!(get(&cache, 1, b"new"), b"old");
        get(&cache, 4, b"old");
        let kept = [1, 3, 4, 2].map(|key| get(&cache, key, b"new"));
        assert_eq!(kept, [b"old", b"old", b"old", b"new"]);
        assert!(folder.path().join("mine.cubin").exists());
        assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 4);
    }

    #[test]
    fn a_folder_that_cannot_be_made_is_ignored() {
        let file = tempfile::NamedTempFile::new().unwrap();
        let cache =
            DiskCache { folder: Some(file.path().join("below-a-file")), capacity: CAPACITY };
        assert_eq!(get(&cache, 1, b"first"), b"first");
        assert_eq!(get(&cache, 1, b"second"), b"second");
    }

    #[test]
    fn concurrent_writers_leave_whole_entries() {
        let folder = tempfile::tempdir().unwrap();
        let cache = DiskCache { folder: Some(folder.path().to_owned()), capacity: CAPACITY };
        std::thread::scope(|scope| {
            for _ in 0..8 {
                scope.spawn(|| {
                    for key in 0..20 {
                        let cubin = vec![key as u8; 100_000];
                        assert_eq!(get(&cache, key, &cubin), cubin);
                    }
                });
            }
        });
        assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 20);
    }
}

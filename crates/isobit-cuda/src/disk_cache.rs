//! Compiled kernels on disk, so that a second process need not compile them.
//!
//! An entry is a checksum and then a cubin, and appears whole or not at all. The cache is only a
//! shortcut: a damaged entry is replaced, and a folder that cannot be written is ignored.

use std::io::Write;
use std::path::PathBuf;
use std::{env, fs, io};

use xxhash_rust::xxh3::xxh3_128_with_seed;

pub struct DiskCache {
    folder: Option<PathBuf>,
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
        Self { folder: folder.filter(|folder| !folder.as_os_str().is_empty()) }
    }

    /// The entry for `key`, made by `build` unless a sound one is stored.
    pub fn get<E>(
        &self,
        key: u128,
        build: impl FnOnce() -> Result<Vec<u8>, E>,
    ) -> Result<Vec<u8>, E> {
        let Some(folder) = &self.folder else { return build() };
        let path = folder.join(format!("{key:032x}.cubin"));
        let checksum = |cubin: &[u8]| xxh3_128_with_seed(cubin, key as u64).to_le_bytes();
        if let Some((stored, cubin)) = fs::read(&path).unwrap_or_default().split_first_chunk()
            && *stored == checksum(cubin)
        {
            return Ok(cubin.to_vec());
        }
        let cubin = build()?;
        let store = || -> io::Result<()> {
            fs::create_dir_all(folder)?;
            let mut file = tempfile::NamedTempFile::new_in(folder)?;
            file.write_all(&[&checksum(&cubin)[..], &cubin].concat())?;
            file.persist(&path)?;
            Ok(())
        };
        let _ = store();
        Ok(cubin)
    }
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
        let cache = DiskCache { folder: Some(folder.path().join("new")) };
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
    fn a_folder_that_cannot_be_made_is_ignored() {
        let file = tempfile::NamedTempFile::new().unwrap();
        let cache = DiskCache { folder: Some(file.path().join("below-a-file")) };
        assert_eq!(get(&cache, 1, b"first"), b"first");
        assert_eq!(get(&cache, 1, b"second"), b"second");
    }

    #[test]
    fn concurrent_writers_leave_whole_entries() {
        let folder = tempfile::tempdir().unwrap();
        let cache = DiskCache { folder: Some(folder.path().to_owned()) };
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

//! Constant arrays that a device keeps between calls.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use isobit_core::{Buffer, DType};

const MOST_BYTES: usize = 256 << 20;
const MOST_TABLES: usize = 256;

/// What a table holds, the length of the transform that it serves, and its type.
pub type Key = (&'static str, usize, DType);

/// A buffer for each stored part.
pub type Table = Vec<Arc<Buffer>>;

/// The least recently used comes first.
#[derive(Default)]
pub struct Tables(Mutex<Vec<(Key, Table)>>);

fn bytes(table: &Table) -> usize {
    table.iter().map(|buffer| buffer.bytes()).sum()
}

impl Tables {
    fn entries(&self) -> MutexGuard<'_, Vec<(Key, Table)>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn get(&self, key: Key) -> Option<Table> {
        let mut entries = self.entries();
        let place = entries.iter().rposition(|entry| entry.0 == key)?;
        entries[place..].rotate_left(1);
        entries.last().map(|entry| entry.1.clone())
    }

    /// Keeps a table if it fits, and drops the oldest to make room.
    pub fn keep(&self, key: Key, table: Table) {
        if bytes(&table) > MOST_BYTES {
            return;
        }
        // Buffers are freed after the lock is, since that may call a driver.
        let mut dropped = Vec::new();
        let mut entries = self.entries();
        entries.push((key, table));
        while entries.len() > MOST_TABLES
            || entries.iter().map(|entry| bytes(&entry.1)).sum::<usize>() > MOST_BYTES
        {
            dropped.push(entries.remove(0));
        }
    }

    pub fn clear(&self) {
        let _dropped = std::mem::take(&mut *self.entries());
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_least_recently_used_table_makes_room() {
        let tables = Tables::default();
        let key = |len| ("twiddles", len, DType::F32);
        let keep = |len, bytes| tables.keep(key(len), vec![Arc::new(Buffer::new((), bytes))]);
        keep(1, MOST_BYTES / 2);
        keep(2, MOST_BYTES / 2);
        tables.get(key(1));
        keep(3, 1);
        keep(4, MOST_BYTES + 1);
        assert_eq!(
            [1, 2, 3, 4].map(|len| tables.get(key(len)).is_some()),
            [true, false, true, false]
        );

        (10..1000).for_each(|len| keep(len, 1));
        assert_eq!(tables.entries().len(), MOST_TABLES);
    }
}

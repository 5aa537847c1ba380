//! Keys with few different ranks, which one pass sorts however far apart those are.

use super::radix::DIGITS;

/// The most different ranks. The table is then still so empty that few of them share a slot.
const MOST_RANKS: usize = 32;

/// A hash table of the different ranks of some keys.
pub struct FewRanks {
    ranks: [u64; DIGITS],
    /// How often each occurs. An empty slot has 0.
    counts: [u32; DIGITS],
    /// The place of each in ascending order.
    digits: [u8; DIGITS],
}

/// The first slot at which a rank may be, by Fibonacci hashing.
#[inline(always)]
fn home(rank: u64) -> u8 {
    (rank.wrapping_mul(0x9E37_79B9_7F4A_7C15) >> 56) as u8
}

impl FewRanks {
    /// A shorter row does not pay for a table that may be of no use.
    pub const SHORTEST_ROW: usize = 512;

    /// `None` as soon as there are too many.
    #[inline(always)]
    pub fn of(ranks: impl Iterator<Item = u64>) -> Option<Self> {
        let mut table = Self { ranks: [0; DIGITS], counts: [0; DIGITS], digits: [0; DIGITS] };
        let mut different = 0;
        for rank in ranks {
            let mut slot = usize::from(home(rank));
            while table.ranks[slot] != rank || table.counts[slot] == 0 {
                if table.counts[slot] > 0 {
                    slot = (slot + 1) % DIGITS;
                    continue;
                }
                if different == MOST_RANKS {
                    return None;
                }
                (table.ranks[slot], different) = (rank, different + 1);
                break;
            }
            table.counts[slot] += 1;
        }
        table.number_ranks();
        Some(table)
    }

    fn filled_slots(&self) -> impl Iterator<Item = usize> {
        (0..DIGITS).filter(|&slot| self.counts[slot] > 0)
    }

    fn number_ranks(&mut self) {
        let mut slots: Vec<usize> = self.filled_slots().collect();
        slots.sort_by_key(|&slot| self.ranks[slot]);
        slots.into_iter().enumerate().for_each(|(digit, slot)| self.digits[slot] = digit as u8);
    }

    /// The place of one of the ranks in ascending order.
    #[inline(always)]
    pub fn digit(&self, rank: u64) -> u8 {
        let mut slot = home(rank);
        while self.ranks[usize::from(slot)] != rank {
            slot = slot.wrapping_add(1);
        }
        self.digits[usize::from(slot)]
    }

    /// How often each digit occurs.
    pub fn counts(&self) -> [u32; DIGITS] {
        let mut counts = [0; DIGITS];
        self.filled_slots()
            .for_each(|slot| counts[usize::from(self.digits[slot])] = self.counts[slot]);
        counts
    }
}

//! Searches that read their file in pieces, so that it may be of any size.

use std::io::Read;
use std::path::Path;

use isobit::{AnyArray, Device, FindAlgorithm};

use super::Call;
use crate::input::Bytes;
use crate::report::{Result, unreadable};

/// The bytes in a piece.
const PIECE: usize = 1 << 24;

/// Passes the offsets of the matches to `found`, piece by piece, until it returns false.
fn search(call: &Call<'_>, mut found: impl FnMut(u64, Vec<u32>) -> bool) -> Result<u64> {
    let algorithm = call
        .algorithm(&["texture"])?
        .map_or(FindAlgorithm::Tuned, |_| FindAlgorithm::Texture { run: 64 });
    let pattern = call.flags.pattern.as_ref().map_or(&[][..], |text| text.as_encoded_bytes());
    let mut input = Bytes::open(&call.operands[0])?;
    if call.kept.is_some() && (call.operands[0] == Path::new("-") || !call.operands[0].is_file()) {
        return Err(unreadable(
            &input.name,
            "each device searches it anew, so it must be a file and not a pipe",
        ));
    }
    let (mut piece, mut start) = (Vec::new(), 0);
    loop {
        let read = input
            .by_ref()
            .take(PIECE as u64)
            .read_to_end(&mut piece)
            .map_err(|error| unreadable(&input.name, error))?;
        let goes_on =
            found(start, call.device.array(&piece)?.find_with(pattern, algorithm)?.to_vec()?);
        if read < PIECE || !goes_on {
            return Ok(start + piece.len() as u64);
        }
        // Too few bytes to hold a match stay for the next piece.
        start += piece.drain(..piece.len() + 1 - pattern.len()).len() as u64;
    }
}

/// The offset of the first match as `u64`, or those of all: `u32`, unless the file needs more.
fn offsets(call: &Call<'_>, first_only: bool) -> Result<AnyArray> {
    let mut all: Vec<u64> = Vec::new();
    let len = search(call, |start, offsets| {
        all.extend(offsets.into_iter().map(|offset| start + u64::from(offset)));
        !first_only || all.is_empty()
    })?;
    all.truncate(if first_only { 1 } else { usize::MAX });
    let all = Device::cpu().array(&all)?;
    Ok(if first_only || len > u32::MAX.into() { all.into() } else { all.cast::<u32>()?.into() })
}

fn count(call: &Call<'_>) -> Result<AnyArray> {
    let mut total = 0;
    search(call, |_, offsets| {
        total += offsets.len() as u64;
        true
    })?;
    Ok(Device::cpu().full([], total)?.into())
}

ops! {
    "FILE --pattern TEXT [--algorithm texture]" {
        "find" => |call| offsets(call, false);
        "find_first" => |call| offsets(call, true);
        "count" => |call| count(call);
    }
}

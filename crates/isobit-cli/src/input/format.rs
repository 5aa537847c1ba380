//! Telling a file's format from its first bytes.

use std::path::Path;

/// The format shows within this many bytes.
pub const SIGNATURE_BYTES: u64 = 10;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Format {
    Npy,
    Npz,
    Safetensors,
    MatrixMarket,
    Gzip,
    Text,
}

/// The formats that are mistaken for ours, and what to do with each.
const OTHERS: [(&[u8], &str); 8] = [
    (b"\xD0\xCF\x11\xE0", "an Excel workbook: save the sheet as CSV"),
    (b"PAR1\x15", "a Parquet file: save the table as CSV or .npy"),
    (b"ARROW1\0", "an Arrow file: save the table as CSV or .npy"),
    (b"\x89HDF", "an HDF5 file: save the array as .npy"),
    (b"MATLAB 5.0", "a MATLAB file: save the array as CSV or .npy"),
    (b"\xFD7zXZ", "compressed with xz: pipe it in through xz -dc"),
    (b"\x28\xB5\x2F\xFD", "compressed with zstd: pipe it in through zstd -dc"),
    (b"BZh91AY&SY", "compressed with bzip2: pipe it in through bzip2 -dc"),
];

impl Format {
    /// The format of a file that begins with `start`. Where that says nothing, its name decides, so
    /// that a damaged file gets the message of its own format.
    pub fn of(start: &[u8], path: &Path) -> Result<Self, String> {
        if let Some((_, what)) = OTHERS.iter().find(|other| start.starts_with(other.0)) {
            return Err(format!("it is {what}"));
        }
        Ok(match (start, path.extension().and_then(|extension| extension.to_str())) {
            ([0x93, b'N', b'U', b'M', b'P', b'Y', ..], _) => Self::Npy,
            // The length of its header comes first, and may look like another signature.
            ([_, _, _, _, 0, 0, 0, 0, b'{', ..], _) => Self::Safetensors,
            ([b'P', b'K', 3, 4, ..] | [b'P', b'K', 5, 6, ..], _) => Self::Npz,
            ([0x1F, 0x8B, ..], _) => Self::Gzip,
            _ if start.eq_ignore_ascii_case(b"%%MatrixMa") => Self::MatrixMarket,
            (_, Some("mtx")) => Self::MatrixMarket,
            (_, Some("npy")) => Self::Npy,
            (_, Some("npz")) => Self::Npz,
            (_, Some("safetensors")) => Self::Safetensors,
            _ => Self::Text,
        })
    }
}

//! From bytes to text.

/// Reads UTF-16, with or without its mark, and otherwise UTF-8. All line ends become `\n`.
pub fn text(bytes: &[u8]) -> Result<String, String> {
    let wide = |bytes: &[u8], unit: fn([u8; 2]) -> u16| match bytes.as_chunks::<2>() {
        (pairs, []) => {
            Ok(String::from_utf16_lossy(&pairs.iter().map(|&pair| unit(pair)).collect::<Vec<_>>()))
        }
        _ => Err("it is UTF-16, and ends in the middle of a character"),
    };
    let text = match bytes {
        [b'P', b'K', 3, 4, ..] => {
            return Err("it is a zip archive (.npz or .xlsx): save the array as .npy or CSV".into());
        }
        [0xFF, 0xFE, ..] | [1..=255, 0, ..] => wide(bytes, u16::from_le_bytes)?,
        [0xFE, 0xFF, ..] | [0, 1..=255, ..] => wide(bytes, u16::from_be_bytes)?,
        // Other encodings agree with UTF-8 on numbers.
        _ => String::from_utf8_lossy(bytes).into_owned(),
    };
    if text.contains('\0') {
        return Err("it is neither text nor a .npy file".into());
    }
    Ok(text.trim_start_matches('\u{FEFF}').replace("\r\n", "\n").replace('\r', "\n"))
}

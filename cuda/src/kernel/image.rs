//! Prebuilt code, as it comes from a file.

use super::KernelError;

const FATBIN: [u8; 4] = 0xba55_ed50_u32.to_le_bytes();

/// The bytes for the driver. It takes no length, so a file that is cut short is refused here.
pub(super) fn whole(image: &[u8]) -> Result<&[u8], KernelError> {
    let number = |at: usize, width: usize| {
        let bytes = image.get(at..at + width)?.iter().rev();
        Some(bytes.fold(0u128, |number, &byte| number << 8 | u128::from(byte)))
    };
    let table = |start, entry| Some(number(start, 8)? + number(entry, 2)? * number(entry + 2, 2)?);
    let (kind, end) = if image.starts_with(b"\x7fELF") {
        // The tables of segments and of sections come last.
        ("cubin", table(32, 54).zip(table(40, 58)).map(|(first, second)| first.max(second)))
    } else if image.starts_with(&FATBIN) {
        ("fatbin", number(6, 2).zip(number(8, 8)).map(|(header, body)| header + body))
    } else {
        let text = image.strip_prefix("\u{feff}".as_bytes()).unwrap_or(image);
        if text.windows(8).any(|word| word == b".version") {
            return Ok(text);
        }
        let reason = format!("these {} bytes are not PTX, a cubin or a fatbin", image.len());
        return Err(KernelError::Load { reason });
    };
    if end.is_some_and(|end| end <= image.len() as u128) {
        return Ok(image);
    }
    let reason = format!("the {kind} is cut short after {} bytes", image.len());
    Err(KernelError::Load { reason })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::kernel::{Arch, Source, compile};

    #[test]
    fn a_binary_that_is_cut_short_is_refused() {
        let cubin = compile(&Source::new("__global__ void k() {}"), &[], Arch(90)).unwrap().image;
        let fatbin = [&FATBIN[..], &[1, 0, 16, 0], &8u64.to_le_bytes(), &[0; 8]].concat();
        for image in [cubin, fatbin] {
            assert_eq!(whole(&image), Ok(&image[..]));
            for len in [4, 15, image.len() / 2, image.len() - 1] {
                let message = whole(&image[..len]).unwrap_err().to_string();
                assert!(message.ends_with(&format!("cut short after {len} bytes")), "{message}");
            }
        }
    }

    #[test]
    fn text_is_ptx_only_with_a_version() {
        assert_eq!(whole("\u{feff}.version 7.0".as_bytes()), Ok(&b".version 7.0"[..]));
        for text in ["", "__global__ void k() {}"] {
            assert!(whole(text.as_bytes()).unwrap_err().to_string().contains("are not PTX"));
        }
    }
}

//! Finding what a JSON string must escape, and writing text as such a string.
//!
//! Most of what a server sends is one long text, and `serde_json` looks at it a byte at a time. The
//! `json-escape-simd` crate is faster still on long lines, but it reads past the end of its input
//! and needs room for six times the text.

/// Appends `text` in quotes, exactly as `serde_json` would.
pub(crate) fn write_text(out: &mut Vec<u8>, text: &str) {
    out.push(b'"');
    let mut rest = text.as_bytes();
    while let (clean, [special, after @ ..]) = rest.split_at(skip_plain(rest, 0)) {
        out.extend_from_slice(clean);
        match special {
            b'"' | b'\\' => out.extend_from_slice(&[b'\\', *special]),
            b'\n' => out.extend_from_slice(br"\n"),
            b'\r' => out.extend_from_slice(br"\r"),
            b'\t' => out.extend_from_slice(br"\t"),
            0x08 => out.extend_from_slice(br"\b"),
            0x0c => out.extend_from_slice(br"\f"),
            _ => {
                let digit = |nibble: u8| b"0123456789abcdef"[usize::from(nibble & 15)];
                out.extend_from_slice(&[
                    b'\\',
                    b'u',
                    b'0',
                    b'0',
                    digit(special >> 4),
                    digit(*special),
                ]);
            }
        }
        rest = after;
    }
    out.extend_from_slice(rest);
    out.push(b'"');
}

/// The offset of the next quote, backslash or control character, or else of the end.
#[inline(always)]
pub(super) fn skip_plain(bytes: &[u8], mut at: usize) -> usize {
    const ONES: u64 = u64::from_le_bytes([1; 8]);
    // Most strings and lines are short, and are read eight bytes at a time.
    let mut long_from = at + BLOCK;
    while let Some(word) = bytes.get(at..).and_then(<[u8]>::first_chunk) {
        // This is `is_special` for eight bytes. A subtraction sets the top bit of each byte that was
        // too small. The lowest such bit is exact; a borrow can spoil only those above it.
        let word = u64::from_le_bytes(*word);
        let below = |limit: u64, flipped: u64| (word ^ (ONES * flipped)).wrapping_sub(ONES * limit);
        let special = (below(0x21, 2) | below(1, b'\\'.into())) & !word & (ONES << 7);
        if special != 0 {
            return at + special.trailing_zeros() as usize / 8;
        }
        at += 8;
        if at == long_from {
            (at, long_from) = (at + plain_blocks(&bytes[at..]), 0);
        }
    }
    let rest = bytes.iter().skip(at);
    at + rest.take_while(|byte| !is_special(**byte)).count()
}

const BLOCK: usize = 64;

/// How many bytes lie in whole blocks without a special one. With no branch inside, a block takes
/// a few vector instructions.
#[inline(never)]
fn plain_blocks(bytes: &[u8]) -> usize {
    let is_plain = |block: &&[u8; BLOCK]| {
        let any = |any: u8, byte: &u8| any | u8::from(is_special(*byte));
        block.iter().fold(0, any) == 0
    };
    BLOCK * bytes.as_chunks().0.iter().take_while(is_plain).count()
}

/// Flipping one bit puts the quote right after the control characters, and leaves those among themselves.
fn is_special(byte: u8) -> bool {
    ((byte ^ 2) <= b' ') | (byte == b'\\')
}

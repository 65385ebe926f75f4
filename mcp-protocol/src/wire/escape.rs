//! Writing text as a JSON string, several times faster than `serde_json` where it is long.
//!
//! Most of what a server sends is one long text, and `serde_json` looks at it a byte at a time.

const BLOCK: usize = 16;

/// Appends `text` in quotes, exactly as `serde_json` would.
pub(crate) fn write_text(out: &mut Vec<u8>, text: &str) {
    out.push(b'"');
    let mut rest = text.as_bytes();
    while let Some((clean, [special, after @ ..])) = first_special(rest).map(|at| rest.split_at(at))
    {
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

fn first_special(bytes: &[u8]) -> Option<usize> {
    let special = |byte: u8| (byte < 0x20) | (byte == b'"') | (byte == b'\\');
    let (blocks, _) = bytes.as_chunks::<BLOCK>();
    // With no branch inside, a block takes a few vector instructions.
    let is_clean =
        |block: &&[u8; BLOCK]| !block.iter().fold(false, |any, byte| any | special(*byte));
    let clean = blocks.iter().take_while(is_clean).count() * BLOCK;
    Some(clean + bytes[clean..].iter().position(|byte| special(*byte))?)
}

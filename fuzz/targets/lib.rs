//! Connects a check to libFuzzer.

use std::sync::LazyLock;

use fuzz_checks::mutation::JsonMutator;

/// Defines the entry points of a fuzz target that runs `$check`.
#[macro_export]
macro_rules! target {
    ($check:path) => {
        libfuzzer_sys::fuzz_target!(|input: &[u8]| $check(input));
        libfuzzer_sys::fuzz_mutator!(|data: &mut [u8], size: usize, limit: usize, seed: u32| {
            $crate::mutate(data, size, limit, seed)
        });
    };
}

/// Mutates the first `size` bytes of `data`, and returns their new size. One mutation in three
/// edits the JSON in them, if there is any. The rest are libFuzzer's own.
pub fn mutate(data: &mut [u8], size: usize, limit: usize, seed: u32) -> usize {
    static MUTATOR: LazyLock<JsonMutator> = LazyLock::new(|| {
        let path = std::env::args().find_map(|it| Some(it.strip_prefix("-dict=")?.to_owned()));
        let dictionary = path.map(|path| std::fs::read_to_string(path).unwrap());
        JsonMutator::new(&dictionary.unwrap_or_default())
    });
    let edited = (seed.is_multiple_of(3)).then(|| MUTATOR.mutate(&data[..size], seed));
    match edited.flatten().filter(|edited| edited.len() <= limit) {
        Some(edited) => {
            data[..edited.len()].copy_from_slice(&edited);
            edited.len()
        }
        None => libfuzzer_sys::fuzzer_mutate(data, size, limit),
    }
}

//! One function for each fuzz target. Each takes the fuzzer's bytes, and panics if an invariant is
//! broken.

pub mod backend;
mod cache;
pub mod documents;
pub mod mutation;
pub mod oauth;
pub mod protocol;
pub mod rotation;

use std::hash::{DefaultHasher, Hash, Hasher};

fn hash(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}

/// Makes a test for each named target, which replays every file of `fuzz/corpus/TARGET`.
#[macro_export]
macro_rules! replay {
    ($($target:ident),+ $(,)?) => {
        #[cfg(test)]
        mod replay {$(
            #[test]
            fn $target() {
                let corpus = concat!(env!("CARGO_MANIFEST_DIR"), "/../corpus/", stringify!($target));
                let files: Vec<_> = std::fs::read_dir(corpus).unwrap().map(|file| file.unwrap().path()).collect();
                assert!(!files.is_empty(), "{corpus} has no seed");
                for file in files {
                    println!("{}", file.display());
                    super::$target(&std::fs::read(file).unwrap());
                }
            }
        )+}
    };
}

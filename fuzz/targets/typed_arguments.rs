#![no_main]
fuzz_targets::target!(fuzz_checks::protocol::typed_arguments);

#![no_main]
fuzz_targets::target!(fuzz_checks::protocol::uri_template);

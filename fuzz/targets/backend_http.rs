#![no_main]
fuzz_targets::target!(fuzz_checks::backend::backend_http);

#![no_main]
fuzz_targets::target!(fuzz_checks::oauth::provider_sign_in);

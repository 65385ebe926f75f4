#![no_main]
fuzz_targets::target!(fuzz_checks::oauth::oauth_endpoints);

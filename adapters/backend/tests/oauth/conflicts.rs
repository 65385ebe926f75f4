//! No setting silently replaces another.

use mcp_backend::oauth::{Config, HostError, Provider, TokenCheck, Verified, Visit};
use mcp_backend::{KeyRing, store::MemoryStore};

use crate::app::Host;

struct Nobody;

impl TokenCheck for Nobody {
    type User = ();

    async fn check(
        &self,
        _: &str,
        _: &str,
        _: Visit<'_>,
    ) -> Result<Option<Verified<()>>, HostError> {
        Ok(None)
    }
}

#[test]
fn two_values_for_one_setting_are_an_error_in_either_order() {
    let (host, other_keys) = (Host::default(), || KeyRing::new([2; 32]));
    let provider = Provider::new("https://login.example/", Nobody);
    let configured = |change: fn(&mut Config)| host.builder().oauth(host.oauth().configure(change));
    let cases = [
        (
            host.builder().keys(other_keys()).oauth(host.oauth()),
            "keys: is given twice",
        ),
        (
            host.builder().oauth(host.oauth()).keys(other_keys()),
            "keys: is given twice",
        ),
        (
            host.builder().store(MemoryStore::new()).oauth(host.oauth()),
            "store: is given twice",
        ),
        (
            host.builder().oauth(host.oauth()).store(MemoryStore::new()),
            "store: is given twice",
        ),
        (
            host.builder()
                .identity_provider(provider)
                .oauth(host.oauth()),
            "oauth or identity_provider",
        ),
        (
            configured(|config| config.namespace = "acme".into()),
            "Builder::namespace",
        ),
        (
            configured(|config| config.resource_path = Some("/mcp".into())),
            "Builder::mcp_path",
        ),
        (
            configured(|config| config.fetch_documents = true),
            "OAuth::fetcher",
        ),
    ];
    for (builder, expected) in cases {
        let error = builder.build().unwrap_err().to_string();
        assert!(error.contains(expected), "{error}");
    }
}

#[test]
fn the_same_keys_twice_are_no_conflict() {
    let host = Host::default();
    let builder = host.builder().keys(KeyRing::new([1; 32]));
    builder.oauth(host.oauth()).build().unwrap();
}

//! Every committed fixture opens. `interop/run replicas formats` restores their PostgreSQL dumps.

use std::{collections::BTreeSet, fs, panic::AssertUnwindSafe, path::PathBuf, sync::Arc};

use formats::{Fixture, check};
use futures_util::FutureExt;
use mcp_backend::store::MemoryStore;
use mcp_backend_sqlite::SqliteStore;
use serde_json::Value;

/// Oldest first.
fn folders() -> Vec<PathBuf> {
    let root = PathBuf::from(env!("CARGO_MANIFEST_DIR")).join("fixtures");
    let count = fs::read_dir(&root).unwrap().count();
    assert!(count > 0);
    (1..=count)
        .map(|number| root.join(number.to_string()))
        .collect()
}

async fn check_in_memory(fixture: &Fixture) -> formats::Result {
    let store = MemoryStore::new();
    fixture.fill(&store).await?;
    check(fixture, Arc::new(store)).await
}

#[tokio::test]
async fn the_records_open_in_any_store() {
    for folder in folders() {
        check_in_memory(&Fixture::read(&folder).unwrap())
            .await
            .unwrap();
    }
}

#[tokio::test]
async fn the_sqlite_files_open() {
    for folder in folders() {
        let scratch = tempfile::tempdir().unwrap();
        let copy = scratch.path().join("store.sqlite");
        fs::copy(folder.join("store.sqlite"), &copy).unwrap();
        let store = Arc::new(SqliteStore::open(copy).unwrap());
        check(&Fixture::read(&folder).unwrap(), store)
            .await
            .unwrap();
    }
}

#[tokio::test]
async fn the_check_notices_a_record_that_does_not_open() {
    let newest = folders().pop().unwrap();
    let records = Fixture::read(&newest).unwrap().records;
    let mut unnoticed = Vec::new();
    for damaged in BTreeSet::from_iter(records.keys().map(|key| kind(key))) {
        let mut fixture = Fixture::read(&newest).unwrap();
        for (_, (value, _)) in fixture
            .records
            .iter_mut()
            .filter(|(key, _)| kind(key) == damaged)
        {
            *value = "damaged".into();
        }
        let checked = AssertUnwindSafe(check_in_memory(&fixture)).catch_unwind();
        if matches!(checked.await, Ok(Ok(()))) {
            unnoticed.push(damaged);
        }
    }
    // Only the presence of the first counts, and without the second a warning is logged.
    assert_eq!(unnoticed, ["bucket-spent", "rollout"]);
}

#[tokio::test]
async fn the_newest_fixture_has_every_member_that_is_written_today() {
    let scratch = tempfile::tempdir().unwrap();
    let today = formats::write(&scratch.path().join("new")).await.unwrap();
    let newest = Fixture::read(&folders().pop().unwrap()).unwrap();
    let missing = Vec::from_iter(&members(&today) - &members(&newest));
    assert!(missing.is_empty(), "write a new fixture, for {missing:?}");
    check_in_memory(&today).await.unwrap();
}

/// What comes before the ids in a key.
fn kind(key: &str) -> &str {
    let key = key
        .trim_start_matches("tenant/acme/")
        .trim_start_matches("oauth/");
    key.split('/').next().unwrap()
}

/// The path of every member in every record, each after the record's kind and format byte.
fn members(fixture: &Fixture) -> BTreeSet<String> {
    fn walk(path: String, value: &Value, found: &mut BTreeSet<String>) {
        match value {
            Value::Array(items) => items
                .iter()
                .for_each(|item| walk(format!("{path}[]"), item, found)),
            Value::Object(members) => {
                members
                    .iter()
                    .for_each(|(name, member)| walk(format!("{path}.{name}"), member, found));
            }
            _ => drop(found.insert(path)),
        }
    }
    let mut found = BTreeSet::new();
    for (key, (text, _)) in &fixture.records {
        let json = text.trim_start_matches(char::is_control);
        let path = format!("{} {:?}", kind(key), &text[..text.len() - json.len()]);
        walk(
            path,
            &serde_json::from_str(json).unwrap_or_default(),
            &mut found,
        );
    }
    found
}

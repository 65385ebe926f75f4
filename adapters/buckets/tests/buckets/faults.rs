use std::sync::Arc;

use mcp_backend::testing::Fate;
use mcp_backend_buckets::object_store::local::LocalFileSystem;
use mcp_backend_buckets::{Bucket, Put};

use crate::app::{ADA, App, note};

#[tokio::test]
async fn wherever_the_store_fails_the_object_is_whole_and_no_bytes_are_forgotten() {
    let put = Put::new("a", "text/plain");
    // A replacement commits three times: to stage its bytes, to swap, and to forget the old ones.
    for (sound, fate, expected) in [
        (0, Fate::Refused, "old"),
        (0, Fate::AppliedUnanswered, "old"),
        (1, Fate::Refused, "old"),
        (1, Fate::AppliedUnanswered, "newer"),
        (2, Fate::Refused, "newer"),
        (2, Fate::AppliedUnanswered, "newer"),
    ] {
        let app = App::new(Bucket::new("files"));
        app.space(ADA).put(&put, "old").await.unwrap();
        // It stays down, so that nothing can be cleaned up on the spot.
        let fates = [
            vec![Fate::Applied; sound],
            vec![fate],
            vec![Fate::Refused; 9],
        ];
        app.store.faults().commits = fates.concat().into();
        assert_eq!(
            app.space(ADA).put(&put, "newer").await.is_ok(),
            expected == "newer"
        );
        app.store.faults().commits.clear();

        app.pass(3601);
        app.space("bob")
            .put(&put, "any later write sweeps")
            .await
            .unwrap();
        assert_eq!(
            app.space(ADA).get("a").await.unwrap().unwrap().1,
            expected,
            "{sound} {fate:?}"
        );
        let usage = app.space(ADA).list("", None, 1).await.unwrap().usage;
        assert_eq!(
            (usage.bytes, app.blob_count().await),
            (expected.len() as u64, 2),
            "{sound} {fate:?}"
        );
    }
}

#[tokio::test]
async fn a_folder_that_cannot_be_written_fails_the_call_and_keeps_the_old_object() {
    let folder = tempfile::tempdir().unwrap();
    let (live, aside) = (folder.path().join("live"), folder.path().join("aside"));
    std::fs::create_dir(&live).unwrap();
    let blobs = Arc::new(LocalFileSystem::new_with_prefix(&live).unwrap());
    let app = App::with(blobs, |buckets| buckets.bucket(Bucket::new("files")));
    app.call("put", note("a", "old")).await.unwrap();

    std::fs::rename(&live, &aside).unwrap();
    std::fs::write(&live, "a file, where the folder was").unwrap();
    assert_eq!(
        app.call("put", note("a", "new")).await,
        Err("TOOL_FAILED".into())
    );

    std::fs::remove_file(&live).unwrap();
    std::fs::rename(&aside, &live).unwrap();
    assert_eq!(app.space(ADA).get("a").await.unwrap().unwrap().1, "old");
}

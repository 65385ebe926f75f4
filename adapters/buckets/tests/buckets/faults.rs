use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use futures_util::FutureExt;
use mcp_backend::store::{Scan, Store};
use mcp_backend::testing::Fate;
use mcp_backend_buckets::object_store::throttle::{ThrottleConfig, ThrottledStore};
use mcp_backend_buckets::object_store::{
    ObjectStoreExt, local::LocalFileSystem, memory::InMemory, prefix::PrefixStore,
};
use mcp_backend_buckets::{Bucket, Put};
use tokio::task::yield_now;

use crate::app::{ADA, App, note};

#[tokio::test]
async fn wherever_the_store_fails_the_object_is_whole_and_no_bytes_are_forgotten() {
    let put = Put::new("a", "text/plain");
    // A replacement commits three times: to stage the new blob, to swap the record, and to clean up
    // the old blob.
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
        // The store stays down, so nothing can be cleaned up immediately.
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

#[tokio::test]
async fn blobs_that_cannot_be_deleted_do_not_keep_the_others() {
    let folder = tempfile::tempdir().unwrap();
    let blobs = Arc::new(LocalFileSystem::new_with_prefix(&folder).unwrap());
    let app = App::with(blobs, |buckets| buckets.bucket(Bucket::new("files")));
    for key in ["a", "b", "c", "d", "e", "f"] {
        app.call("put", note(key, "text")).await.unwrap();
    }
    let within = |path: PathBuf| {
        std::fs::read_dir(path)
            .unwrap()
            .map(|it| it.unwrap().path())
    };
    let mut files = Vec::from_iter(within(folder.path().into()).flat_map(within));
    files.sort();

    // The first five blobs to be swept become folders, which cannot be removed as files.
    for file in &files[..5] {
        std::fs::remove_file(file).unwrap();
        std::fs::create_dir(file).unwrap();
    }
    let erased = app.buckets.erase(app.backend.services(), ADA).await;
    assert!(erased.is_err() && !files[5].exists());

    // The fifth can be deleted again. Later writes reach it, though each sweeps only four blobs.
    std::fs::remove_dir(&files[4]).unwrap();
    std::fs::write(&files[4], "text").unwrap();
    let put = Put::new("later", "text/plain");
    for _ in 0..20 {
        app.space("bob").put(&put, "text").await.unwrap();
    }
    assert!(!files[4].exists());
}

#[tokio::test]
async fn wherever_a_put_is_dropped_its_bytes_are_counted_or_gone() {
    let put = Put::new("a", "text/plain");
    for polls in 1.. {
        let app = App::new(Bucket::new("files"));
        let space = app.space(ADA);
        let mut writing = Box::pin(space.put(&put, "text"));
        let mut finished = false;
        for _ in 0..polls {
            finished = finished || (&mut writing).now_or_never().is_some();
            yield_now().await;
        }
        drop(writing);
        for _ in 0..100 {
            yield_now().await;
        }
        let usage = space.list("", None, 1).await.unwrap().usage;
        assert_eq!(app.blob_count().await as u64, usage.objects, "{polls}");
        if finished {
            break;
        }
    }
}

#[tokio::test]
async fn a_file_that_a_crash_left_half_written_is_swept() {
    let folder = tempfile::tempdir().unwrap();
    let files = LocalFileSystem::new_with_prefix(&folder).unwrap();
    let blobs = Arc::new(PrefixStore::new(files, "wrapped"));
    let app = App::with(blobs.clone(), |buckets| {
        buckets.bucket(Bucket::new("files"))
    });

    // Simulate a crash: the write records its blob and begins the file, but never cleans up.
    app.store.faults().commits = [Fate::AppliedUnanswered].into();
    app.call("put", note("a", "lost")).await.unwrap_err();
    let loose = app
        .store
        .scan(&Scan::new("bucket-loose/", 1))
        .await
        .unwrap();
    let blob = loose[0].key.splitn(3, '/').last().unwrap();
    let mut upload = blobs.put_multipart(&blob.into()).await.unwrap();
    upload.put_part("lo".into()).await.unwrap();
    std::mem::forget(upload);
    let beside = folder.path().join("wrapped").join(&blob[..2]);
    let half_written = std::fs::read_dir(beside)
        .unwrap()
        .next()
        .unwrap()
        .unwrap()
        .path();

    // The file is kept for an hour, because it could be another replica's upload in progress.
    for (seconds, is_kept) in [(3599, true), (1, false)] {
        app.pass(seconds);
        app.call("put", note("b", "any write sweeps"))
            .await
            .unwrap();
        assert_eq!(half_written.exists(), is_kept);
    }
    assert_eq!(app.blob_count().await, 1);
}

#[tokio::test(start_paused = true)]
async fn bytes_that_arrive_after_their_record_was_swept_are_deleted() {
    let slow = ThrottleConfig {
        wait_put_per_call: Duration::from_secs(2),
        ..ThrottleConfig::default()
    };
    let blobs = Arc::new(ThrottledStore::new(InMemory::new(), slow));
    let app = App::with(blobs, |buckets| buckets.bucket(Bucket::new("files")));
    let (space, put) = (app.space(ADA), Put::new("a", "text/plain"));
    let sweep = async {
        tokio::time::sleep(Duration::from_secs(1)).await;
        app.pass(3600);
        app.buckets
            .erase(app.backend.services(), "bob")
            .await
            .unwrap();
    };
    let (outcome, ()) = tokio::join!(space.put(&put, "late"), sweep);
    assert_eq!(
        (outcome.unwrap_err().code(), app.blob_count().await),
        ("BUSY", 0)
    );
}

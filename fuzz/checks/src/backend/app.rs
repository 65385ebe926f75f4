//! The app under test, and what must hold inside it.

use std::time::Duration;

use mcp_backend::{
    Backend, Builder, Call, Change, Declare, Error, Failure, InputRequest, InputRequired, KeyRing,
    Kind, Mutation, Next, Output, Query, ResourceContents, ResourceTemplate, Runtime, Signal,
    TaskSupport,
    activity::Retention,
    oauth::{Client, OAuth, Rotation},
    store::{Commit, MemoryStore, Store},
    testing::{Clock, Everyone},
};
use mcp_backend_buckets::{
    Bucket, Buckets, ImageLimits, Object, Put, Space, Variant, object_store::memory::InMemory,
};
use serde_json::{Value, json};

use super::{credential::Credential, world::World};
use crate::hash;

pub(super) const ORIGIN: &str = "https://app.example";
const QUOTA: (u64, u64) = (6, 400);
const OBJECT_BYTES: u64 = 200;

pub(super) struct App {
    pub(super) world: World,
    pub(super) backend: Backend<Secrets, String>,
    pub(super) buckets: Buckets,
}

/// Makes the marker that identifies a user's data. It is a hash of the whole input, so the input
/// cannot contain it.
#[derive(Clone, Copy)]
pub(super) struct Secrets(u64);

impl Secrets {
    pub(super) fn of(self, user: &str) -> String {
        format!("{:016x}", hash((self.0, user)))
    }
}

#[derive(serde::Deserialize, schemars::JsonSchema)]
struct Note {
    #[schemars(length(min = 1, max = 8))]
    text: String,
    #[schemars(range(min = 1, max = 5))]
    stars: Option<u8>,
}

impl App {
    /// `records` are what its store starts with.
    pub(super) fn new(world: &World, records: Commit, seed: u64) -> Self {
        let store = MemoryStore::new();
        let _ = world.finish(store.commit(records)).unwrap();
        let agent = Client::new("agent", "Agent", ["http://127.0.0.1/callback"]);
        let (keys, users) = (KeyRing::new([7; 32]), Everyone(String::from));
        let oauth = OAuth::new(store, keys, users, Rotation::Strict)
            .configure(|config| config.clients.push(agent));
        let files = Bucket::new("files")
            .content_types(["text/plain", "image/*"])
            .max_object_bytes(OBJECT_BYTES)
            .quota(QUOTA.0, QUOTA.1)
            .variant("small", Variant::cover(2, 2));
        let mut images = ImageLimits::default();
        (images.side, images.bytes) = (64, 1 << 20);
        let buckets = Buckets::new(InMemory::new())
            .image_limits(images)
            .bucket(files);
        let retention = Retention {
            calls: 4,
            ..Retention::default()
        };
        let watcher = world.clone();
        let builder = Backend::builder("app", ORIGIN)
            .state(Secrets(seed))
            .oauth(oauth)
            .runtime(world.clock.clone())
            .relay(world.clone())
            .keep_activity(retention)
            .around(move |call, next| watch(watcher.clone(), call, next));
        let backend = buckets.add_to(notes(builder, world.clock.clone()), String::clone);
        Self {
            world: world.clone(),
            backend: backend.build().unwrap(),
            buckets,
        }
    }

    pub(super) fn space(&self, user: &str) -> Space {
        let space = self.buckets.space(self.backend.services(), "files", user);
        space.unwrap()
    }

    /// Gives `user` an object whose bytes and media type are both marked.
    pub(super) fn furnish(&self, user: &str) -> Object {
        let secret = self.backend.state().of(user);
        let put = Put::new("secret.txt", format!("text/plain; mark={secret}"));
        let space = self.space(user);
        self.world.finish(space.put(&put, secret)).unwrap()
    }

    /// Returns the user's objects, after checking that they are intact, within the policy and
    /// counted correctly.
    pub(super) fn audit(&self, user: &str) -> Vec<Object> {
        let space = self.space(user);
        let page = self.world.finish(space.list("", None, 100)).unwrap();
        for object in &page.objects {
            let (_, bytes) = self.world.finish(space.get(&object.key)).unwrap().unwrap();
            assert!(bytes.len() as u64 == object.size && object.size <= OBJECT_BYTES);
            let mut segments = object.key.split('/');
            assert!(
                segments.all(|segment| !matches!(segment, "" | "." | ".."))
                    && !object.key.contains(|c: char| c.is_control() || c == '\\'),
                "{object:?}"
            );
            let essence = object.content_type.split(';').next().unwrap();
            let essence = essence.trim().to_ascii_lowercase();
            assert!(essence == "text/plain" || essence.starts_with("image/"));
            let is_list = object.content_type.contains(',') && !object.content_type.contains('"');
            assert!(!is_list, "a browser goes by the last type");
            http::HeaderValue::try_from(&object.content_type).unwrap();
        }
        let bytes = page.objects.iter().map(|object| object.size).sum();
        let counted = (page.objects.len() as u64, bytes);
        assert_eq!((page.usage.objects, page.usage.bytes), counted);
        assert!(counted.0 <= QUOTA.0 && counted.1 <= QUOTA.1);
        page.objects
    }
}

/// Each handler answers with its user's mark: at once, after a question, or as a task.
fn notes(builder: Builder<Secrets, String>, clock: Clock) -> Builder<Secrets, String> {
    const ADD: Mutation<Note, String> = Mutation::new("notes.add", "Add a note.");
    const CONFIRM: Mutation<(), String> = Mutation::new("notes.confirm", "Ask first.");
    const LATER: Query<(), String> = Query::new("notes.later", "Take half a minute.");
    let notes = ResourceTemplate::new("note://{id}", "note");
    builder
        .action(ADD, async |call, note| {
            assert!((1..=8).contains(&note.text.chars().count()));
            assert!(note.stars.is_none_or(|stars| (1..=5).contains(&stars)));
            let secret = call.state().of(call.user());
            let change = Change::Resource("note://1".into());
            call.notify(Signal::changed_for(call.user(), change)).await;
            Ok(secret)
        })
        .action(CONFIRM, async |call, ()| {
            let secret = call.state().of(call.user());
            let form = json!({ "type": "object", "properties": {} });
            call.ask([("sure", InputRequest::form(&secret, form))])?;
            Ok(secret)
        })
        .action(LATER.task(TaskSupport::Optional), move |call, ()| {
            let pause = clock.sleep(Duration::from_secs(30));
            async move {
                let secret = call.state().of(call.user());
                call.progress(1.0, None, Some(&secret)).await;
                call.become_task().await;
                pause.await;
                Ok(secret)
            }
        })
        .catalog(|catalog| {
            catalog.template(notes, async |call, _: Value| {
                let secret = call.state().of(call.user());
                Ok(vec![ResourceContents::text(call.uri(), secret)])
            })
        })
}

/// The hook around every handler. It records calls that should not have run, and internal errors.
async fn watch(
    world: World,
    call: Call<Secrets, String>,
    next: Next<Secrets, String>,
) -> Result<Output, Error> {
    let sender = call.extensions().get::<Credential>().copied();
    let writes = call
        .action()
        .is_some_and(|action| action.kind == Kind::Mutation);
    let path = call
        .action()
        .map_or("a resource", |action| &action.path)
        .to_owned();
    let is_allowed = sender.is_some_and(|sender| {
        sender.is_live && sender.user == call.user() && (sender.may_write || !writes)
    });
    let result = next.run(call).await;
    let mut state = world.state();
    if !is_allowed {
        state.violations.push(format!("{path} ran for {sender:?}"));
    }
    match &result {
        Ok(_) => drop(state.reached.insert(format!("ran {path}"))),
        Err(error) if error.is::<Failure>() || error.is::<InputRequired>() => {}
        Err(fault) if state.tampered && !fault.to_string().starts_with("panic") => {
            state.reached.insert("fault".into());
        }
        Err(fault) => state.violations.push(format!("{path} failed: {fault}")),
    }
    result
}

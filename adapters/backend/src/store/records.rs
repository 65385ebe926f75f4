//! Carrying out the store operations that the cores ask for.

use mcp_foundation::{
    Timestamp,
    store::{Update, Updated},
};
use serde::{Serialize, de::DeserializeOwned};

use crate::store::{Record, Store, StoreError, perform};

pub(crate) async fn load(store: &dyn Store, key: &String) -> Result<Option<Record>, StoreError> {
    Ok(store.load(std::slice::from_ref(key)).await?.pop().flatten())
}

/// Runs an [`Update`] of the record at `key` to its end.
pub(crate) async fn update<T: Serialize + DeserializeOwned, R>(
    store: &dyn Store,
    key: &str,
    mut decide: impl FnMut(&mut Option<T>) -> (R, Option<Timestamp>),
) -> Result<R, StoreError> {
    let (mut update, mut operation) = Update::start(key.to_owned());
    loop {
        match update.handle(perform(store, operation).await, &mut decide)? {
            Updated::Perform(next) => operation = next,
            Updated::Done { decided, .. } => return Ok(decided),
        }
    }
}

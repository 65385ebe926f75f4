//! Removing what the MCP endpoint has stored for a user.

use mcp_protocol::endpoint::UserRecords;

use crate::{
    Tenant,
    store::{Commit, Store, StoreError},
};

pub(super) async fn erase(
    store: &dyn Store,
    tenant: &Tenant,
    subject: &str,
) -> Result<(), StoreError> {
    let records = UserRecords::new(tenant.store_prefix(), subject);
    for mut scan in records.scans() {
        loop {
            let page = store.scan(&scan).await?;
            let found = page.iter().filter(|entry| records.owns(entry));
            let commit = found.fold(Commit::new(), |commit, entry| commit.delete(&entry.key));
            if !commit.writes.is_empty() {
                // Without checks there is no conflict.
                let _ = store.commit(commit).await?;
            }
            match page.last() {
                Some(last) if page.len() == scan.limit => scan = scan.after(&last.key),
                _ => break,
            }
        }
    }
    Ok(())
}

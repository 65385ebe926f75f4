//! Signing every user of a tenant out, as after restoring a backup.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use token_rotation::{Chain, Timestamp};

use super::{Code, Grant};
use crate::Sweep;
use crate::engine::{Decision, Run, Stored, record};
use crate::store::{Commit, Scan};

/// Consent pages that were opened before this time can no longer be answered.
#[derive(Serialize, Deserialize)]
pub(crate) struct Cutoff(Timestamp);

impl Stored for Cutoff {
    const KIND: &'static str = "cutoff";

    /// A page lasts an hour at most, and the second hour allows for clocks that differ.
    fn expiry_hint(&self) -> Option<Timestamp> {
        Some(self.0 + Duration::from_hours(2))
    }
}

impl Cutoff {
    pub(crate) const ID: &'static str = "consent";

    /// Whether everyone has been signed out since a consent page was asked for.
    pub(crate) fn has_voided(run: &mut Run<'_>, asked_at: Timestamp) -> Decision<bool> {
        Ok(run.get(Self::ID)?.is_some_and(|Self(at)| asked_at < at))
    }
}

impl Sweep {
    /// Ends every grant, unredeemed code and open consent page of the tenant with this
    /// [`store_prefix`](crate::Site::tenant), which is empty for a single app. Damaged grants and
    /// codes go too. Clients stay registered, and no [`Event`](crate::Event) is reported.
    ///
    /// Replicas may go on running. End the users' browser sessions first, or whoever holds one can
    /// approve a client again.
    pub fn revoke_everyone(store_prefix: &str, now: Timestamp) -> Self {
        // Pages make codes and codes make grants. Ending them in that order means that a request
        // under way can only make something that a later stage will find.
        let cutoff = record::key::<Cutoff>(store_prefix, Cutoff::ID);
        let mut commit = Commit::new();
        match record::put(cutoff, &Cutoff(now)) {
            Ok(write) => commit.writes.push(write),
            Err(failure) => return Self::Done(Err(failure)),
        }
        let codes = Self::first_page(record::key::<Code>(store_prefix, ""));
        let revocation = Revocation {
            store_prefix: store_prefix.to_owned(),
            now,
            live: 0,
        };
        Self::commit(commit, || revocation.delete_codes(codes))
    }
}

/// Its commits have no checks, so a client that keeps refreshing cannot make one of them fail.
struct Revocation {
    store_prefix: String,
    now: Timestamp,
    /// How many of the grants deleted so far were live.
    live: usize,
}

impl Revocation {
    fn delete_codes(self, scan: Scan) -> Sweep {
        Sweep::scan(scan, |page, next| {
            let keys = page.into_iter().map(|entry| entry.key);
            Sweep::commit(keys.fold(Commit::new(), Commit::delete), || match next {
                Some(scan) => self.delete_codes(scan),
                None => {
                    let grants = record::key::<Grant>(&self.store_prefix, "");
                    self.delete_grants(Sweep::first_page(grants))
                }
            })
        })
    }

    /// Accounts go on listing the deleted grants, as they list expired ones.
    fn delete_grants(mut self, scan: Scan) -> Sweep {
        let prefix = scan.prefix.clone();
        Sweep::scan(scan, move |page, next| {
            let mut commit = Commit::new();
            for entry in page {
                let grant = record::read::<Grant>(&entry.key, &entry.record.value);
                self.live += usize::from(grant.is_ok_and(|grant| self.now < grant.expires_at));
                let id = entry.key.strip_prefix(&prefix).unwrap_or_default();
                let chain = record::key::<Chain>(&self.store_prefix, id);
                commit = commit.delete(entry.key).delete(chain);
            }
            Sweep::commit(commit, || match next {
                Some(scan) => self.delete_grants(scan),
                None => Sweep::Done(Ok(self.live)),
            })
        })
    }
}

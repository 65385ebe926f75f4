//! Signing every user out, as after restoring a backup.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use token_rotation::{Chain, Timestamp};

use super::{Code, Grant};
use crate::engine::{Decision, Run, Stored, Sweep, record};
use crate::store::{Commit, Scan};
use crate::{Done, Failure, Step, Tenant};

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

/// Ends every grant, unredeemed code and open consent page under `store_prefix`, and says how many
/// grants were live. The empty prefix stands for a single app and every tenant from
/// [`Tenant::new`]; a [tenant's own](Tenant::store_prefix) stands for that one alone.
///
/// Damaged grants and codes go too. Clients stay registered, and no [`Event`](crate::Event) is
/// reported. The only steps are scans and commits, and if one fails it is safe to start again.
///
/// Replicas may go on running. End the users' browser sessions first, or whoever holds one can
/// approve a client again.
pub fn revoke_everyone(store_prefix: &str, now: Timestamp) -> Step<Result<usize, Failure>> {
    let revocation = Revocation {
        tenants: [store_prefix, Tenant::PREFIX].concat(),
        store_prefix: store_prefix.to_owned(),
        now,
        live: 0,
    };
    revocation.void_pages().steps(|value| {
        Step::Done(Done {
            failure: value.clone().err(),
            value,
            events: Vec::new(),
            repaired: false,
        })
    })
}

/// Its commits have no checks, so a client that keeps refreshing cannot make one of them fail.
struct Revocation {
    /// What the prefixes of the other tenants begin with.
    tenants: String,
    /// The tenant whose turn it is.
    store_prefix: String,
    now: Timestamp,
    /// How many of the grants deleted so far were live.
    live: usize,
}

impl Revocation {
    /// Pages make codes and codes make grants. Ending them in that order means that a request
    /// under way can only make something that a later stage will find.
    fn void_pages(self) -> Sweep {
        let cutoff = record::key::<Cutoff>(&self.store_prefix, Cutoff::ID);
        let mut commit = Commit::new();
        match record::put(cutoff, &Cutoff(self.now)) {
            Ok(write) => commit.writes.push(write),
            Err(failure) => return Sweep::Done(Err(failure)),
        }
        let codes = Sweep::first_page(record::key::<Code>(&self.store_prefix, ""));
        Sweep::commit(commit, || self.delete_codes(codes))
    }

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
                None => self.next_tenant(),
            })
        })
    }

    fn next_tenant(self) -> Sweep {
        let mut scan = Scan::new(&self.tenants, 1);
        if self.store_prefix.starts_with(&self.tenants) {
            // The end of a tenant's range is past all of its keys, and is itself no tenant's key.
            scan.after = Scan::new(&self.store_prefix, 1).range().1;
        }
        self.find_tenant(scan)
    }

    fn find_tenant(mut self, scan: Scan) -> Sweep {
        Sweep::scan(scan, |page, next| {
            let rest = page
                .first()
                .and_then(|entry| entry.key.strip_prefix(&self.tenants));
            match (rest.and_then(|rest| rest.split_once('/')), next) {
                (Some((name, _)), _) => {
                    self.store_prefix = format!("{}{name}/", self.tenants);
                    self.void_pages()
                }
                (None, Some(scan)) => self.find_tenant(scan),
                (None, None) => Sweep::Done(Ok(self.live)),
            }
        })
    }
}

//! Client ids that carry their own registration.
//!
//! A flood of registrations can evict a client before its user has opened the authorization page.
//! Refusing the flood would refuse that client too, since nothing need tell the two apart. So while
//! registrations come fast, each id is followed by a dot and a signed copy of what was registered.

use std::time::Duration;

use token_rotation::Timestamp;

use super::Client;
use crate::browser::Memo;
use crate::engine::{Decision, Run};

const WINDOW: Duration = Duration::from_mins(30);
/// However small the ring, this many registrations in a window are no flood.
const CALM: usize = 100;

/// The registrations that this process has taken in the present window.
#[derive(Debug, Default)]
pub(crate) struct Registrations(Option<(Timestamp, usize)>);

impl Registrations {
    /// Counts one more, and says how many there now are.
    pub(crate) fn count(&mut self, now: Timestamp) -> usize {
        self.0.take_if(|(since, _)| now.since(*since) >= WINDOW);
        let (_, count) = self.0.get_or_insert((now, 0));
        *count += 1;
        *count
    }
}

/// Counts the registration of `client` and, in a flood, makes its id vouch for it.
pub(super) fn attach(run: &Run<'_>, client: &mut Client) -> Decision<()> {
    let flood = (run.server.config.limits.unused_clients / 10).max(CALM);
    if run.registrations()? > flood
        && let Some(voucher) = Memo::voucher(run, &client.id).seal(run, &*client)
    {
        client.id = format!("{}.{voucher}", client.id);
    }
    Ok(())
}

/// The client that `id` vouches for, if it does.
pub(crate) fn open(run: &Run<'_>, id: &str) -> Option<Client> {
    let (plain, voucher) = id.split_once('.')?;
    let client = Memo::voucher(run, plain).open(run, voucher)?;
    Some(Client {
        id: id.to_owned(),
        ..client
    })
}

//! Polling a call that the server has turned into a task.

use std::{collections::BTreeSet, time::Duration};

use serde_json::json;

use super::{Config, Error, Reply, Request, input::Round};
use crate::wire::document::Node;

const DEFAULT_INTERVAL: Duration = Duration::from_secs(1);
/// The lower bound on `pollIntervalMs`, so that the client never polls in a tight loop.
const SHORTEST_INTERVAL: Duration = Duration::from_millis(50);
const MAX_FAILED_POLLS: u8 = 5;

#[derive(Debug)]
pub(super) struct Task {
    pub(super) id: String,
    pub(super) interval: Duration,
    /// The keys of the input requests seen so far. A poll may list one again after it has been
    /// answered.
    answered: BTreeSet<String>,
    failed_polls: u8,
}

pub(super) enum Status {
    Working,
    Asking(Round),
    Ended(Result<Reply, Error>),
}

impl Task {
    pub(super) fn new(id: String) -> Self {
        Self {
            id,
            interval: DEFAULT_INTERVAL,
            answered: BTreeSet::new(),
            failed_polls: 0,
        }
    }

    /// The task that a call's result announces.
    pub(super) fn announced(reply: &Reply) -> Result<Self, Error> {
        let mut task = Self::new(reply.parse_at("/taskId")?);
        task.read_interval(reply);
        Ok(task)
    }

    pub(super) fn request(&self, method: &'static str) -> Request {
        Request::new(method, json!({ "taskId": self.id }))
    }

    /// Reads the outcome of `tasks/get`.
    pub(super) fn read(
        &mut self,
        outcome: Result<Reply, Error>,
        asked: &mut usize,
        config: &Config,
    ) -> Result<Status, Error> {
        let reply = match outcome {
            Ok(reply) => reply,
            // The task goes on while a server restarts, so one failed poll does not end the wait.
            Err(
                Error::Unreachable(_)
                | Error::Interrupted(_)
                | Error::Status { .. }
                | Error::TimedOut,
            ) if self.failed_polls < MAX_FAILED_POLLS => {
                self.failed_polls += 1;
                return Ok(Status::Working);
            }
            Err(error) => return Err(error),
        };
        self.failed_polls = 0;
        self.read_interval(&reply);
        let document = reply.scan();
        let status = document.root().get("status").and_then(Node::text);
        Ok(match (status.as_deref(), document.root().get("result")) {
            (Some("working"), _) => Status::Working,
            (Some("input_required"), _) => {
                let is_new = |key: &str| self.answered.insert(key.to_owned());
                let round = Round::new(&reply.to_value(), is_new, asked, config)?;
                match round.question() {
                    Some(_) => Status::Asking(round),
                    None => Status::Working,
                }
            }
            (Some("completed"), result) => Status::Ended(Reply::new(reply.bytes(), result)),
            (Some("failed"), _) => Status::Ended(Err(Error::rpc(reply.parse_at("/error")?))),
            (Some("cancelled"), _) => {
                Status::Ended(Err(Error::Interrupted("the task was cancelled".into())))
            }
            _ => return Err(Error::Protocol("the task has no known status".into())),
        })
    }

    fn read_interval(&mut self, reply: &Reply) {
        if let Ok(millis) = reply.parse_at("/pollIntervalMs") {
            self.interval = Duration::from_millis(millis).max(SHORTEST_INTERVAL);
        }
    }
}

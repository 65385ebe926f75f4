//! What the server issues or stores, and later reads back.

mod issued;
mod stored;

use super::setting::{FULL, Setting};

/// The input is a line with a kind and the words of a setting, and then a payload.
///
/// | Kind | Payload |
/// |---|---|
/// | `session`, `state`, `event` | what to make of a real session id, request state or event id: `.` keeps a character, and `*` the rest |
/// | `signed` | hex digits, to sign as a session id |
/// | `sealed` | what a request state opens as |
/// | `arguments` | two lines: those that state is issued for, and those that it comes back with |
/// | `owner` | four lines: the audience and the subject of an owner, and of whoever comes next |
/// | `cursor` | a cursor, and also the name that a real one is made from |
/// | `record`, `task`, `signal` | the JSON of a session record, a task or a signal |
pub fn mcp_sealed(input: &[u8]) {
    let (setting, payload) = Setting::read(input);
    let check = match setting.first_word() {
        b"session" => issued::session,
        b"signed" => issued::signed,
        b"state" => issued::state,
        b"sealed" => issued::sealed,
        b"arguments" => issued::arguments,
        b"owner" => issued::owner,
        b"cursor" => issued::cursor,
        b"event" => issued::event,
        b"record" => stored::record,
        b"task" => stored::task,
        b"signal" => stored::signal,
        _ => return,
    };
    let host = setting.host(&FULL).limited(|limits| limits.page_items = 2);
    check(host, payload.trim_ascii_end());
}

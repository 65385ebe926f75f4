//! Sequences of events against the endpoint, with streams, tasks and several clients.

mod request;
mod world;

use std::time::Duration;

use arbitrary::{Arbitrary, Unstructured};
use mcp_protocol::{
    InputRequest, InputRequired, Outcome, Refusal,
    testing::{Health, Message, Operation, sample},
};

use self::world::World;

/// What the present client does, then a handler, a connection, and the world around them.
const VERBS: &str = "as scope json call fetch answer cancel listen resume subscribe unsubscribe \
    poll abort end any progress log flood ask finish fault detach interrupt read drop \
    wait swap change whisper shutdown store step token";

const HEALTH: [Health; 4] = [Health::Up, Health::Slow, Health::Down, Health::Unsure];

/// The input is a script: on each line a verb, and then numbers.
///
/// The first number picks a client, an item, a running handler or an open connection, the newest
/// first. Any other word counts as some verb or number, so that every line does something. If the
/// script begins with `small`, the limits on what callers hold are small.
pub fn mcp_exchange(input: &[u8]) {
    assert_eq!(play(input), play(input), "the same inputs give other bytes");
}

/// All that the clients received.
fn play(script: &[u8]) -> String {
    let mut world = World::new(script.starts_with(b"small"));
    let verbs = Vec::from_iter(VERBS.split(' '));
    for line in script.split(|byte| *byte == b'\n').take(64) {
        let mut words = line.split(|byte| *byte == b' ');
        let Some(word @ [_, ..]) = words.next() else {
            continue;
        };
        let known = verbs.iter().find(|verb| verb.as_bytes() == word);
        let verb = *known.unwrap_or(&verbs[usize::from(number(word)) % verbs.len()]);
        let pick = words.next().map_or(0, number);
        let choices = std::array::from_fn(|_| words.next().map_or(0, number));
        let mut send = |message| world.perform(&Operation::Send(message));
        match verb {
            "call" => send(Message::Call(pick, choices)),
            "fetch" => send(Message::Read(pick, choices)),
            "answer" => send(Message::Answer(pick, choices)),
            "cancel" => send(Message::Cancel(pick)),
            "subscribe" => send(Message::Subscribe(pick, choices)),
            "unsubscribe" => send(Message::Unsubscribe(pick, choices)),
            "poll" => send(Message::GetTask(pick)),
            "abort" => send(Message::CancelTask(pick)),
            "listen" => world.perform(&Operation::Listen(choices)),
            "resume" => world.perform(&Operation::Resume(pick)),
            "end" => world.perform(&Operation::End),
            "any" => {
                let bytes = Unstructured::new(&line[word.len()..]);
                world.perform(&Operation::arbitrary_take_rest(bytes).unwrap());
            }
            "as" => world.choose_peer(pick),
            "scope" => world.toggle_scope(),
            "json" => world.toggle_streams(),
            "progress" => world.with_handler(pick, |world, run| {
                let at = Some(choices[0])
                    .filter(|at| *at < 255)
                    .map_or(f64::NAN, f64::from);
                (world.host).report(run, |call| {
                    call.progress(at, Some(f64::INFINITY), Some("a\nb"))
                });
            }),
            "log" => world.with_handler(pick, |world, run| world.log(run, choices[0])),
            "flood" => world.with_handler(pick, |world, run| {
                (0..12).for_each(|_| world.log(run, choices[0]))
            }),
            "ask" => world.finish(pick, |_| questions(choices[0])),
            "finish" => world.finish(pick, sample::run),
            "fault" => world.finish(pick, |_| Outcome::Fault),
            "detach" => world.with_handler(pick, World::detach),
            "interrupt" => world.with_handler(pick, World::interrupt),
            "read" => world.with_connection(pick, |world, number| world.read(number, choices[0])),
            "drop" => world.with_connection(pick, World::disconnect),
            "wait" => world
                .host
                .advance(Duration::from_secs(u64::from(pick).pow(2))),
            "swap" => world.swap_catalog(),
            "change" => world.change(pick, false),
            "whisper" => world.change(pick, true),
            "shutdown" => world.shut_down(Duration::from_secs(pick.into())),
            "store" => world.host.health = HEALTH[usize::from(pick % 4)],
            "step" => drop(world.host.answer(HEALTH[usize::from(pick % 4)])),
            _ => {
                world.host.token_check = match pick % 5 {
                    0 => Some(Ok(None)),
                    1 => Some(Err(Refusal::Unauthorized)),
                    2 => Some(Err(Refusal::Unavailable)),
                    3 => Some(Ok(Some(sample::user("ada", &[])))),
                    _ => None,
                }
            }
        }
        world.check();
    }
    world.wind_up()
}

/// Asks for the roots unless the first of `bits` is set, and for a visit if the second is.
fn questions(bits: u8) -> Outcome {
    let roots = (bits & 1 == 0).then(|| ("roots", InputRequest::roots()));
    let page =
        (bits & 2 != 0).then(|| ("page", InputRequest::url("Go.", "https://app.example/go")));
    Outcome::InputRequired(InputRequired::new(roots.into_iter().chain(page)).memo(bits.into()))
}

fn number(word: &[u8]) -> u8 {
    let written = str::from_utf8(word).ok().and_then(|word| word.parse().ok());
    written.unwrap_or_else(|| word.iter().fold(0, |sum: u8, byte| sum.wrapping_add(*byte)))
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_seeds_reach_every_kind_of_message() {
        let corpus = concat!(env!("CARGO_MANIFEST_DIR"), "/../corpus/mcp_exchange");
        let seeds = std::fs::read_dir(corpus).unwrap();
        let received: String = seeds
            .map(|seed| super::play(&std::fs::read(seed.unwrap().path()).unwrap()))
            .collect();
        let expected = "notifications/progress notifications/message elicitation/create
            sampling/createMessage input_required file:///work subscriptions/acknowledged
            tools/list_changed resources/updated completed cancelled failed TIMED_OUT TOOL_FAILED
            INPUT_UNAVAILABLE INSUFFICIENT_SCOPE INTERRUPTED \"UNAVAILABLE RATE_LIMITED
            (resumed) (evicted)";
        for sign in expected.split_whitespace() {
            assert!(received.contains(sign), "{sign}");
        }
    }

    /// Set `SCRIPTS` for a longer campaign.
    #[test]
    fn generated_scripts_keep_the_invariants() {
        let common = " as as as call call call call finish finish read read read read detach ask answer log step";
        let verbs = super::VERBS.to_owned() + common;
        let verbs = Vec::from_iter(verbs.split(' '));
        for seed in 0..std::env::var("SCRIPTS").map_or(100, |count| count.parse().unwrap()) {
            let entropy = mcp_protocol::testing::SeededEntropy::new(seed);
            let mut script = String::from(if seed % 3 == 0 { "small\n" } else { "" });
            for _ in 0..60 {
                let [verb, range, pick, rest @ ..] = entropy.draw();
                let verb = verbs[usize::from(verb) % verbs.len()];
                // Most numbers are small, so that a verb finds what the one before it left.
                let pick = pick % [1, 2, 6, 12][usize::from(range % 4)];
                let choices = rest.map(|choice| format!(" {}", choice * u8::from(range > 170)));
                script += &format!("{verb} {pick}{}\n", choices.concat());
            }
            let played = std::panic::catch_unwind(|| super::play(script.as_bytes()));
            assert!(played.is_ok(), "the script of seed {seed}:\n{script}");
        }
    }
}

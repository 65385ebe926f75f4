//! One greedy holder beside modest ones.

use std::task::{Poll, Waker};

use mcp_foundation::shares::{Holder, QueueFull, Quota, Turns};

fn peer(number: usize) -> Holder {
    Holder::peer(number.to_string())
}

#[test]
fn one_holder_may_have_all_the_room_and_many_greedy_ones_leave_some() {
    let mut quota = Quota::default();
    for greedy in 0..40 {
        while quota.has_room(&peer(greedy), 1, 20_000) {
            quota.take(&peer(greedy), 1);
        }
    }
    assert_eq!(quota.held_by(&peer(0)), 20_000);
    assert!(quota.total() <= 40_000);
    for _ in 0..10 {
        assert!(quota.has_room(&Holder::STRANGERS, 1, 20_000));
        quota.take(&Holder::STRANGERS, 1);
    }
}

#[test]
fn a_full_queue_drops_the_last_of_the_largest_holder_and_turns_go_round() {
    let (mut turns, waker) = (Turns::new(1, 4), Waker::noop());
    let greedy = Vec::from_iter((0..6).map(|_| turns.join(peer(0))));
    let modest = [1, 2].map(|number| turns.join(peer(number)));
    for dropped in &greedy[3..] {
        assert_eq!(turns.poll(dropped, waker), Poll::Ready(Err(QueueFull(4))));
    }
    let order = [&greedy[0], &greedy[1], &modest[0], &modest[1], &greedy[2]];
    for (place, ticket) in order.iter().enumerate() {
        assert_eq!(turns.poll(ticket, waker), Poll::Ready(Ok(())));
        assert!(
            order[place + 1..]
                .iter()
                .all(|later| turns.poll(later, waker).is_pending())
        );
        turns.leave(ticket);
    }
}

#[test]
fn holders_who_keep_coming_back_do_not_starve_a_second_ticket() {
    let mut turns = Turns::new(1, 10);
    let (mut running, second) = (turns.join(peer(0)), turns.join(peer(0)));
    let mut next = turns.join(peer(1));
    for turn in 0..3 {
        let back = turns.join(peer(2 + turn % 2));
        turns.leave(&running);
        if turns.poll(&second, Waker::noop()).is_ready() {
            return;
        }
        (running, next) = (next, back);
    }
    panic!("its turn never came");
}

"""What a socket's comings and goings mean for its run's clock. Times are seconds from 0."""

from datetime import UTC, datetime, timedelta

from studyplatform.play.live.contact import Contact

ZERO = datetime(2030, 1, 1, tzinfo=UTC)


def at(seconds):
    return ZERO + timedelta(seconds=seconds)


def joined(has_pulse=True):
    contact = Contact(ZERO, has_pulse=has_pulse)
    contact.begin(ZERO)
    contact.reply(ZERO)
    return contact


def ping(contact, *moments, waited=0):
    for moment in moments:
        contact.hear_ping(at(moment), timedelta(seconds=waited))
        contact.reply(at(moment))


def stalls(contact):
    return [tuple((end - ZERO).total_seconds() for end in each[:2]) for each in contact.stalls]


def test_a_steady_pulse_stops_nothing_even_by_satellite():
    contact = joined()
    ping(contact, 0.5, 1, 2.2, 3.4)
    assert stalls(contact) == []


def test_a_silence_stops_the_clock_from_when_the_board_was_covered():
    contact = joined()
    ping(contact, 0.5, 8)
    assert stalls(contact) == [(1.75, 8)]


def test_an_action_that_ends_a_silence_was_waiting_all_through_it():
    contact = joined()
    contact.hear_action(at(8))
    assert stalls(contact) == [(0, 8)]


def test_a_wait_that_only_the_client_saw_whole_is_given_back_whole():
    contact = joined()
    contact.hear_action(at(1))
    contact.reply(at(1.5))
    ping(contact, 2, waited=1.25)
    assert stalls(contact) == [(0.25, 1.5)]


def test_a_client_cannot_claim_time_in_which_it_was_heard():
    contact = joined()
    ping(contact, *range(1, 61))
    ping(contact, 61, waited=3600)
    assert stalls(contact) == [(58, 61)]


def test_a_client_without_a_pulse_is_there_for_as_long_as_its_socket():
    contact = joined(has_pulse=False)
    contact.hear_action(at(60))
    ping(contact, 120, waited=30)
    assert (stalls(contact), contact.heard_at(at(150))) == ([], at(150))
    contact.close(at(160))
    assert contact.heard_at(at(500)) == at(160)


def test_closing_a_link_that_was_long_silent_is_no_sign_of_life():
    contact = joined()
    contact.close(at(10))
    assert contact.heard_at(at(20)) == ZERO


def test_the_database_is_told_what_the_log_does_not_show_and_never_ahead_of_a_stall():
    contact = joined()
    contact.hear_action(at(1))
    assert contact.take_news(at(1)) is None
    ping(contact, 2)
    assert (contact.take_news(at(2)), contact.take_news(at(3))) == (at(2), None)
    ping(contact, 9)
    assert contact.take_news(at(9)) is None

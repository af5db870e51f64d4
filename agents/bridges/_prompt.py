"""What a language model is told. All of it comes from one seat's `View`."""

from onecard_env import (
    CHALLENGE,
    Event,
    OneCardRules,
    UnoRules,
    View,
    action_name,
    card_name,
)
from onecard_env._words.wording import counted, deck_words

_MAX_EVENTS = 300  # the newest; nearly every round is shorter
_MAX_QUOTE = 200  # characters of a bad reply, from its end

_EVENTS = {
    "cut": "{seat} cut {card} to decide who starts.",
    "turn_up": "The first top card was {card}.",
    "play": "{seat} played {card}{naming}.",
    "draw": "{seat} drew {cards}.",
    "reshuffle": "The discard pile was shuffled into a new stock of {cards}.",
    "name_colour": "{seat} named {colour}.",
    "challenge_upheld": "{seat} challenged, and it was a bluff.",
    "challenge_failed": "{seat} challenged, and it was no bluff.",
}


def default_prompt(view: View) -> str:
    """The rules in force, the round so far, the position and the legal moves."""
    rules = view.rules
    rule_lines = _uno_rules(rules) if isinstance(rules, UnoRules) else _one_card_rules(rules)
    if rules.cards:
        colours = " A wild may name only a colour that the pack has." if rules.game == "uno" else ""
        rule_lines.append(f"Each deck has only these cards: {deck_words(rules)}.{colours}")
    if not rules.reshuffle:
        rule_lines.append(
            "The discard pile is never reshuffled. If a player must draw and the stock is empty, "
            "the game ends, and those with the fewest cards win."
        )
    rule_lines.append(f"If a round takes {rules.turn_limit:,} turns, the game ends with no winner.")
    sections = [
        f"You are playing {rules.title}, as seat {view.seat} of seats 0 to {rules.players - 1}.",
        "\n- ".join(["Rules:", *rule_lines]),
        "\n".join(["This round so far:", *_round_so_far(view)]),
        "\n".join(["Now:", *_position(view)]),
        _question(view),
    ]
    return "\n\n".join(sections)


def retry_prompt(prompt: str, reply: str, reason: str, view: View) -> str:
    quote = " ".join(reply[-_MAX_QUOTE:].split())
    return f'{prompt}\n\nYou replied "{quote}", but {reason}.\n{_question(view)}'


def _question(view: View) -> str:
    moves = ", ".join(action_name(action, view.rules.game) for action in view.legal_actions())
    return (
        f'Legal moves: {moves}\nChoose one legal move. End your reply with "Move: " and its name.'
    )


def _when_to_draw(rules: OneCardRules | UnoRules) -> str:
    if rules.free_draw:
        return "You may draw even if you can play."
    return "You may draw only if you cannot play."


def _one_card_rules(rules: OneCardRules) -> list[str]:
    answers = "any 2 or 3 that matches the top card"
    if not rules.mixed_stacking:
        answers = "a card of the attack's rank that matches the top card"
    size = rules.pack_size // rules.decks
    lines = [
        f"The pack is {counted(rules.decks, 'deck')} of {size} cards, and each player is dealt "
        f"{rules.initial_cards}. The first to empty their hand wins the round.",
        "On your turn, play a card that matches the top card's suit or rank, or draw one card. "
        f"Either ends your turn. {_when_to_draw(rules)}",
        "A 2 or a 3 is an attack: it adds 2 or 3 to the cards that the next player must draw.",
        f"An attack can be answered with {answers}, or with a 7, Jack or Queen of the top card's "
        "suit. Otherwise you draw all the pending cards.",
        "A 7 cancels an attack. A Jack skips the next player, and a Queen reverses the direction; "
        "both pass an attack on.",
    ]
    if rules.rounds > 1:
        lines.append(
            "When a round ends, you score minus one for each card that you hold. "
            f"The highest total after {rules.rounds:,} rounds wins the game."
        )
    return lines


def _uno_rules(rules: UnoRules) -> list[str]:
    draw = "draw cards until one is playable" if rules.draw_until_playable else "draw one card"
    lines = [
        f"The pack has {rules.pack_size:,} cards, and each player is dealt {rules.initial_cards}. "
        "The first to empty their hand wins the round.",
        "On your turn, play a card of the colour in force, a card with the top card's number or "
        f"symbol, or a wild, with which you name a colour. Or {draw}. {_when_to_draw(rules)}",
        "A draw ends your turn."
        if rules.draw_ends_turn
        else "If you draw a playable card, you may play it at once or keep it.",
        "A skip skips the next player. A reverse changes the direction"
        + (", and with two players it also skips." if rules.players == 2 else "."),
        "After a draw two or a wild draw four, the next player draws 2 or 4 cards and loses "
        "their turn.",
    ]
    if rules.challenge:
        lines.append(
            "A wild draw four is a bluff if its player holds a card of the colour in force. The "
            "next player may challenge it, and then sees that hand. If it was a bluff, its player "
            "draws the 4 cards and the challenger takes a turn; if not, the challenger draws 6."
        )
    elif not rules.free_wild_draw_four:
        lines.append("You may play a wild draw four only with no card of the colour in force.")
    if rules.stacking:
        lines.append(
            "You may answer a draw two with a draw two, and a wild draw four with a wild draw "
            "four. The cards to draw add up and pass to the next player."
        )
    if rules.cross_stacking:
        lines.append(
            "A wild draw four also answers a draw two, and a draw two of the named colour answers "
            "a wild draw four."
        )
    if rules.opening_effects:
        lines.append("The first top card takes effect. For a wild, the starter names its colour.")
    if rules.target_score or rules.rounds > 1:
        end = f"after {rules.rounds:,} rounds"
        if rules.target_score:
            end = f"once a total reaches {rules.target_score:,}"
        lines.append(
            "A round's winner scores the other hands: a number card's number, 50 for a wild, and "
            f"20 for any other card. The highest total {end} wins the game."
        )
    return lines


def _seat_name(seat: int | None, view: View) -> str:
    return "You" if seat == view.seat else f"Seat {seat}"


def _event_text(event: Event, view: View) -> str:
    return _EVENTS[event.kind].format(
        seat=_seat_name(event.seat, view),
        card=None if event.card is None else card_name(event.card, view.rules.game),
        cards=counted(event.cards, "card"),
        colour=event.colour,
        naming=f" and named {event.colour}" if event.colour else "",
    )


def _round_so_far(view: View) -> list[str]:
    history = view.history
    lines = [_event_text(event, view) for event in history[-_MAX_EVENTS:]]
    left_out = len(history) - len(lines)
    return [f"({counted(left_out, 'earlier event')} left out)", *lines] if left_out else lines


def _position(view: View) -> list[str]:
    rules = view.rules
    sizes = view.hand_sizes

    def names(cards: list[int]) -> str:
        return ", ".join(card_name(card, rules.game) for card in cards)

    others = [(view.seat + step * view.direction) % rules.players for step in range(1, len(sizes))]
    lines = [
        "The others, in the order of play: "
        + ", ".join(f"seat {seat} holds {counted(sizes[seat], 'card')}" for seat in others),
        f"Stock: {counted(view.stock_size, 'card')}",
        f"Top card: {names([view.top_card])}",
    ]
    if rules.rounds > 1 or getattr(rules, "target_score", None):
        totals = ", ".join(f"seat {seat} has {score}" for seat, score in enumerate(view.scores))
        lines.insert(0, f"Round {view.round}. Scores: {totals}")
    if view.colour:
        lines.append(f"Colour in force: {view.colour}")
    elif rules.game == "uno":
        lines.append("Name the colour for this wild. That plays none of your cards.")
    if view.pending_draw:
        rank = f" of rank {view.attack_rank}" if view.attack_rank else ""
        lines.append(f"You face an attack{rank}: drawing takes {view.pending_draw} cards.")
    if CHALLENGE in view.legal_actions():
        lines.append(f"It was a bluff if its player held a {view.colour_before} card.")
    for seat, cards in view.shown_hands.items():
        lines.append(f"From your challenge you know that seat {seat} still holds: {names(cards)}")
    lines.append(f"Your hand: {names(view.hand)}")
    if view.drawn_card is not None:
        lines.append(f"You have just drawn {names([view.drawn_card])}. Play it or keep it.")
    return lines

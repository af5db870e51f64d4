"""Both games again, in slow and plain Python that shares no code with the kernel.

A card is a pair such as ("spade", "Jack") or (None, "wild"). The models have no chance of their
own: they are told which cards came up, and assert that those could have.
"""

from collections import Counter

DRAW, KEEP, CHALLENGE = "draw", "keep", "challenge"


class Table:
    """The piles and the turn order. A move is a word above, or (card, suit put in force)."""

    def __init__(self, rules):
        self.rules = rules
        self.seats = range(rules.players)
        self.scores = [0] * rules.players
        self.round = 0
        self.starter = None
        self.is_over = self.truncated = False
        self.winners = []
        self.turn_limit = rules.max_turns or 100 * len(self.pack())
        self.happened = Counter()  # lets a test see that its games reached the rare rules

    def lay_out(self, hands, discard, top, starter):
        assert [len(hand) for hand in hands] == [self.rules.initial_cards] * self.rules.players
        self.stock = self.pack()
        for card in [*sum(hands, []), *discard, top]:  # noqa: RUF017
            self.stock.remove(card)
        self.hands, self.discard, self.top, self.suit = hands, discard, top, top[0]
        self.player = self.starter = starter
        self.direction = 1
        self.pending = self.turns = 0
        self.attack_rank = self.drawn_card = None
        self.round += 1
        self.needs_deal = self.ran_dry = False

    @property
    def hand(self):
        return self.hands[self.player]

    def seat_ahead(self, steps):
        return (self.player + steps * self.direction) % self.rules.players

    def pack(self):
        listed = self.rules.cards
        deck = self.usual_deck() if listed is None else [self.cards[index] for index in listed]
        return deck * self.rules.decks

    @property
    def drawable(self):
        """The pile that the next card would come from."""
        return self.stock or (self.discard if self.rules.reshuffle else [])

    def moves_with(self, plays):
        may_draw = not plays or (self.rules.free_draw and self.drawable)
        return {*plays, DRAW} if may_draw else set(plays)

    def draw(self, seat, came_up):
        """Draw the pending count, or one card. `came_up` lists those cards, in any order."""
        left = list(came_up)
        self.ran_dry = not (self.stock or self.rules.reshuffle)
        for _ in range(self.pending or 1):
            if not self.stock and self.drawable:
                self.stock, self.discard = self.discard, []
                self.happened["reshuffle"] += 1
            if not self.stock:
                self.happened["too few cards"] += 1
                break
            possible = [card for card in left if card in self.stock]
            assert possible, f"{came_up} are too few, or were not in the stock"
            left.remove(possible[0])
            self.stock.remove(possible[0])
            self.hands[seat].append(possible[0])
        assert not left, f"{left} were drawn for no reason"
        self.pending, self.attack_rank = 0, None

    def lay_down(self, card, suit):
        self.hand.remove(card)
        self.discard.append(self.top)
        self.top, self.suit = card, suit

    def end_turn(self, skips=False):
        self.turns += 1
        self.drawn_card = None
        if not self.hand:
            self.end_round()
        elif self.ran_dry:
            fewest = min(map(len, self.hands))
            self.winners = [seat for seat in self.seats if len(self.hands[seat]) == fewest]
            self.happened["empty stock" if len(self.winners) == 1 else "tie at an empty stock"] += 1
            self.score_empty_stock()
            self.is_over = True
        elif self.turns == self.turn_limit:
            self.happened["truncation"] += 1
            self.score_truncated_round()
            self.is_over = self.truncated = True
        else:
            self.player = self.seat_ahead(2 if skips else 1)

    def leaders(self):
        return [seat for seat in self.seats if self.scores[seat] == max(self.scores)]


class OneCard(Table):
    SUITS = ("spade", "heart", "diamond", "club")
    RANKS = ("2", "3", "4", "5", "6", "7", "8", "9", "10", "Jack", "Queen", "King", "Ace")

    def __init__(self, rules):
        self.cards = [(suit, rank) for suit in self.SUITS for rank in self.RANKS]
        self.actions = [*((card, card[0]) for card in self.cards), DRAW]
        super().__init__(rules)

    def usual_deck(self):
        return self.cards

    def deal(self, hands, discard, top, starter, cuts):
        assert sorted(discard) == sorted(cuts)
        if self.round == 0:
            ranks = [self.RANKS.index(rank) for _, rank in cuts]
            assert len(ranks) == self.rules.players
            assert ranks[starter] == min(ranks)
        else:
            assert not cuts
            assert starter == self.player  # who went out
        self.lay_out(hands, discard, top, starter)

    def is_playable(self, card):
        suit, rank = card
        if suit != self.top[0] and rank != self.top[1]:
            return False
        if not self.pending:
            return True
        attacks = ("2", "3") if self.rules.mixed_stacking else (self.attack_rank,)
        return rank in attacks or (rank in ("7", "Jack", "Queen") and suit == self.top[0])

    def legal_moves(self):
        return self.moves_with([(card, card[0]) for card in self.hand if self.is_playable(card)])

    def step(self, move, came_up):
        if move == DRAW:
            self.draw(self.player, came_up[self.player])
            self.end_turn()
            return
        self.lay_down(*move)
        rank = self.top[1]
        if self.pending:
            self.happened[f"{rank} answers"] += 1
        if rank in ("2", "3"):
            self.pending += int(rank)
            self.attack_rank = rank
        elif rank == "7":
            self.pending, self.attack_rank = 0, None
        elif rank == "Queen":
            self.direction *= -1
        self.end_turn(skips=rank == "Jack")

    def score_hands(self):
        for seat in self.seats:
            self.scores[seat] -= len(self.hands[seat])

    score_truncated_round = score_empty_stock = score_hands

    def end_round(self):
        self.pending, self.attack_rank = 0, None
        self.score_hands()
        if self.round < self.rules.rounds:
            self.needs_deal = True
            return
        self.is_over, self.winners = True, self.leaders()
        self.happened["tie"] += len(self.winners) > 1


class Uno(Table):
    SUITS = ("red", "yellow", "green", "blue")
    NUMBERS = tuple("0123456789")
    ACTION_CARDS = ("skip", "reverse", "draw two")
    WILDS = ("wild", "wild draw four")
    RANKS = NUMBERS + ACTION_CARDS + WILDS

    def __init__(self, rules):
        coloured = [(colour, kind) for colour in self.SUITS for kind in self.RANKS[:13]]
        wilds = [(None, kind) for kind in self.WILDS]
        self.cards = coloured + wilds
        named = [(wild, colour) for wild in wilds for colour in self.SUITS]
        self.actions = [*((card, card[0]) for card in coloured), DRAW, *named, KEEP, CHALLENGE]
        super().__init__(rules)
        self.colours = {colour for colour, _ in self.pack() if colour}

    def usual_deck(self):
        copies = {"0": 1, "wild": 4, "wild draw four": 4}
        copies |= dict.fromkeys(self.ACTION_CARDS, self.rules.action_copies)
        return [card for card in self.cards for _ in range(copies.get(card[1], 2))]

    def deal(self, hands, discard, top, starter, cuts):
        assert not cuts
        assert self.round == 0 or starter == (self.starter + 1) % self.rules.players
        self.lay_out(hands, discard, top, starter)
        self.was_bluff = self.colour_before = None  # of a wild draw four that can be challenged
        self.shown = {}  # by (viewer, holder)
        if not self.rules.opening_effects:
            assert top[1] in self.NUMBERS
            assert not any(kind in self.NUMBERS for _, kind in discard)
            return
        assert top[1] != "wild draw four"
        assert not discard
        self.happened[f"opening {top[1]}"] += 1
        if top[1] == "skip":
            self.player = (starter + 1) % self.rules.players
        elif top[1] == "reverse":
            self.player, self.direction = (starter - 1) % self.rules.players, -1
        elif top[1] == "draw two":
            self.pending = 2

    def holds_colour_in_force(self):
        return any(colour == self.suit for colour, _ in self.hand)

    def is_playable(self, card):
        colour, kind = card
        if self.pending:
            crosses = kind == "wild draw four" or (kind == "draw two" and colour == self.suit)
            stacks = self.rules.stacking and kind == self.top[1]
            return stacks or (self.rules.cross_stacking and crosses)
        if kind == "wild draw four":
            is_free = self.rules.challenge or self.rules.free_wild_draw_four
            return is_free or not self.holds_colour_in_force()
        return kind == "wild" or colour == self.suit or kind == self.top[1]

    def plays_of(self, card):
        return [(card, colour) for colour in self.colours if card[0] in (None, colour)]

    def legal_moves(self):
        if self.suit is None:
            return set(self.plays_of(self.top))
        if self.colour_before:
            return {DRAW, CHALLENGE}
        if self.drawn_card:
            return {*self.plays_of(self.drawn_card), KEEP}
        playable = [card for card in self.hand if self.is_playable(card)]
        return self.moves_with([play for card in playable for play in self.plays_of(card)])

    def step(self, move, came_up):
        if self.suit is None:
            self.suit = move[1]
        elif move == CHALLENGE:
            self.challenge(came_up)
        elif move == DRAW and self.rules.draw_until_playable and not self.pending:
            self.draw_until_playable(list(came_up[self.player]))
        elif move == KEEP:
            self.happened["keep"] += 1
            self.end_turn()
        elif move == DRAW:
            attacked, cards = self.pending > 0, came_up[self.player]
            self.draw(self.player, cards)
            self.colour_before = None
            may_go_on = not (attacked or self.rules.draw_ends_turn)
            if may_go_on and cards and self.is_playable(cards[0]):
                self.drawn_card = cards[0]
            else:
                self.end_turn()
        else:
            self.play(*move, came_up)

    def draw_until_playable(self, left):
        """`left` are the cards that came up, in any order: try the unplayable ones first."""
        self.happened["several cards drawn"] += len(left) > 1
        self.ran_dry = not (self.stock or self.rules.reshuffle)
        while self.drawable:
            possible = [card for card in left if card in self.drawable]
            card = min(possible, key=self.is_playable)
            left.remove(card)
            self.draw(self.player, [card])
            if self.is_playable(card):
                self.drawn_card = card
                break
        assert not left, f"{left} were drawn for no reason"
        if not self.drawn_card:
            self.end_turn()

    def challenge(self, came_up):
        accused, self.colour_before = self.seat_ahead(-1), None
        self.shown[self.player, accused] = list(self.hands[accused])
        self.happened["bluff caught" if self.was_bluff else "challenge failed"] += 1
        if self.was_bluff:
            self.draw(accused, came_up[accused])
            if self.ran_dry:
                self.happened["no cards for a bluff"] += 1
                self.end_turn()
        else:
            self.pending = 6
            self.draw(self.player, came_up[self.player])
            self.end_turn()

    def play(self, card, colour, came_up):
        kind = card[1]
        if kind == "wild draw four" and self.rules.challenge and len(self.hand) > 1:
            self.was_bluff, self.colour_before = self.holds_colour_in_force(), self.suit
        self.happened["cross stack"] += bool(self.pending) and kind != self.top[1]
        for (_, holder), cards in self.shown.items():
            if holder == self.player and card in cards:
                cards.remove(card)
        self.lay_down(card, colour)
        if self.pending:
            self.happened[f"{kind} answers"] += 1
        self.pending += {"draw two": 2, "wild draw four": 4}.get(kind, 0)
        if kind == "reverse":
            self.direction *= -1
        if self.pending and not self.hand:
            self.happened["attack with the last card"] += 1
            self.draw(self.seat_ahead(1), came_up[self.seat_ahead(1)])
        self.end_turn(skips=kind == "skip" or (kind == "reverse" and self.rules.players == 2))

    def score_truncated_round(self):
        """It scores nothing."""

    def points(self, seats):
        return sum(
            50 if kind in self.WILDS else 20 if kind in self.ACTION_CARDS else int(kind)
            for seat in seats
            for _, kind in self.hands[seat]
        )

    def score_empty_stock(self):
        for seat in self.winners:
            self.scores[seat] += self.points(set(self.seats) - set(self.winners))

    def end_round(self):
        self.scores[self.player] += self.points(self.seats)
        if self.rules.target_score:
            self.is_over = max(self.scores) >= self.rules.target_score
        else:
            self.is_over = self.round == self.rules.rounds
        self.needs_deal = not self.is_over
        if self.is_over:
            self.winners = [self.player] if self.player in self.leaders() else self.leaders()


MODELS = {"onecard": OneCard, "uno": Uno}

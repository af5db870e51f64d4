"""The OpenSpiel games and `from_openspiel`, against the real library."""

import copy
import pickle
import random

import numpy as np
import pyspiel
import pytest
from open_spiel.python import observation, rl_environment
from open_spiel.python.algorithms import evaluate_bots, ismcts, mcts, outcome_sampling_mccfr
from playing import hands_of, midgame, random_action, seen

from onecard_agents.arena import compare
from onecard_agents.bridges import from_openspiel
from onecard_env import CHALLENGE, KEEP, Game, OneCardRules, UnoRules, card_name
from onecard_env.openspiel import state_from_view

OFFICIAL = "free_draw=True,challenge=True,opening_effects=True"
GAMES = {
    "python_onecard": OneCardRules(),
    "python_onecard(rounds=2,initial_cards=2,mixed_stacking=True)": OneCardRules(
        rounds=2, initial_cards=2, mixed_stacking=True
    ),
    "python_uno(players=2,initial_cards=2,target_score=30)": UnoRules(2, 2, target_score=30),
    f"python_uno(players=3,max_turns=40,{OFFICIAL})": UnoRules.official(players=3, max_turns=40),
}


def dealt(game, seed):
    state = game.new_initial_state()
    for byte in seed.to_bytes(4):
        state.apply_action(byte)
    return state


def played(name, seeds):
    """A state at each move of random games, with the `Game` that the same seed and moves give."""
    for seed in seeds:
        state, game = dealt(pyspiel.load_game(name), seed), Game(GAMES[name], seed)
        rng = random.Random(seed)
        yield state, game
        while not game.is_over:
            state.apply_action(action := random_action(game, rng))
            game.step(action)
            yield state, game


def ismcts_bot(game, seed):
    rng = np.random.RandomState(seed)
    return ismcts.ISMCTSBot(game, mcts.RandomRolloutEvaluator(1, rng), 2.0, 8, random_state=rng)


@pytest.mark.parametrize("name", GAMES)
def test_openspiels_own_check_passes(name):
    pyspiel.random_sim_test(pyspiel.load_game(name), num_sims=1, serialize=True, verbose=False)


@pytest.mark.parametrize("name", GAMES)
def test_a_state_follows_the_game_of_its_seed(name):
    for state, game in played(name, range(3)):
        assert state.get_game().rules == game.rules
        assert state.legal_actions() == game.legal_actions()
        assert state.observation_tensor(1) == game.view(1).observation().tolist()
        assert state.is_terminal() == game.is_over
        assert [seat for seat, gain in enumerate(state.returns()) if gain > 0] == game.winners
        assert sum(state.returns()) == pytest.approx(0)


@pytest.mark.parametrize("name", GAMES)
def test_resampling_changes_only_what_the_player_cannot_see(name):
    rng, changed = random.Random(0), 0
    for state, game in played(name, range(2)):
        seat = rng.randrange(game.rules.players)
        other = state.resample_from_infostate(seat, rng.random)
        for method in (
            "information_state_string",
            "information_state_tensor",
            "observation_string",
        ):
            assert getattr(other, method)(seat) == getattr(state, method)(seat)
        assert other.legal_actions(seat) == state.legal_actions(seat)
        assert other.history() == []
        changed += other.view(seat - 1 if seat else 1).hand != game.hand(seat - 1 if seat else 1)
    assert changed > 10


def test_a_seat_recalls_what_it_alone_saw():
    name, met = f"python_uno(players=3,max_turns=40,{OFFICIAL})", set()
    for state, game in played(name, range(12)):
        logs = [state.information_state_string(seat).rpartition("seat ")[0] for seat in range(3)]
        last = state.full_history()[-1]
        if last.player < 0:
            first_logs, before = logs, None
            continue
        before = before or first_logs
        assert all(log.startswith(old) for log, old in zip(logs, before, strict=True))
        news = [log[len(old) :] for log, old in zip(logs, before, strict=True)]
        if last.action in (KEEP, CHALLENGE):
            met.add(last.action)
            word = "keep" if last.action == KEEP else "shown"
            assert [word in text for text in news] == [seat == last.player for seat in range(3)]
        for event in game.last_events:
            if event.kind == "draw":
                hand = ", ".join(card_name(card, "uno") for card in game.hand(event.seat))
                assert [hand in text for text in news] == [seat == event.seat for seat in range(3)]
        before = logs
    assert met == {KEEP, CHALLENGE}


def test_the_information_state_tensor_has_the_newest_event_first():
    game = pyspiel.load_game("python_onecard")
    state = dealt(game, 1)
    mover, card = state.current_player(), state.legal_actions()[0]
    state.apply_action(card)
    observer = observation.make_observation(game, observation.INFO_STATE_OBS_TYPE)
    observer.set_from(state, (mover + 1) % 4)
    assert np.argwhere(observer.dict["events"]).tolist() == [[0, 0], [0, 5 + 3], [0, 9 + card]]


def test_games_and_states_can_be_copied():
    state = dealt(pyspiel.load_game("python_uno(players=2,stacking=True)"), 1)
    assert pickle.loads(pickle.dumps(state.get_game())).rules == UnoRules(2, stacking=True)
    for twin in (state.clone(), copy.deepcopy(state), pickle.loads(pickle.dumps(state))):
        assert str(twin) == str(state)
        twin.apply_action(twin.legal_actions()[0])
        assert str(twin) != str(state)


def test_bad_settings_and_moves_are_refused():
    with pytest.raises(ValueError, match="players must be from 2 to 10"):
        pyspiel.load_game("python_uno(players=11)")
    state = dealt(pyspiel.load_game("python_uno"), 0)
    before = state.information_state_string(), state.history()
    with pytest.raises(ValueError, match="is not legal"):
        state.apply_action(KEEP)
    assert (state.information_state_string(), state.history()) == before


def test_nfsp_trains_in_rl_environment():
    from open_spiel.python.pytorch import nfsp

    env = rl_environment.Environment("python_uno", players=2, initial_cards=2, challenge=True)
    env.seed(0)
    sizes = env.observation_spec()["info_state"][0], env.action_spec()["num_actions"]
    assert sizes[1] == 63
    small = {"batch_size": 4, "min_buffer_size_to_learn": 4, "learn_every": 4}
    agents = [
        nfsp.NFSP(
            seat, *sizes, [8], 100, anticipatory_param=0.9, replay_buffer_capacity=100, **small
        )
        for seat in range(2)
    ]
    for _ in range(6):
        step = env.reset()
        while not step.last():
            step = env.step([agents[step.current_player()].step(step).action])
        assert sorted(step.rewards) == [-1, 1]
        for agent in agents:
            agent.step(step)
    assert all(loss is not None for agent in agents for loss in agent.loss)


def test_ismcts_and_outcome_sampling_run_in_openspiel():
    game = pyspiel.load_game("python_onecard(players=2,initial_cards=3)")
    bots = [ismcts_bot(game, 0), pyspiel.make_uniform_random_bot(1, 0)]
    for bot in bots[:1]:
        bot.restart_at = lambda _state: None
    returns = evaluate_bots.evaluate_bots(game.new_initial_state(), bots, np.random.RandomState(0))
    assert sorted(returns) == [-1, 1]
    solver = outcome_sampling_mccfr.OutcomeSamplingSolver(game)
    solver.iteration()
    state = dealt(game, 0)
    assert sorted(solver.average_policy().action_probabilities(state)) == state.legal_actions()


def test_a_bot_gets_a_state_built_from_the_view_alone():
    game = midgame("uno", moves=11, free_draw=True)
    view, states = game.view(), []
    twin = view.sample(5)
    assert hands_of(twin) != hands_of(game)

    class Spy:
        def step(self, state):
            states.append(state)
            return state.legal_actions()[-1]

    for each in (game, twin):
        assert from_openspiel(lambda game: Spy()).act(each.view()) == view.legal_actions()[-1]
    assert str(states[0]) == str(states[1])
    assert seen(states[0].view()) == seen(view)
    assert str(state_from_view(view, 1)) != str(state_from_view(view, 2))


@pytest.mark.parametrize(
    "make_bot", [ismcts_bot, lambda game, player: pyspiel.make_uniform_random_bot(player, 0)]
)
def test_bots_play_in_the_arena_reproducibly(make_bot):
    rules = UnoRules.official(players=2, initial_cards=2, max_turns=12)
    reports = [
        compare([from_openspiel(make_bot)], "first", rules=rules, games=8, workers=1).results
        for _ in range(2)
    ]
    assert reports[0] == reports[1]
    assert reports[0][0].games == 8


def test_a_bot_that_would_crash_python_is_refused():
    agent = from_openspiel(
        lambda _: pyspiel.ISMCTSBot(0, pyspiel.RandomRolloutEvaluator(1, 0), 2, 9)
    )
    with pytest.raises(TypeError, match=r"open_spiel\.python\.algorithms\.ismcts"):
        agent.act(midgame("uno", moves=11, free_draw=True).view())


def test_openspiel_writes_a_playthrough():
    from open_spiel.python.algorithms import generate_playthrough

    text = generate_playthrough.playthrough("python_uno(players=2,initial_cards=2)", None, seed=0)
    assert "Returns() = " in text


@pytest.mark.parametrize(
    "form", ["game, player", "game, player=0", "game, depth=3, *, player_id=0"]
)
def test_a_bot_is_told_its_seat(form):
    seats = []

    def made(game, player):
        seats.append(player)
        return pyspiel.make_uniform_random_bot(player, 0)

    name = "player_id" if "player_id" in form else "player"
    agent = from_openspiel(eval(f"lambda {form}: made(game, {name})", {"made": made}))
    hands = [["red 1", "red 2"], ["red 3", "red 4"]]
    agent.act(Game.from_position(UnoRules(2), hands, "red 5", current_player=1).view())
    assert seats == [1]

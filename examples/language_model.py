"""A language model in the arena, at UNO for two.

python examples/language_model.py       # a script stands in for the model
python examples/language_model.py --model HuggingFaceTB/SmolLM2-135M-Instruct  # needs transformers
"""

import argparse
import re

from onecard_agents.arena import compare
from onecard_agents.bridges import TextAgent
from onecard_env import UnoRules


def scripted_ask(prompt):
    """Put the call to your provider here. This one answers with the first legal move."""
    moves = re.search("Legal moves: (.*)", prompt)[1].split(", ")
    return f"Of {len(moves)} options, I like the first.\nMove: {moves[0]}"


def local_ask(name):
    """An `ask` for a chat model from the Hugging Face hub, or from a folder."""
    from transformers import pipeline

    chat = pipeline("text-generation", name, device="cpu", dtype="float32")  # fastest on most CPUs

    def ask(prompt):
        # The reply is begun for the model, so that a small one gets to a move in a few tokens.
        messages = [{"role": "user", "content": prompt}, {"role": "assistant", "content": "Move:"}]
        [output] = chat(messages, max_new_tokens=8, do_sample=False)
        return output["generated_text"][-1]["content"]

    return ask


parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
parser.add_argument("--model", help="a chat model's name or folder")
parser.add_argument("--retries", type=int, default=2)
parser.add_argument("--games", type=int, default=100)
parser.add_argument("--seed", type=int, default=1)
args = parser.parse_args()

ask = local_ask(args.model) if args.model else scripted_ask
agent = TextAgent(ask, retries=args.retries, seed=args.seed)
entrants = {args.model or "script": agent}
rules = UnoRules(players=2)
# For a slow agent, the advantage estimator gives the same precision from far fewer games.
options = {"games": args.games, "seed": args.seed, "estimator": "advantage"}
# A local model is large, so it stays in this one process.
print(compare(entrants, "heuristic", rules=rules, workers=1, **options))
print(
    f"\n{agent.decisions} decisions, {agent.bad_replies} bad replies, {agent.fallbacks} fallbacks"
)

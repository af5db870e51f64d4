"""Train a language model on UNO for two with TRL's GRPOTrainer.

Each prompt is one position. A group of replies starts from it, and each reply is paid for the
chance of winning that its move gave up.
"""

import argparse
import itertools

import torch
from datasets import Dataset
from transformers import AutoTokenizer
from trl import GRPOConfig, GRPOTrainer

from onecard_agents.bridges import TextAgent, TextEnv
from onecard_env import Game, UnoRules, make_agent

parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-135M-Instruct", help="or a folder")
parser.add_argument("--steps", type=int, default=200)
parser.add_argument("--group", type=int, default=8, help="replies to each position")
parser.add_argument("--deals", type=int, default=1000, help="for judging a position")
parser.add_argument("--seed", type=int, default=0)
parser.add_argument("--out", default="runs/grpo")
args = parser.parse_args()

rules = UnoRules(players=2)
env = TextEnv(rules, reward="regret", deals=args.deals)
tokenizer = AutoTokenizer.from_pretrained(args.model)
LABEL = "Move:"  # the reply is begun for the model, so that a small one gets to a move at once


def positions(seed):
    """Every choice in games of the heuristic against itself."""
    agent = make_agent("heuristic", seed)
    for deal in itertools.count(seed << 32):
        game = Game(rules, deal)
        while not game.is_over:
            if len(game.legal_actions()) > 1:
                yield game.copy()
            game.step(agent.act(game.view()))


def prompt_for(game):
    chat = [{"role": "user", "content": TextAgent.default_prompt(game.view())}]
    return tokenizer.apply_chat_template(chat, tokenize=False, add_generation_prompt=True) + LABEL


def regret(completions, position, **_):
    rewards = []
    for completion, index in zip(completions, position, strict=True):
        env.reset(seed=args.seed, options={"game": games[index]})
        rewards.append(env.step(LABEL + completion)[1])
    return rewards


games = list(itertools.islice(positions(args.seed), args.steps))
dataset = Dataset.from_dict({"prompt": [*map(prompt_for, games)], "position": range(len(games))})
config = GRPOConfig(
    args.out,
    max_steps=args.steps,
    num_generations=args.group,
    per_device_train_batch_size=args.group,
    max_completion_length=6,
    learning_rate=1e-5,
    scale_rewards="none",  # by default, a gap within the noise would teach as much as a blunder
    seed=args.seed,
    logging_steps=1,
    save_strategy="no",
    use_cpu=not torch.cuda.is_available(),
    bf16=False,
    activation_checkpointing=False,
)
trainer = GRPOTrainer(args.model, regret, config, dataset, processing_class=tokenizer)
trainer.train()
trainer.save_model()
rewards = [f"{entry['reward']:.3f}" for entry in trainer.state.log_history if "reward" in entry]
print("mean reward of each step:", *rewards)
print(f"To measure it: python examples/language_model.py --model {args.out}")
